"""Find the few values that lie far from all others, such as a slip or the code -9999."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Survey, is_sparse
from .dataset import Dataset

# An outlier lies more than this many ranges of the other values beyond them.
_FAR = 20
# A column with more far values than this, not counting repeats, has a real second cluster.
_MOST_OUTLIERS = 10
# With fewer rows than this, no value is called an outlier.
LEAST_ROWS = 10
_SCREENED_ROWS = 128


class Limits(NamedTuple):
    """Where each column is clipped. A side without outliers has an infinite limit."""

    low: ndarray
    high: ndarray

    @property
    def columns(self) -> ndarray:
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high))

    def clip(self, X: Any) -> Any:
        """A copy of ``X`` within the limits. Infinity is left in it, to be refused."""
        if is_sparse(X) and self.low.max() <= 0 <= self.high.min():
            X = X.tocsr(copy=True)
            X.data = _clip_finite(X.data, self.low[X.indices], self.high[X.indices])
            return X
        X, columns = X.toarray() if is_sparse(X) else X, self.columns
        X = X.astype(X.dtype if X.dtype.kind == "f" else float)
        X[:, columns] = _clip_finite(X[:, columns], self.low[columns], self.high[columns])
        return X


def _clip_finite(values: ndarray, low: ndarray, high: ndarray) -> ndarray:
    return np.where(np.isinf(values), values, values.clip(low, high))


def limits_from(lowest: ndarray, highest: ndarray, most: int) -> Limits:
    """Clip up to ``most`` outliers of each column to one range beyond its other values.

    Row i of ``lowest`` has each column's (i + 1)th lowest value, and likewise for ``highest``.
    """
    low, high = np.full((2, lowest.shape[1]), np.inf) * [[-1], [1]]
    counts = itertools.product(_possible_counts(lowest, most), _possible_counts(-highest, most))
    for below, above in sorted(counts, key=sum):
        if not 0 < below + above <= most:
            continue
        first, last = lowest[below], highest[above]
        with np.errstate(over="ignore", invalid="ignore"):
            span = last - first
            found = lowest[2 * below + above - 1] < last  # The others outnumber the outliers.
            found &= first - lowest[below - 1] > _FAR * span if below else True
            found &= highest[above - 1] - last > _FAR * span if above else True
            low = np.where(found & bool(below), first - span, low)
            high = np.where(found & bool(above), last + span, high)
    return Limits(low, high)


def _possible_counts(lowest: ndarray, most: int) -> list[int]:
    """How many low outliers any column might have: the gap above them must dwarf the next one."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.diff(lowest[: most + 2], axis=0)
        return [0, *(np.flatnonzero((gaps[:-1] > _FAR * gaps[1:]).any(axis=1)) + 1).tolist()]


def in_columns(data: Dataset, columns: Survey, earlier: Survey | None) -> Limits:
    """Limits for the inputs that ``columns`` surveys. They never cut into the ``earlier`` rows."""
    known = [columns.low, columns.high, *((earlier.low, earlier.high) if earlier else ())]
    limits = Limits(*np.full((2, len(columns.low)), np.inf) * [[-1], [1]])
    if columns.rows + (earlier.rows if earlier else 0) < LEAST_ROWS:
        return limits
    # A few rows clear most columns, and only the rest are read in full.
    sample = data.pick(np.arange(0, data.rows, data.rows // _SCREENED_ROWS + 1))[0]
    suspects = np.arange(len(columns.low))
    if is_sparse(sample):
        suspects = np.flatnonzero(np.bincount(sample.indices, minlength=1) >= LEAST_ROWS)
    ends = np.vstack([_ends_of(suspects, sample), *(row[suspects] for row in known)])
    suspects = suspects[limits_from(*_distinct_ends(ends), _MOST_OUTLIERS).columns]
    if len(suspects):
        parts = data.map(functools.partial(_ends_of, suspects))
        ends = np.vstack([*parts, *(row[suspects] for row in known)])
        limits.low[suspects], limits.high[suspects] = limits_from(
            *_distinct_ends(ends), _MOST_OUTLIERS
        )
    if is_sparse(sample):  # Zeros are not stored, and so cannot be moved.
        limits.low[limits.low > 0], limits.high[limits.high < 0] = -np.inf, np.inf
    return limits


def continued(
    new: Limits, old: Limits | None, batch: Survey, earlier: Survey | None
) -> Limits | None:
    """The limits for a model that may have had some before. None if all are infinite."""
    low, high = new
    if earlier:  # The model's function must stay as it is on the rows that it has seen.
        low = np.where(low <= earlier.low, low, -np.inf)
        high = np.where(high >= earlier.high, high, np.inf)
    if old:
        # An old limit stays, unless the values beyond it are no longer a few outliers.
        stays_low = (batch.low >= old.low) | np.isfinite(new.low) & (batch.high >= old.low)
        stays_high = (batch.high <= old.high) | np.isfinite(new.high) & (batch.low <= old.high)
        low = np.where(np.isfinite(old.low), np.where(stays_low, old.low, -np.inf), low)
        high = np.where(np.isfinite(old.high), np.where(stays_high, old.high, np.inf), high)
    limits = Limits(low, high)
    return limits if len(limits.columns) else None


def _ends_of(columns: ndarray, X: Any, *_: Any) -> ndarray:
    """Some rows that hold the lowest and highest distinct values of these columns."""
    X = X[:, columns].toarray() if is_sparse(X) else X[:, columns]
    ends = np.vstack(_distinct_ends(X))
    return np.where(np.isinf(ends), X[0], ends)


def _distinct_ends(X: ndarray) -> tuple[ndarray, ndarray]:
    """For ``limits_from``. Where a column has no more values, the entries are infinite."""
    X = np.sort(X.T.astype(float))
    is_new = np.ones(X.shape, bool)
    is_new[:, 1:] = X[:, 1:] > X[:, :-1]
    distinct, counts = X[is_new], is_new.sum(axis=1)
    stops, places = np.cumsum(counts), np.arange(2 * _MOST_OUTLIERS)[:, None]
    lowest = np.where(places < counts, distinct.take(stops - counts + places, mode="clip"), np.inf)
    return lowest, np.where(
        places < counts, distinct.take(stops - 1 - places, mode="clip"), -np.inf
    )
