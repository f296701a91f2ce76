"""Choose scales so that the units of a column or a target never decide whether training works.

Input is left alone if no column is large or faint, as with standardised and 0–1 columns. Otherwise
outliers are clipped, and then every column is standardised, except that one that is mostly zero is
not centred. A column that varies only by rounding error counts as constant.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Survey
from .outliers import Limits

_LARGE = 3  # A column is large if its root mean square is above this.
_FAINT = 0.2  # A column is faint if its range is under this share of the average range, or of 1.
_SMALL = 0.1  # All columns are faint if none has this range.


class Scaling(NamedTuple):
    """The network sees (clip(x, low, high) − offset) / scale, with an entry for each column.

    ``low`` and ``high`` are None unless training met an outlier. They are then infinite but for
    that outlier's column and side.
    """

    offset: ndarray
    scale: ndarray
    low: ndarray | None = None
    high: ndarray | None = None

    @classmethod
    def none(cls, width: int) -> "Scaling":
        return cls(np.zeros(width), np.ones(width))

    @property
    def limits(self) -> Limits | None:
        return None if self.low is None or self.high is None else Limits(self.low, self.high)

    @property
    def is_none(self) -> bool:
        return self.low is None and not self.offset.any() and bool((self.scale == 1).all())

    @property
    def fits_float32(self) -> bool:
        """Whether float32 holds raw values without blurring their differences."""
        near = abs(self.offset) <= 1e3 * self.scale
        return bool((near & (self.scale > 1e-30) & (self.scale < 1e30)).all())

    def with_limits(self, limits: Limits | None) -> "Scaling":
        return Scaling(self.offset, self.scale, *(limits or ()))

    def differs_from(self, other: "Scaling") -> bool:
        """By enough to matter to training, or to the zeros of sparse rows."""
        ratio, gap = self.scale / other.scale, abs(self.offset - other.offset)
        uncentred = (self.offset != 0) & (other.offset == 0)
        return bool(((ratio > 2) | (ratio < 0.5) | (gap > other.scale) | uncentred).any())

    def clipped(self, X: Any) -> Any:
        return X if self.low is None or self.high is None else Limits(self.low, self.high).clip(X)


def _range(columns: Survey) -> ndarray:
    with np.errstate(over="ignore"):
        return columns.high - columns.low


def _are_constant(columns: Survey, dtype: Any) -> ndarray:
    """But for rounding: their own, or that of larger columns, as PCA leaves in its last ones."""
    ranges, rounding = _range(columns), float(np.finfo(dtype).eps)
    own = 4 * rounding * np.maximum(-columns.low, columns.high)
    return ranges <= np.maximum(own, min(100 * rounding * ranges.max(), rounding**0.5))


def is_moderate(columns: Survey, dtype: Any) -> bool:
    """Whether no column is large or faint, so that the input can be left alone."""
    with np.errstate(over="ignore"):
        if not (columns.variance + columns.mean**2 <= _LARGE**2).all():
            return False
    varies = ~_are_constant(columns, dtype)
    if not varies.any():
        return not 0 < abs(columns.mean).max() < _SMALL
    # An image's edge or a rare word is faint by nature, and nearly always rests at one end of its
    # range. So the demand on a column fades as its mean comes within a tenth of its range of that
    # end, not counting what three stray values would add.
    ranges = _range(columns)[varies]
    from_end = np.minimum(columns.mean - columns.low, columns.high - columns.mean)[varies] / ranges
    demand = _FAINT * min(ranges.mean(), 1) * np.minimum(10 * (from_end - 3 / columns.rows), 1)
    return bool(ranges.max() >= _SMALL and (ranges >= demand).all())


def is_standardised(targets: Survey) -> bool:
    variance = targets.variance
    return bool(((abs(targets.mean) <= 0.5) & (variance >= 0.6) & (variance <= 1.6)).all())


def for_inputs(columns: Survey, dtype: Any) -> Scaling:
    """All columns or none, since rescaling only some puts the rest at a disadvantage."""
    if is_moderate(columns, dtype):
        return Scaling.none(len(columns.mean))
    share = columns.filled / columns.rows
    offset = np.where(share > 0.5, columns.mean, 0)
    # Zeros that stay zeros count for nothing, so a rare flag is not magnified.
    spread = _spread(columns, offset, np.where(share > 0.5, 1, share))
    scale = np.where(_are_constant(columns, dtype), np.maximum(abs(offset), 1), spread)
    return _representable(offset, scale, dtype)


def for_targets(targets: Survey, link: str) -> Scaling:
    mean = targets.mean
    if link == "exp":  # Counts cannot be shifted, so they are only divided by their mean.
        moderate = (mean >= 0.2) & (mean <= 5) | (mean == 0)
        return _representable(0 * mean, np.where(moderate, 1, mean), float)
    if is_standardised(targets):
        return Scaling.none(len(mean))
    # A constant is predicted as it is, by a scale so small that the network adds next to nothing.
    least = np.maximum(np.finfo(float).eps * abs(mean), 1e-30 * (_range(targets) == 0))
    return _representable(mean, np.maximum(_spread(targets, mean, 1), least), float)


def _spread(columns: Survey, centre: ndarray, share: Any) -> ndarray:
    """The root mean square distance from the centre, of this share of values that lie off it."""
    with np.errstate(all="ignore"):
        spread = np.sqrt((columns.variance + (columns.mean - centre) ** 2) / share)
        farthest = np.maximum(columns.high - centre, centre - columns.low)
    # The squares of extreme values overflow or vanish.
    return np.where((spread > 1e-150) & (spread < farthest), spread, farthest)


def _representable(offset: ndarray, scale: ndarray, dtype: Any) -> Scaling:
    tiny = float(np.finfo(dtype).tiny)
    return Scaling(offset.astype(dtype).astype(float), scale.clip(2 * tiny, 0.5 / tiny))
