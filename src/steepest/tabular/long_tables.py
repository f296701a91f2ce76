"""A table too long for memory: a sample to learn its coding, and a copy on disk to train on."""

import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy import ndarray

from ..tables.stream import Batch, joined
from ..training.dataset import Dataset

_SAMPLE_CELLS, _SAMPLE_ROWS = 3_000_000, 200_000
_HELD_OUT = 0.1


class Sample:
    """Each row draws a random key, and the lowest keys are kept. The very lowest are held out."""

    def __init__(self, batches: Iterable[Batch], seed: int) -> None:
        self._seed, self.rows = seed, 0
        rng, ceiling = np.random.default_rng(seed), 1.0
        parts: list[Batch] = []
        keys = np.zeros(0)
        for batch in batches:
            room = min(_SAMPLE_ROWS, _SAMPLE_CELLS // batch.table.num_columns)
            drawn = rng.random(len(batch.y))
            parts.append(batch.take(np.flatnonzero(drawn < ceiling)))
            keys, self.rows = np.concatenate([keys, drawn[drawn < ceiling]]), self.rows + len(drawn)
            if len(keys) > 1.5 * room:
                ceiling = np.partition(keys, room)[room]
                parts, keys = (
                    [joined(parts).take(np.flatnonzero(keys < ceiling))],
                    keys[keys < ceiling],
                )
        self._held_below = min(ceiling / 2, _HELD_OUT)
        whole, held = joined(parts), keys < self._held_below
        self.held_out, self.seen = (
            whole.take(np.flatnonzero(held)),
            whole.take(np.flatnonzero(~held)),
        )

    def spool(self, batches: Iterable[Batch], to_matrix: Callable[[Batch], ndarray]) -> Dataset:
        """Write the rows that are not held out to a temporary file, which vanishes with its map."""
        rng, width = np.random.default_rng(self._seed), 0
        with tempfile.TemporaryFile() as file:
            for batch in batches:
                matrix = to_matrix(batch)[rng.random(len(batch.y)) >= self._held_below]
                width = matrix.shape[1]
                try:
                    file.write(np.ascontiguousarray(matrix).data)
                    file.flush()
                except OSError as error:
                    raise OSError(
                        f"Cannot spool the table to {tempfile.gettempdir()}: {error.strerror}. "
                        "Set TMPDIR to a folder with room."
                    ) from error
            stored: Any = np.memmap(
                file, float, "r", shape=(self.rows - len(self.held_out.y), width)
            )
        return Dataset(stored, large=True)
