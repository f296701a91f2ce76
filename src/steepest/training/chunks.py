"""Train on more rows than memory holds, a chunk at a time."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import Examples, Objective, total_weight
from ..network import Network
from .dataset import Dataset
from .sources import SAMPLE_ROWS
from .state import Recipe, State

# Each read from a cluster is a task, so there they are fewer and longer.
_STRATA_ON_DISK, _STRATA_ON_DASK = 512, 64


class ChunkSource:
    """Cuts the rows into strata, and each stratum into one run for each chunk.

    A chunk takes a random run from every stratum. So it mirrors the whole, even if the rows are
    sorted by class, and yet every read is sequential. ``held_out`` is the start of each run.
    """

    in_memory = False

    def __init__(
        self,
        data: Dataset,
        encode: Callable[..., Examples],
        held_fraction: float = 0.0,
        density: float | None = None,
    ) -> None:
        self._data, self._encode, self.density = data, encode, density
        chunks = -(-data.rows // data.chunk_rows)
        most = _STRATA_ON_DASK if data.on_dask else _STRATA_ON_DISK
        strata = max(1, min(most, data.rows // chunks // 20))
        edges = np.arange(strata * chunks + 1) * data.rows // (strata * chunks)
        held = 0
        if held_fraction:
            held = max(1, int(min(held_fraction * data.rows, data.chunk_rows)) // (strata * chunks))
        self.held_out = [slice(edge, edge + held) for edge in edges[:-1].tolist()]
        self._runs = np.stack([edges[:-1] + held, edges[1:]], -1).reshape(strata, chunks, 2)
        self.rows = data.rows - held * strata * chunks

    def _read(self, runs: ndarray) -> Examples:
        return self._encode(*self._data.read([slice(*run) for run in runs.tolist()]))

    def visit(
        self, state: State, recipe: Recipe, epochs: int
    ) -> Iterator[tuple[Examples, ndarray]]:
        strata, chunks, _ = self._runs.shape
        if recipe.shuffle:
            choices = state.rng.random_sample((strata, chunks)).argsort()
            by_chunk = np.take_along_axis(self._runs, choices[..., None], 1).swapaxes(0, 1)
        else:
            by_chunk = self._runs.reshape(chunks, strata, 2)
        for runs in by_chunk:
            examples = self._read(runs)
            count = len(examples.targets)
            order = state.rng.permutation(count) if recipe.shuffle else np.arange(count)
            yield examples, order[None]

    @functools.cached_property
    def _sample(self) -> Examples:
        runs = self._runs[:, 0].copy()
        runs[:, 1] = np.minimum(runs[:, 1], runs[:, 0] + SAMPLE_ROWS // len(runs))
        return self._read(runs)

    def sample(self) -> tuple[Examples, ndarray]:
        return self._sample, np.arange(len(self._sample.targets))

    def differentiate(self, network: Network, objective: Objective) -> tuple[float, ndarray]:
        """Each chunk's share is found where the chunk is. The penalty's share is found once."""
        share = functools.partial(_weighted_share, copy.copy(network), objective._replace(l2=0.0))
        parts: Iterator[tuple]
        if self.rows < self._data.rows:
            parts = (share(self._read(runs)) for runs in self._runs.swapaxes(0, 1))
        else:
            parts = self._data.map(functools.partial(_composed, share, self._encode))
        weight, cost, gradient = functools.reduce(_add, parts)
        cost += network.penalty(objective.l2)
        for weights, slope in zip(network.weights, network.unflatten(gradient)[0], strict=True):
            slope += objective.l2 * weights
        return cost / weight, gradient / weight


def _composed(outer: Callable, inner: Callable, *arguments: Any) -> Any:
    return outer(inner(*arguments))


def _add(left: tuple, right: tuple) -> tuple:
    return tuple(a + b for a, b in zip(left, right, strict=True))


def _weighted_share(network: Network, objective: Objective, examples: Examples) -> tuple:
    weight = total_weight(examples)
    cost, gradient = network.differentiate(examples, np.arange(len(examples.targets)), objective)
    return weight, weight * cost, weight * gradient.astype(float)
