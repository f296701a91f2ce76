"""What a Dask worker does. Each task is a pure function, so Dask can redo it if a worker dies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples, Rows, Shape, Workspace, frozen
from .state import Recipe


class Round(NamedTuple):
    """One worker's share of the work between two meetings."""

    rows: slice  # Of its block.
    rates: ndarray  # One for each step.
    seed: int
    threads: int


def cut(
    encode: Callable[..., Examples], seed: int, held: ndarray, block: int, blocks: int, *arrays: Any
) -> Examples | None:
    """The rows of a partition that fall to one block by lot, less those that are held out."""
    lots = np.random.default_rng(seed).integers(blocks, size=len(arrays[0]), dtype=np.int32)
    lots[held] = -1
    rows = np.flatnonzero(lots == block)
    return encode(*(None if a is None else a.take(rows, 0) for a in arrays)) if len(rows) else None


def join(block: int, *pieces: Examples | None) -> Examples:
    """One block's pieces in random order, so that any span of its rows mirrors the whole."""
    present = [piece for piece in pieces if piece]
    sizes = [len(piece.targets) for piece in present]
    places = np.split(np.random.default_rng(block).permutation(sum(sizes)), np.cumsum(sizes)[:-1])

    def shuffled(parts: list[ndarray]) -> ndarray:
        whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
        for part, rows in zip(parts, places if len(whole) else (), strict=False):
            whole[rows] = part
        return whole

    return Examples(
        present[0].rows._replace(dense=shuffled([piece.rows.dense for piece in present])),
        shuffled([piece.targets for piece in present]),
        shuffled([piece.weights for piece in present]),
    )


def count_rows(block: Examples) -> int:
    return len(block.targets)


def train_round(
    block: Examples, shape: Shape, recipe: Recipe, parameters: ndarray, work: Round
) -> tuple[ndarray, float]:
    """The parameters after some steps of a fresh optimiser, and the steps' mean loss."""

    def read_only(array: ndarray) -> ndarray:
        return frozen(array, array.dtype)  # The journey between workers may have made it writable.

    rows = Rows(*map(read_only, block.rows._replace(dense=block.rows.dense[work.rows])))
    examples = Examples(rows, *(read_only(array[work.rows]) for array in block[1:]))
    workspace = Workspace(
        shape,
        parameters.dtype,
        recipe.objective,
        recipe.optimiser,
        recipe.batch_rows,
        None,
        work.threads,
        recipe.precision,
    )
    workspace.load(parameters)
    order = np.random.default_rng(work.seed).permutation(len(examples.targets))
    with workspace.team:
        (loss,) = workspace.train(examples, order[None], work.rates, 0, work.seed)
    return workspace.store(np.empty_like(parameters)), float(loss)
