"""A table too long for memory: a sample to learn its coding, and a copy on disk to train on."""

import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ...tables import Batch, TrainingTable, joined
from ...training.dataset import Dataset
from .copies import find_copies, row_hashes, scrambled
from .folds import PARTS, cuts

_SAMPLE_CELLS, _SAMPLE_ROWS = 3_000_000, 200_000
_HELD_OUT_ONE_IN = 10


class LongTable:
    """Each row has a key: its time, or else a hash of its group, its cells or its number.

    Rows with the highest keys are held out, and the keys of the others say which part they are in.
    So a row is treated alike in the sample and in the whole table.
    """

    def __init__(self, table: TrainingTable, batches: Iterable[Batch], seed: int) -> None:
        self._table, self._seed, self._by_cells = table, seed, False
        sample, numbers = self._draw(batches)
        # Equal rows must stay together if they are copies, and must not if they are only alike.
        sets = len(np.unique(row_hashes(sample.table)))
        units = len(np.unique(find_copies(sample.table, sample.y)))
        self._by_cells = len(numbers) - units > (len(numbers) - sets) / 2
        keys = self._keys(sample, numbers)
        order = np.argsort(keys, kind="stable")
        self.sample, keys = sample.take(order), keys[order]
        last_cut = cuts(keys, _HELD_OUT_ONE_IN)[-1:]
        self._held_from = np.inf if table.validation or not len(last_cut) else last_cut[0]
        self.held = keys >= self._held_from
        self._cuts = cuts(keys[~self.held], PARTS - table.has_time)
        self.parts = self._parts(keys)

    def _random(self, numbers: ndarray) -> ndarray:
        return scrambled(numbers.astype(np.uint64) + np.uint64(self._seed << 32)) / 2**64

    def _keys(self, batch: Batch, numbers: ndarray) -> ndarray:
        if batch.time is not None:
            return batch.time
        if batch.groups is not None:
            return self._random(batch.groups)
        return self._random(row_hashes(batch.table) if self._by_cells else numbers)

    def _parts(self, keys: ndarray) -> ndarray:
        """Held-out rows form the last part, when they are trained on at all."""
        return np.where(keys >= self._held_from, PARTS - 1, self._cuts.searchsorted(keys, "right"))

    def _draw(self, batches: Iterable[Batch]) -> tuple[Batch, ndarray]:
        """The rows whose numbers have the highest hashes, and those numbers."""
        kept, numbers, floor, rows = list[Batch](), np.zeros(0, np.int64), 0.0, 0
        width = sum(max(1, column.size) for column in self._table.schema.used)
        room = min(_SAMPLE_ROWS, _SAMPLE_CELLS // width)
        for batch in batches:
            drawn = np.flatnonzero(self._random(rows + np.arange(len(batch.y))) >= floor)
            kept.append(batch.take(drawn))
            numbers, rows = np.concatenate([numbers, rows + drawn]), rows + len(batch.y)
            if len(numbers) > 1.5 * room:
                floor = np.partition(self._random(numbers), -room)[-room]
                staying = np.flatnonzero(self._random(numbers) >= floor)
                kept, numbers = [joined(kept).take(staying)], numbers[staying]
        return joined(kept), numbers

    def spool(self, to_matrix: Callable[[Batch, ndarray], ndarray], with_held: bool) -> Dataset:
        """Write the training rows to a temporary file, which vanishes with its memory map.

        ``to_matrix`` is given a batch and the part of each of its rows.
        """
        rows = written = width = 0
        with tempfile.TemporaryFile() as file:
            for batch in self._table.batches():
                keys = self._keys(batch, rows + np.arange(len(batch.y)))
                matrix = to_matrix(batch, self._parts(keys))[with_held | (keys < self._held_from)]
                rows, written, width = rows + len(keys), written + len(matrix), matrix.shape[1]
                try:
                    file.write(matrix.tobytes())
                    file.flush()
                except OSError as error:
                    raise OSError(
                        f"Cannot spool the table to {tempfile.gettempdir()}: {error.strerror}. "
                        "Set TMPDIR to a folder with room."
                    ) from error
            stored: Any = np.memmap(file, float, "r", shape=(written, width))
        pa.default_memory_pool().release_unused()
        return Dataset(stored, large=True)
