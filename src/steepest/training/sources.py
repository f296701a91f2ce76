"""Where training rows come from."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy import ndarray

from ..engine import Examples, Objective, density, shuffle
from ..network import Network
from .state import Recipe, State

SAMPLE_ROWS = 512


class Source(Protocol):
    rows: int
    density: float | None
    in_memory: bool

    def visit(
        self, state: State, recipe: Recipe, epochs: int
    ) -> Iterator[tuple[Examples, ndarray]]:
        """Examples, with the order of their rows in each epoch.

        Only a source that is in memory is asked for more than one epoch.
        """

    def sample(self) -> tuple[Examples, ndarray]:
        """A few rows, the same each time."""

    def differentiate(self, network: Network, objective: Objective) -> tuple[float, ndarray]:
        """The objective on all rows, and its gradient."""


class ArraySource:
    """The rows of some examples that ``order`` names. The state remembers each shuffle."""

    in_memory = True

    def __init__(self, examples: Examples, order: ndarray) -> None:
        self._examples, self._order = examples, order
        self.rows = len(order)
        self.density = density(examples.rows, examples.rows.dense.shape[1])

    def visit(
        self, state: State, recipe: Recipe, epochs: int
    ) -> Iterator[tuple[Examples, ndarray]]:
        orders = np.empty((epochs, self.rows), np.int64)
        if state.order is None:
            state.order = self._order.copy()
        for order in orders:
            if recipe.shuffle:
                shuffle(state.order, state.rng)
            order[:] = state.order
        yield self._examples, orders

    def sample(self) -> tuple[Examples, ndarray]:
        return self._examples, np.sort(self._order)[:: self.rows // SAMPLE_ROWS + 1]

    def differentiate(self, network: Network, objective: Objective) -> tuple[float, ndarray]:
        return network.differentiate(self._examples, self._order, objective)
