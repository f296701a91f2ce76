"""One network in training: its start, its epochs, and the snapshots that it leaves.

The optimiser follows RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024): each layer's rate is
divided by the root of its inputs, and Adam forgets quickly.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...engine import Examples, Objective, Optimiser, density, infer, total_weight, with_slack
from ...network import Network
from ...training.chunks import ChunkSource
from ...training.epochs import run_epochs
from ...training.guard import DivergenceError
from ...training.sources import ArraySource, Source
from ...training.state import Hooks, Recipe, State, Validation
from ..model.bag import Member
from ..model.coding import FLOAT, Coding
from .folds import Fold, coded_examples
from .styles import SNAPSHOTS, Style

BATCH, _LEAST_BATCH, _MOST_BATCH = 128, 32, 512
_LEAST_STEPS, _AMPLE_STEPS, _EVENTS_A_BATCH = 16, 100, 8
_BIAS_RATE = 0.1
_AVERAGE_WEIGHT, _ROWS_FOR_CURVES = 0.3, 1000
_RETRIES = 6
_CELLS_KEPT_CODED = 1 << 20


class Task(NamedTuple):
    objective: Objective
    prior: ndarray  # The best constant logits.


def optimiser_for(network: Network, coding: Coding, weight_decay: float) -> Optimiser:
    factors = tuple((1 / math.sqrt(inputs), _BIAS_RATE) for inputs in network.sizes[:-1])
    return Optimiser("adam", 0.9, 0.95, 1e-8, weight_decay, factors, coding.input_groups)


def blank_network(coding: Coding, hidden: tuple[int, ...], activation: str, task: Task) -> Network:
    """It predicts the prior."""
    sizes = (coding.width, *hidden, len(task.prior))
    network = Network(sizes, activation, task.objective.loss, dtype=FLOAT, init="zeros", n_jobs=1)
    network.biases[-1] = task.prior
    return network


def _batch_rows(rows: int, task: Task) -> int:
    """A power of two. It grows if rows are plentiful or the event is rare, and shrinks if few."""
    rows_an_event = 1 + math.exp(abs(task.prior[0])) if task.objective.loss == "logistic" else 1
    wanted = max(BATCH, rows / _AMPLE_STEPS, _EVENTS_A_BATCH * rows_an_event)
    return 1 << int(math.log2(max(_LEAST_BATCH, min(wanted, _MOST_BATCH, rows / _LEAST_STEPS))))


def epoch_at(progress: float, epochs: int) -> int:
    return max(1, round(progress * epochs))


class Trainee:
    def __init__(
        self, style: Style, coding: Coding, fold: Fold, task: Task, seed: int, threads: int
    ) -> None:
        self.coding, self.fold = coding, fold
        self.state = State(np.random.RandomState(seed), dropout_seed=seed + 1)
        self.network = blank_network(coding, style.hidden, style.activation, task)
        self._coded: Examples | None = None
        source = self._source(self._examples())
        self._initialise(style, source)
        dropout = (0.0, *[style.dropout] * len(style.hidden)) if style.dropout else ()
        self.recipe = Recipe(
            task.objective._replace(dropout=dropout),
            optimiser_for(self.network, coding, style.decay),
            _batch_rows(source.rows, task),
            style.rate,
            style.epochs,
            style.schedule,
            threads=threads,
            precision="mixed",
        )
        self._snapshot_epochs = {epoch_at(progress, style.epochs) for progress in SNAPSHOTS}

    def _initialise(self, style: Style, source: Source) -> None:
        network, rng = self.network, self.state.rng
        for weights in network.weights[:-1]:
            weights[:] = rng.standard_normal(weights.shape) / math.sqrt(len(weights))
        # Summed over a number's knots, the weights make a random function that has no jumps.
        first = network.weights[0]
        for start, knots in zip(self.coding.starts, self.coding.rules["knots"], strict=True):
            first[start : start + knots] = first[start : start + knots].cumsum(axis=0)
        first *= style.start
        examples, picks = source.sample()
        first_layer = network.shape.up_to(1)._replace(activations=("identity",))
        sums, _ = infer(first_layer, network.parameters, examples.rows, "identity", 1, picks=picks)
        network.biases[0] = -sums.mean(axis=0)

    def _examples(self) -> Examples:
        """Each network codes the rows in its own way, so only a small table's are kept."""
        train, held = self.fold.split[:2]
        # A long table trains from disk. It needs its held-out rows, and a few to judge sparsity by.
        rows = np.append(held, train[:_LEAST_BATCH]) if self.fold.stored else None
        coded = self._coded or coded_examples(self.coding, self.fold.matrix(rows))
        if len(self.fold.shared) * len(self.coding.rules) <= _CELLS_KEPT_CODED:
            self._coded = coded
        return coded

    def _source(self, coded: Examples) -> Source:
        if self.fold.stored is None:
            return ArraySource(coded, self.fold.split.train)
        encode = functools.partial(coded_examples, self.coding)
        return ChunkSource(self.fold.stored, encode, density=density(coded.rows, self.coding.width))

    def train(
        self, progress: float, within_epoch: Callable[[float], None] | None = None
    ) -> tuple[Network, State]:
        """Go on until this share of the epochs is done."""
        until = epoch_at(progress, self.recipe.epochs)
        if until > self.state.epoch and not self.state.stopped:
            coded = self._examples()
            hooks = Hooks(functools.partial(self._validate, coded), within_epoch=within_epoch)
            self._run(self._source(coded), hooks, until)
        if until == self.recipe.epochs:
            self.state.forget_moments()
        return self.network, self.state

    def _run(self, source: Source, hooks: Hooks, until: int) -> None:
        """The user has no rate to set, so a network that diverges tries again at a lower one."""
        for _ in range(_RETRIES):
            try:
                return run_epochs(self.network, source, self.state, self.recipe, hooks, until)
            except DivergenceError:
                self.state.rate_cuts += 1
        raise DivergenceError(
            "Training diverged at every rate. Look for extreme targets or weights."
        )

    def _validate(self, coded: Examples) -> Validation:
        """Judge a running mean of the weights, which is steadier than they are at a high rate."""
        state, network, held = self.state, self.network, self.fold.split.held
        held = (
            np.arange(len(held)) if self.fold.stored else held[:: len(held) // _ROWS_FOR_CURVES + 1]
        )
        if state.average is None:
            state.average = network.parameters.copy()
        last = state.epoch == self.recipe.epochs  # By then the rate is zero, and all is steady.
        weight = 1 if last else max(_AVERAGE_WEIGHT, 1 / state.epoch)
        state.average = state.average + weight * (network.parameters - state.average)
        if state.epoch in self._snapshot_epochs:
            state.extras[str(state.epoch)] = state.average
        loss = state.losses[-1]
        if len(held):
            objective, weight = (
                self.recipe.objective._replace(dropout=()),
                total_weight(coded, held),
            )
            _, total = infer(
                network.shape, with_slack(state.average), coded, "identity", 1, objective, held
            )
            loss = total / (weight or 1)
        return Validation(loss, -loss, -loss, state.average)

    def snapshots(self) -> list[Member]:
        epochs = sorted(map(int, self.state.extras))
        return [self.member(self.state.extras[str(epoch)]) for epoch in epochs]

    def member(self, parameters: ndarray) -> Member:
        return Member(self.coding, self.network.with_parameters(parameters))
