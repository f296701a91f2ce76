"""What a run is asked to do, and everything that it must remember in order to continue."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Objective, Optimiser, Workspace
from ..network import Network
from .best import NONE_YET, Best


class Recipe(NamedTuple):
    objective: Objective
    optimiser: Optimiser
    batch_rows: int
    rate: float
    epochs: int
    schedule: str = "constant"
    power_t: float = 0.5
    shuffle: bool = True
    tol: float = 0.0
    patience: float = np.inf
    early_stopping: bool = False
    threads: int = 1
    precision: str = "full"
    full_batch: bool = False  # By L-BFGS, in place of the optimiser.
    max_fun: int = 15_000  # How often L-BFGS may evaluate the cost.


class Validation(NamedTuple):
    loss: float
    score: float
    watched: float  # What early stopping maximises.
    parameters: ndarray | None = None  # The weights that were measured, if not the network's own.


class Epoch(NamedTuple):
    """What a callback is told. Under L-BFGS an epoch is an iteration."""

    number: int  # From 1, within this fit.
    total: int
    loss: float
    validation_loss: float | None
    validation_score: float | None


class Hooks(NamedTuple):
    validate: Callable[[], Validation] | None = None
    after_epoch: tuple[Callable[[Epoch], object], ...] = ()  # A true result stops the run.
    within_epoch: Callable[[float], None] | None = None  # Told how many epochs are done.


@dataclass
class State:
    """One object serves ``fit``, ``partial_fit``, warm starts and resumed runs."""

    rng: np.random.RandomState
    dropout_seed: int = 0
    order: ndarray | None = None  # The training rows, as last shuffled.
    held_out: ndarray | None = None
    split_rows: int = 0  # How many rows those two were drawn from.
    steps: int = 0
    rows_seen: int = 0
    rule: str = ""  # The update rule that the moments belong to.
    rule_steps: int = 0  # Since the moments were zero.
    moments: list[ndarray] = field(default_factory=list)  # A workspace takes them until `release`.
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    # The rest belongs to one fit.
    epoch: int = 0
    rate_cuts: int = 0
    stale_epochs: int = 0  # Since the last gain.
    best: Best = NONE_YET
    kept_best: bool = False  # Whether the fit ends with the best weights, and not the last.
    average: ndarray | None = None  # A running mean of the parameters, for a family that keeps one.
    extras: dict[str, ndarray] = field(default_factory=dict)  # All else that a run must remember.
    stopped: str = ""  # Why, if before the last epoch.
    _workspace: tuple[tuple, Workspace] | None = None

    def begin_fit(self, recipe: Recipe) -> None:
        # Drawn only when needed, so that other fits use the stream as scikit-learn does.
        if any(recipe.objective.dropout) and not self.dropout_seed:
            self.dropout_seed = int(self.rng.randint(1, 2**62, dtype=np.int64))
        self.kept_best = recipe.early_stopping
        self.epoch = self.rate_cuts = self.stale_epochs = 0
        self.best, self.stopped = NONE_YET, ""

    def workspace(self, network: Network, recipe: Recipe, density: float | None) -> Workspace:
        """The last one if it still serves, else a new one that inherits the moments."""
        key = (
            recipe.objective,
            recipe.optimiser,
            recipe.batch_rows,
            density,
            recipe.threads,
            recipe.precision,
        )
        if not self._workspace or self._workspace[0] != key:
            self.release()
            workspace = Workspace(network.shape, network.dtype, *key)
            if self.rule == recipe.optimiser.rule:
                workspace.moments = self.moments
            else:
                self.rule, self.rule_steps = recipe.optimiser.rule, 0
            self.moments, self._workspace = [], (key, workspace)
        return self._workspace[1]

    def mark(self) -> Callable[[], None]:
        """A function that takes the record back to this point, and restarts the optimiser."""
        before = vars(self).copy()
        curves = self.losses, self.validation_losses, self.validation_scores
        lengths = [len(curve) for curve in curves]

        def undo() -> None:
            vars(self).update(before)
            self.forget_moments()
            for curve, length in zip(curves, lengths, strict=True):
                del curve[length:]

        return undo

    def current_moments(self) -> list[ndarray]:
        return self._workspace[1].moments if self._workspace else self.moments

    def release(self) -> None:
        """Free the engine's scratch."""
        self.moments, self._workspace = self.current_moments(), None

    def forget_moments(self) -> None:
        self.rule, self.moments, self._workspace = "", [], None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"moments": self.current_moments(), "_workspace": None}
