"""Choose scales so that the units of a column or a target never decide whether training works.

Input is left alone if every column is of moderate size, as standardised and 0–1 columns are.
Otherwise each column is centred on its median and divided by its typical distance from it. A wild
value counts for neither, and is pulled in. A column that varies only by rounding is constant.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Survey, is_sparse
from .summary import PULLED_IN, WILD, Summary

_LARGE = 3  # A column is large if its root mean square is above this.
_LARGE_TARGET = 5  # A target is large if its spread is above this.
_SMALL = 0.1  # The input is small if no column spans this much.
_FAINT = 0.2  # A column is faint if it spans less than this share of the average column, or of 1.


class Scaling(NamedTuple):
    """The network sees (clip(x, low, high) − offset) / scale, with an entry for each column.

    ``low`` and ``high`` are None unless training met a wild value. They are then infinite but
    for that value's column and side.
    """

    offset: ndarray
    scale: ndarray
    low: ndarray | None = None
    high: ndarray | None = None

    @classmethod
    def none(cls, width: int) -> "Scaling":
        return cls(np.zeros(width), np.ones(width))

    @property
    def is_none(self) -> bool:
        return self.low is None and not self.offset.any() and bool((self.scale == 1).all())

    @property
    def fits_float32(self) -> bool:
        """Whether float32 holds raw values without blurring their differences."""
        near = abs(self.offset) <= 1e3 * self.scale
        return bool((near & (self.scale > 1e-30) & (self.scale < 1e30)).all())

    def differs_from(self, other: "Scaling") -> bool:
        """By enough to matter to training, or to the zeros of sparse rows."""
        ratio, gap = self.scale / other.scale, abs(self.offset - other.offset)
        uncentred = (self.offset != 0) & (other.offset == 0)
        return bool(((ratio > 2) | (ratio < 0.5) | (gap > other.scale) | uncentred).any())

    def clipped(self, X: Any) -> Any:
        """``X``, or a copy with its wild values pulled in. Infinity is left, to be refused."""
        if self.low is None or self.high is None:
            return X
        if is_sparse(X):
            X = X.tocsr(copy=True)
            X.data = _clip_finite(X.data, self.low[X.indices], self.high[X.indices])
            return X
        columns = np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high))
        X = X.astype(X.dtype if X.dtype.kind == "f" else float)
        X[:, columns] = _clip_finite(X[:, columns], self.low[columns], self.high[columns])
        return X


def _clip_finite(values: ndarray, low: ndarray, high: ndarray) -> ndarray:
    return np.where(np.isinf(values), values, values.clip(low, high))


def _size_and_range(columns: Survey) -> tuple[ndarray, ndarray]:
    with np.errstate(over="ignore"):
        return np.maximum(-columns.low, columns.high), columns.high - columns.low


def _are_constant(columns: Survey, dtype: Any) -> ndarray:
    """But for rounding: their own, or that of larger columns, as PCA leaves in its last ones."""
    (size, span), rounding = _size_and_range(columns), float(np.finfo(dtype).eps)
    return span <= np.maximum(4 * rounding * size, min(100 * rounding * size.max(), 1e-3))


def is_moderate(columns: Survey, dtype: Any) -> bool:
    """Whether no column is large or faint, so that the input can be left alone."""
    (size, span), varies = _size_and_range(columns), ~_are_constant(columns, dtype)
    with np.errstate(over="ignore"):
        if not (columns.variance + columns.mean**2 <= _LARGE**2).all():
            return False
    if not varies.any():
        return not 0 < size.max() < _SMALL
    # An image's edge or a rare word is faint by nature, and nearly always rests at one end of its
    # range. Its activity is near 0, where that of other columns is 1.
    from_end = np.minimum(columns.mean - columns.low, columns.high - columns.mean)[varies]
    span = span[varies]
    activity = np.minimum(10 * (from_end / span - 3 / columns.rows), 1)
    return bool(span.max() >= _SMALL and (span >= _FAINT * min(span.mean(), 1) * activity).all())


def is_standardised(targets: Survey) -> bool:
    return bool(((abs(targets.mean) <= 0.5) & (abs(targets.variance - 1.1) <= 0.5)).all())


def for_inputs(columns: Summary, dtype: Any) -> Scaling:
    """All columns or none, since rescaling only some puts the rest at a disadvantage."""
    if is_moderate(columns.survey, dtype):
        return Scaling.none(len(columns.centre))
    constant = _are_constant(columns.survey, dtype)
    scale = np.where(constant, np.maximum(abs(columns.centre), 1), columns.spread)
    return _with_limits(columns.centre, scale, columns, dtype)


def for_targets(targets: Summary, link: str) -> Scaling:
    survey, centre = targets.survey, targets.centre
    if link == "exp":  # Counts cannot be shifted, so they are only divided by their mean.
        mean = np.minimum(survey.mean, centre + targets.reach)
        moderate = (mean >= 0.2) & (mean <= 5) | (mean == 0)
        return _with_limits(np.zeros_like(centre), np.where(moderate, 1, mean), targets, float)
    if is_standardised(survey):
        return Scaling.none(len(centre))
    # The loss is a mean over all rows, so here the values at the centre count too.
    scale = targets.spread * np.sqrt(np.minimum(targets.off_centre / survey.rows, 1))
    # A constant is predicted as it is, by a scale so small that the network adds next to nothing.
    least = np.maximum(np.finfo(float).eps * abs(centre), 1e-30 * (scale == 0))
    return _with_limits(centre, np.maximum(scale, least), targets, float)


def unless_moderate(targets: Scaling) -> Scaling:
    """No offset and no scale, for targets that are not far from standardised already."""
    moderate = (abs(targets.offset) <= 1) & (targets.scale >= 1) & (targets.scale <= _LARGE_TARGET)
    none = Scaling.none(len(moderate))
    return targets._replace(offset=none.offset, scale=none.scale) if moderate.all() else targets


def _with_limits(offset: ndarray, scale: ndarray, columns: Summary, dtype: Any) -> Scaling:
    tiny = float(np.finfo(dtype).tiny)
    scaling = Scaling(offset.astype(dtype).astype(float), scale.clip(2 * tiny, 0.5 / tiny))
    centre, reach = columns.centre, columns.reach
    with np.errstate(over="ignore"):
        wild_below = columns.survey.low < centre - WILD * reach
        wild_above = columns.survey.high > centre + WILD * reach
        if not (wild_below.any() or wild_above.any()):
            return scaling
        return scaling._replace(
            low=np.where(wild_below, centre - PULLED_IN * reach, -np.inf),
            high=np.where(wild_above, centre + PULLED_IN * reach, np.inf),
        )
