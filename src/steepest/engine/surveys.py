"""One pass over the columns, for the statistics that decide how they are scaled."""

import functools
import operator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from ..support.threads import share_out
from .memory.arena import SLACK
from .rows import NOT_FINITE, checked_csr, frozen, is_sparse
from .vectors import (
    FLOAT64,
    Array,
    Variable,
    entry_point,
    kernel,
    loop,
    maximum,
    minimum,
    when,
    where,
)

_PART_ENTRIES = 1 << 22
_ROWS_AT_ONCE = 16
# Each column's totals over no rows: its lowest and highest values, its count of non-zeros, its sums
# of deviations and of their squares, and a sum that is NaN if any value is not finite.
_EMPTY = np.array([np.inf, -np.inf, 0, 0, 0, 0])[:, None]


class Survey(NamedTuple):
    """Of the rows that have any weight."""

    rows: int
    weight: float
    low: ndarray
    high: ndarray
    filled: ndarray  # How many entries are not zero.
    mean: ndarray
    variance: ndarray

    def covers(self, values: ndarray) -> bool:
        """Whether these values are finite, and lie about where the surveyed ones did."""
        near = abs(values - self.mean) <= self.high - self.low
        return bool(np.count_nonzero(near) == near.size)  # For a small batch, quicker than `all`.

    def merged(self, other: Self) -> "Survey":
        weight = self.weight + other.weight
        share, gap = other.weight / weight, other.mean - self.mean
        with np.errstate(over="ignore", invalid="ignore"):
            variance = (1 - share) * (self.variance + share * gap * gap) + share * other.variance
        return Survey(
            self.rows + other.rows,
            weight,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.filled + other.filled,
            self.mean + share * gap,
            variance,
        )


def survey(X: Any, weights: ndarray | None = None, threads: int = 1) -> Survey:
    """``X`` is a float matrix, dense or sparse. Raises if any of it is not finite."""
    weights = frozen(np.ones(X.shape[0]) if weights is None else weights, float)
    if is_sparse(X):
        X = checked_csr(X)
        if X.nnz > _PART_ENTRIES // 4 and X.shape[0] > 1:
            return _survey_in_parts(X, weights)
    with np.errstate(over="ignore", invalid="ignore"):
        if is_sparse(X):
            centre, totals = _sparse_totals(X, weights)
        else:
            centre, totals = _dense_totals(frozen(X, X.dtype), weights, threads)
        low, high, filled, first, second, flaws = totals
        if flaws.any():
            raise ValueError(
                f"{NOT_FINITE} The first such column is number {np.flatnonzero(flaws)[0]}, from 0. "
                "TabularClassifier and TabularRegressor take missing values."
            )
        weight = float(weights.sum())
        shift = first / weight
        variance = np.maximum(second / weight - shift * shift, 0)
    return Survey(
        int(np.count_nonzero(weights)), weight, low, high, filled, centre + shift, variance
    )


def _survey_in_parts(X: Any, weights: ndarray) -> Survey:
    """A sparse survey's scratch is several times its entries, so it takes a few rows at a time."""
    step = max(1, X.shape[0] * (_PART_ENTRIES // 8) // X.nnz)
    parts = (slice(start, start + step) for start in range(0, X.shape[0], step))
    surveys = (survey(X[part], weights[part]) for part in parts if weights[part].any())
    return functools.reduce(Survey.merged, surveys)


def _dense_totals(X: ndarray, weights: ndarray, threads: int) -> tuple[ndarray, ndarray]:
    rows, width = X.shape
    centre = np.zeros(width + SLACK)
    centre[:width] = X[weights.argmax()]  # Sums about a real row lose no digits to an offset.
    add_up, step = _add_up(X.dtype), max(256, _PART_ENTRIES // width)

    def total(start: int) -> ndarray:
        totals = _EMPTY.repeat(width + SLACK, 1)
        add_up(X[start : start + step], weights[start:], centre, totals)
        return totals[:, :width]

    totals, *others = share_out(total, range(0, rows, step), threads)
    for other in others:
        totals[0], totals[1] = np.minimum(totals[0], other[0]), np.maximum(totals[1], other[1])
        totals[2:] += other[2:]
    return centre[:width], totals


def _sparse_totals(X: Any, weights: ndarray) -> tuple[ndarray, ndarray]:
    width = X.shape[1]
    entry_weights = np.repeat(weights, np.diff(X.indptr))
    kept = (entry_weights > 0) & (X.data != 0)
    columns, values = X.indices[kept], X.data[kept].astype(float)
    entry_weights = entry_weights[kept]
    totals = low, high, filled, first, second, _ = _EMPTY.repeat(width, 1)
    filled += np.bincount(columns, minlength=width)
    full = filled == np.count_nonzero(weights)
    low[~full] = high[~full] = 0
    np.minimum.at(low, columns, values)
    np.maximum.at(high, columns, values)
    centre = np.where(full, low, 0)
    values -= centre[columns]
    first += np.bincount(columns, entry_weights * values, width)
    second += np.bincount(columns, entry_weights * values * values, width)
    totals[-1, X.indices[~np.isfinite(X.data)]] = np.nan
    return centre, totals


@kernel
def _add_rows(X: Array, weights: Array, centre: Array, totals: Array) -> None:
    rows, width = X.shape
    for column in loop(0, width, X.lanes):
        inside = X.zeros().lane_numbers() < width - column
        # Counts and extremes are exact in X's type, which may be narrower. Sums are not.
        low, high = Variable(X.zeros() + np.inf), Variable(X.zeros() - np.inf)
        filled, flaws = Variable(X.zeros()), Variable(X.zeros())
        middle = centre.vector(column, lanes=X.lanes)
        first, second = Variable(middle.like(0)), Variable(middle.like(0))
        for row in loop(0, rows):
            x, weight = X.masked_vector(inside, row, column), weights[row]
            # The next group of rows is fetched in the order of memory, which is much the quickest.
            X.prefetch(rows, column * rows + row * X.lanes)
            flaws.value += x - x
            with when(weight > 0):
                low.value, high.value = minimum(low.value, x), maximum(high.value, x)
                filled.value += where(x.equals(0), 0, x.like(1))
                deviation = x.astype(FLOAT64) - middle
                first.value += weight * deviation
                second.value += weight * deviation * deviation
        for line, part in enumerate((low, high, filled, first, second, flaws)):
            merge = (minimum, maximum)[line] if line < 2 else operator.add
            totals[line, column] = merge(totals.vector(line, column, lanes=X.lanes), part.value)


@entry_point
def _add_up(X: ndarray, weights: ndarray, centre: ndarray, totals: ndarray) -> None:
    for top in range(0, len(X), _ROWS_AT_ONCE):
        _add_rows(X[top : top + _ROWS_AT_ONCE], weights[top:], centre, totals)
