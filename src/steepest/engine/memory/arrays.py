"""Flat arrays as the kernels need them: aligned, padded, and divided into regions."""

import math
from typing import Any

import numpy as np

from ..vectors.host import CACHE_LINE, ROW_GROUP, lanes

Region = tuple[int, int, int, int]

# Kernels may read this many numbers past the end of unpadded parameters.
SLACK = 16
_GAP_BYTES = 4096


def round_up(number: Any, multiple: int) -> Any:
    return -(-number // multiple) * multiple


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE, dtype)
    start = -spare.ctypes.data % CACHE_LINE // dtype.itemsize
    return spare[start : start + size].reshape(shape)


def with_slack(parameters: np.ndarray) -> np.ndarray:
    """A copy of a flat vector that the engine can read in place."""
    spare = np.zeros(len(parameters) + SLACK, parameters.dtype)
    spare[:-SLACK] = parameters
    return spare[:-SLACK]


def apart(rows: tuple[int, ...], size: int, dtype: np.dtype) -> np.ndarray:
    """A row for each thread. The gaps stop one core's prefetcher from stealing another's lines."""
    return aligned((*rows, size + _GAP_BYTES // dtype.itemsize), dtype)


class Arena:
    """Hands out regions of a flat array that is yet to be made."""

    def __init__(self, dtype: np.dtype) -> None:
        self.size = 0
        self.lanes, self.line = lanes(dtype), CACHE_LINE // dtype.itemsize

    def matrix(self, rows: int, columns: int) -> Region:
        stride = round_up(columns, self.lanes)
        if stride % (4 * self.line) == 0:
            stride += self.line  # Else a column's entries would compete for a few cache sets.
        return self._take(round_up(rows, 2 * ROW_GROUP) * stride), rows, columns, stride

    def row(self, columns: int) -> Region:
        return self._take(columns), 1, columns, 0

    def _take(self, count: int) -> int:
        offset, self.size = self.size, self.size + round_up(count, self.line)
        return offset
