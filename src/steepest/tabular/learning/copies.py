"""Find the rows that are copies of one another, since a copy in training gives its twin away."""

import zlib
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ...tables import as_floats
from ..model.features import distinct_strings

# Equal rows are copies if independent columns would be expected to give fewer than this many.
_CHANCE_MATCHES = 0.01


def scrambled(numbers: ndarray) -> ndarray:
    """A 64-bit hash of each whole number, by SplitMix64's finaliser."""
    bits = numbers.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def cell_hashes(cells: Any) -> ndarray:
    if pa.types.is_large_string(cells.type):
        strings, rows = distinct_strings(cells)
        return np.array([zlib.crc32((each or "").encode()) for each in strings], np.uint64)[rows]
    values = np.nan_to_num(as_floats(cells).astype(float), nan=np.inf).reshape(len(cells), -1)
    return scrambled(values.view(np.uint64) + np.arange(values.shape[1], dtype=np.uint64)).sum(1)


def row_hashes(table: pa.Table) -> ndarray:
    hashes = np.zeros(len(table), np.uint64)
    for cells in table.columns:
        hashes = scrambled(hashes + cell_hashes(cells))
    return hashes


def find_copies(table: pa.Table, y: ndarray) -> ndarray:
    """A number for each row, which only its copies share.

    Rows can also be equal because the columns have few values. New rows will then repeat them too,
    and holding them out together would hide what the model knows. So a set of equal rows counts as
    copies only if their targets agree and chance cannot explain the match.
    """
    _, first, sets = np.unique(row_hashes(table), return_index=True, return_inverse=True)
    rows = np.arange(len(table))
    if len(first) == len(table):
        return rows
    log_matches = np.full(len(table), np.log(len(table)))
    for cells in table.columns:
        _, values, counts = np.unique(cell_hashes(cells), return_inverse=True, return_counts=True)
        log_matches += np.log(counts / len(table))[values]
    agree = np.bincount(sets, y != y[first][sets]) == 0
    return np.where(agree[sets] & (log_matches < np.log(_CHANCE_MATCHES)), first[sets], rows)
