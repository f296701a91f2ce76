"""One network of a bag: its style, its start, and its training.

The optimiser follows RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024): each layer's rate is
divided by the root of its inputs, and Adam forgets quickly.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples, Objective, Optimiser, Shape, infer
from ..network import Network
from ..training.epochs import run_epochs
from ..training.sources import Source
from ..training.state import Hooks, Recipe, State, Validation
from .coding import FLOAT, Coding


class Style(NamedTuple):
    has_knots: bool  # Without, the network sees only each number's smooth copy.
    hidden: tuple[int, ...]
    activation: str
    start: float  # The first layer's spread. A wide one makes members differ, which bagging needs.
    rate: float
    schedule: str
    epochs: int


# Some tables turn on thresholds and others on smooth mixtures. The blend finds out which.
STYLES = (
    Style(
        True, hidden=(96, 64), activation="relu", start=4, rate=0.04, schedule="waves", epochs=64
    ),
    Style(
        False,
        hidden=(128, 96),
        activation="silu",
        start=3,
        rate=0.1,
        schedule="one_cycle",
        epochs=36,
    ),
)
_BATCH, _LEAST_BATCH, _LEAST_STEPS = 128, 32, 16
_BIAS_RATE, _WEIGHT_DECAY = 0.1, 0.02
_AVERAGE_WEIGHT = 0.3


@dataclass
class Trainee:
    network: Network
    state: State
    recipe: Recipe
    source: Source
    validation: tuple[Examples, ndarray]  # And the rows of it that are held out.

    @classmethod
    def start(
        cls,
        style: Style,
        coding: Coding,
        loss: str,
        prior: ndarray,
        epochs: int,
        seed: int,
        threads: int,
        source: Source,
        validation: tuple[Examples, ndarray],
    ) -> "Trainee":
        """It begins by predicting ``prior``, the best constant logits."""
        rng, sizes = np.random.RandomState(seed), (coding.width, *style.hidden, len(prior))
        network = Network(sizes, style.activation, loss, dtype=FLOAT, init="zeros", n_jobs=threads)
        for weights in network.weights[:-1]:
            weights[:] = rng.standard_normal(weights.shape) / math.sqrt(len(weights))
        for run in np.split(network.weights[0], np.cumsum(coding.runs)[:-1]):
            run[:] = style.start * run.cumsum(axis=0)
        examples, picks = source.sample()
        first_layer = Shape(sizes[:2], ("identity",))
        sums, _ = infer(first_layer, network.parameters, examples.rows, "identity", 1, picks=picks)
        network.biases[0], network.biases[-1] = -sums.mean(axis=0), prior

        factors = tuple((1 / math.sqrt(inputs), _BIAS_RATE) for inputs in sizes[:-1])
        optimiser = Optimiser("adam", 0.9, 0.95, 1e-8, _WEIGHT_DECAY, factors, coding.runs)
        batch = _BATCH
        while batch > _LEAST_BATCH and source.rows < _LEAST_STEPS * batch:
            batch //= 2
        recipe = Recipe(
            Objective(loss), optimiser, batch, style.rate, epochs, style.schedule, threads=threads
        )
        return cls(network, State(rng), recipe, source, validation)

    def train(
        self, progress: float, within_epoch: Callable[[float], None] | None = None
    ) -> tuple[Network, State]:
        """Go on until this share of the epochs is done."""
        until = math.ceil(round(progress * self.recipe.epochs, 6))
        if until > self.state.epoch:
            hooks = Hooks(self._validate, within_epoch=within_epoch)
            run_epochs(self.network, self.source, self.state, self.recipe, hooks, until)
        if until == self.recipe.epochs:
            self.state.forget_moments()
        return self.network, self.state

    def held_out_outputs(self, parameters: ndarray) -> tuple[ndarray, float]:
        """The predictions of some parameters, and their mean loss."""
        (examples, picks), network = self.validation, self.network.with_parameters(parameters)
        return network.measure(examples, network.objective, picks)

    def _validate(self) -> Validation:
        """Judge a running mean of the weights, which is steadier than they are at a high rate."""
        state, parameters = self.state, self.network.parameters
        average = parameters if state.average is None else state.average
        state.average = average + max(_AVERAGE_WEIGHT, 1 / state.epoch) * (parameters - average)
        _, loss = self.held_out_outputs(state.average)
        return Validation(loss, -loss, -loss, state.average)

    def snapshots(self) -> tuple[ndarray, ndarray]:
        """The best and the last. The last often overfits alone, yet is the better one to bag."""
        best, last = self.state.best.parameters, self.network.parameters
        return last if best is None else best, last
