"""Find the rows that are copies of one another, since a copy in training gives its twin away."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ...tables import as_floats
from ..model.features import distinct_strings

_MOST_BY_CHANCE = 0.5  # Of the rows that are taken for copies, the share that chance may explain.


class _Values(NamedTuple):
    """One column: each cell's hash, and the log of the share of the rows that have its value."""

    hashes: ndarray
    log_shares: ndarray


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
    """For each row, the number of the first row that it is a copy of, or else its own.

    A row that was loaded twice may have a new timestamp or serial number. So rows are compared a
    second time, without the dates and the columns in which no value recurs.
    """
    rows, columns, lasting = np.arange(len(table)), [], []
    for cells in table.columns:
        hashes = cell_hashes(cells)
        _, values, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        columns.append(_Values(hashes, np.log(counts / len(rows))[values]))
        if len(counts) < len(rows) and not pa.types.is_timestamp(cells.type):
            lasting.append(columns[-1])
    originals = _originals(columns, y)
    if 0 < len(lasting) < len(columns):
        originals = np.minimum(originals, _originals(lasting, y))
    return originals


def _originals(columns: list[_Values], y: ndarray) -> ndarray:
    """``find_copies``, by these columns.

    Rows can also be equal because the columns have few values. New rows will then repeat them too,
    and holding them out together would hide what the model knows. So equal rows are copies only if
    their targets agree, and the table has far more such rows than independent columns would give.
    As in controlling a false discovery rate, rows are taken from the rarest up while that holds.
    """
    rows, hashes = np.arange(len(y)), np.zeros(len(y), np.uint64)
    for column in columns:
        hashes = scrambled(hashes + column.hashes)
    _, first, sets, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    agree = np.bincount(sets, y != y[first][sets]) == 0
    # A row that recurs more often than there are different rows is one of a few kinds.
    suspect = (agree & (sizes > 1) & (sizes < len(sizes)))[sets]
    if not suspect.any():
        return rows
    chances = -np.expm1(-len(y) * np.exp(sum(column.log_shares for column in columns)))
    levels, ranks = np.unique(chances, return_inverse=True)
    # Columns may depend on each other. Equal rows that disagree show how many agree only by luck.
    luck = (np.unique(y, return_counts=True)[1].max() / len(y)) ** (sizes - 1)
    lucky = np.divide(luck, 1 - luck, out=np.zeros(len(luck)), where=~agree)[sets]
    found, *expected = (np.bincount(ranks, each).cumsum() for each in (suspect, chances, lucky))
    limit = levels[np.maximum(*expected) < _MOST_BY_CHANCE * found].max(initial=-1)
    return np.where(suspect & (chances <= limit), first[sets], rows)
