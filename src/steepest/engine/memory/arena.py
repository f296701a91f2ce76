"""Flat arrays as the kernels need them: aligned, padded, and divided into regions."""

import math
from typing import Any

import numpy as np

from ..products.tiles import ROW_GROUP
from ..vectors.host import CACHE_LINE, lanes

Region = tuple[int, int, int, int]

# The lanes of the widest vector. Kernels may read so far past the end of unpadded parameters.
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
    """Rows with gaps between them, so that one core's prefetcher takes none of another's lines."""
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
        # A transpose reads whole squares, which may start at any multiple of ROW_GROUP.
        room = round_up(rows, ROW_GROUP) + SLACK - ROW_GROUP
        return self._take(room * stride), rows, columns, stride

    def row(self, columns: int) -> Region:
        return self._take(columns), 1, columns, 0

    def _take(self, count: int) -> int:
        offset, self.size = self.size, self.size + round_up(count, self.line)
        return offset
