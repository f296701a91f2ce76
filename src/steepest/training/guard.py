"""Tell a run that has diverged from one that is only noisy."""

import functools
import math

import numpy as np

from ..network import Network
from .sources import Source
from .state import Recipe, State

# Multiples of the starting weights' loss: one that ends a run at once, and one to end it with.
_HOPELESS, _WORSE_THAN_UNTRAINED = 1e6, 10
_MOST_DRIFT, _RISEN, _EARLY_STEPS = 1e3, 1.1, 20


class DivergenceError(ValueError):
    """Training made the loss explode."""


class Guard:
    """Judges losses against that of the weights that the run began with."""

    def __init__(self, network: Network, source: Source, state: State, recipe: Recipe) -> None:
        self._network, self._source, self._state, self._recipe = network, source, state, recipe
        self._first_loss = state.losses[:1]  # Empty for a network that is yet to be trained.
        self.start = network.parameters.copy()

    def _sampled_loss(self, network: Network) -> float:
        examples, picks = self._source.sample()
        return network.measure(examples, self._recipe.objective, picks)[1]

    @functools.cached_property
    def _start_loss(self) -> float:
        start = self._network.with_parameters(self.start)
        return max(1.0, self._sampled_loss(start) + start.penalty(self._recipe.objective.l2))

    def _limit(self, multiple: float) -> float:
        if not self._first_loss:
            return multiple * self._start_loss
        # Over many short runs, each may start from weights that are a little more ruined, so there
        # is a ceiling too. A run that starts above it, as on very different rows, must not rise.
        blank = self._sampled_loss(self._network.with_parameters(np.zeros_like(self.start)))
        ceiling = _MOST_DRIFT * max(1.0, blank, *self._first_loss)
        return max(multiple * min(self._start_loss, ceiling), _RISEN * self._start_loss)

    def check(self, loss: float, multiple: float = _HOPELESS) -> None:
        if not (loss <= multiple or (math.isfinite(loss) and loss <= self._limit(multiple))):
            raise DivergenceError(
                f"Training diverged: the loss reached {loss:.3g}. "
                f"Lower learning_rate_init, which is {self._recipe.rate:g}."
            )

    def check_result(self, final: bool) -> None:
        """The last step comes after the last loss, so the weights themselves are tried."""
        if not np.isfinite(self._network.parameters).all():
            self.check(math.nan)
        state = self._state
        if final or state.steps < _EARLY_STEPS or state.losses[-1] > _WORSE_THAN_UNTRAINED:
            self.check(self._sampled_loss(self._network), _WORSE_THAN_UNTRAINED)
