"""Turn arrays into the engine's input. Compiled code has no bounds checks: these are its guards."""

from typing import Any

import numpy as np
from numpy import ndarray

from .memory.arena import SLACK
from .memory.records import Examples, Rows

NOT_FINITE = "Input X contains NaN or infinity, or a value too large for its type."


def frozen(array: Any, dtype: Any) -> ndarray:
    """A read-only C-ordered view or copy, so that every array compiles to one type."""
    array = np.asarray(array, dtype, order="C")
    array = array.view() if array.flags.aligned else array.copy()
    array.setflags(write=False)
    return array


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def count_rows(rows: Rows) -> int:
    return len(rows.starts) - 1 if len(rows.starts) else len(rows.dense)


def total_weight(examples: Examples, picks: ndarray | None = None) -> float:
    """Of all the rows, or of the picked ones."""
    if not len(examples.weights):
        return len(examples.targets if picks is None else picks)
    return float((examples.weights if picks is None else examples.weights[picks]).sum(dtype=float))


def density(rows: Rows, width: int) -> float | None:
    """The share of non-zeros, roughly, so that similar inputs share a layout. None if dense."""
    if not len(rows.starts):
        return None
    return 2.0 ** round(np.log2((len(rows.values) + 1) / (count_rows(rows) * width)))


def checked_csr(X: Any) -> Any:
    """``X`` as CSR with sorted, distinct columns in range. The caller's matrix is left alone."""
    from scipy.sparse import csr_array

    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns; the limit is {2**31 - 1:,}.")
    try:
        if X.format in ("csr", "csc", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), X.shape)
            X.check_format(full_check=True)
            if (np.diff(X.indptr) < 0).any():
                raise ValueError("indptr must be a non-decreasing sequence")
        elif X.format == "coo":
            X = type(X)((X.data, X.coords), X.shape)  # The constructor checks the coordinates.
    except ValueError as error:
        raise ValueError(f"The sparse matrix is malformed: {error}.") from error
    X = csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


class Reader:
    """Makes ``Rows`` of (X − offset) / scale, for one network's width and type."""

    def __init__(self, width: int, dtype: np.dtype, offset: Any = 0.0, scale: Any = 1.0) -> None:
        self.width, self.dtype = width, dtype
        offsets, factors = np.zeros((2, width + SLACK), dtype)
        offsets[:width], factors[:width] = offset, 1 / scale
        self._shifts, self._stretches = offsets.any(), (factors[:width] != 1).any()
        self._blank = Rows(
            frozen(np.zeros((0, width)), dtype),
            frozen(offsets, dtype),
            frozen(factors, dtype),
            frozen((), np.int64),
            frozen((), np.int32),
            frozen((), dtype),
        )

    def rows(self, X: Any) -> Rows:
        if len(X.shape) != 2 or X.shape[1] != self.width:
            raise ValueError(f"X has shape {X.shape}, but the network takes {self.width} columns.")
        if is_sparse(X):
            return self._sparse(checked_csr(X))
        return Rows(frozen(X, self.dtype), *self._blank[1:])

    def _sparse(self, X: Any) -> Rows:
        from scipy.sparse import csr_array

        offset, factor = self._blank.offset[: self.width], self._blank.factor[: self.width]
        if self._shifts:  # Only the columns that are shifted become dense.
            X = X - csr_array(np.ones((X.shape[0], 1), self.dtype)) @ csr_array(offset[None])
            X.sum_duplicates()
        values = X.data.astype(self.dtype, copy=False)
        if self._stretches:
            values = values * factor[X.indices]
        if not np.isfinite(values).all():
            raise ValueError(NOT_FINITE)
        return self.from_entries(X.indptr, X.indices, values)

    def from_entries(self, starts: ndarray, columns: ndarray, values: ndarray) -> Rows:
        """From CSR arrays that are already scaled, with each row's columns in order."""
        entries = frozen(starts, np.int64), frozen(columns, np.int32), frozen(values, self.dtype)
        if len(columns) and entries[1].view(np.uint32).max() >= self.width:
            raise ValueError(f"A sparse row has a column beyond the network's {self.width}.")
        return Rows(*self._blank[:3], *entries)


def examples(rows: Rows, targets: Any, weights: Any, outputs: int) -> Examples:
    dtype, count = rows.dense.dtype, count_rows(rows)
    targets, weights = frozen(targets, dtype), frozen(() if weights is None else weights, dtype)
    if targets.shape not in ((count, 1), (count, outputs)) or weights.shape not in ((0,), (count,)):
        raise ValueError(
            f"{count} rows and {outputs} outputs do not match targets of shape {targets.shape} "
            f"and weights of shape {weights.shape}."
        )
    return Examples(rows, targets, weights)
