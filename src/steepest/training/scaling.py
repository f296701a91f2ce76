"""Choose scales so that the units of a column or a target never decide whether training works."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Survey

# With no more rows than this, a column's spread says little about its units.
_FEW_ROWS = 10
# Images and word counts have at least this many columns.
_WIDE = 40


class Scaling(NamedTuple):
    """The network sees (x − offset) / scale."""

    offset: ndarray
    scale: ndarray

    @classmethod
    def none(cls, width: int) -> "Scaling":
        return cls(np.zeros(width), np.ones(width))

    @property
    def is_none(self) -> bool:
        return not self.offset.any() and bool((self.scale == 1).all())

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


def _size(columns: Survey) -> ndarray:
    return np.maximum(-columns.low, columns.high)


def _range(columns: Survey) -> ndarray:
    with np.errstate(over="ignore"):
        return columns.high - columns.low


def _are_blips(columns: Survey) -> ndarray:
    """Columns that nearly always rest at one end of their range: an image's edge, a rare word."""
    nearest_end = np.minimum(columns.mean - columns.low, columns.high - columns.mean)
    return nearest_end <= max(0.06, min(0.2, 3 / columns.rows)) * _range(columns)


def _is_well_scaled(columns: Survey) -> bool:
    """Whether each column is standardised or fills much of −1 to 1, and so can be left alone."""
    size, reach = _size(columns), _range(columns)
    wide = len(size) >= _WIDE and reach.max() >= 0.1
    if columns.rows <= _FEW_ROWS and 0.1 <= size.max() <= 4:
        return wide or bool((size[size > 0] >= 0.01).all())
    standard = (abs(columns.mean) <= 1.5) & (columns.variance >= 0.03) & (columns.variance <= 9)
    # Shares of a whole, and rows of unit length, are all smaller the more columns there are.
    bounded = (size <= 1 + 1e-6) & (reach >= 0.2 * (min(1, reach.max()) if wide else 1))
    faint_by_nature = wide & _are_blips(columns) & (reach >= 1e-4) & (size <= 4)
    return bool((standard | bounded | faint_by_nature | (reach == 0) & (size <= 4)).all())


def _are_word_weights(columns: Survey) -> bool:
    """Tf-idf: many columns that start at zero, in rows of unit length. It dims words on purpose."""
    if len(columns.low) < _WIDE or columns.low.min() < 0 or columns.high.max() > 1 + 1e-6:
        return False
    mean_square_length = (columns.variance + columns.mean**2).sum()  # Some rows may be empty.
    return bool(np.mean(columns.low == 0) >= 0.9 and 0.8 <= mean_square_length <= 1.001)


def _are_pixels(columns: Survey) -> bool:
    """Many columns that start at zero and share a top value."""
    top = columns.high.max()
    return (
        len(columns.high) >= _WIDE
        and columns.low.min() == 0
        and np.mean(columns.low == 0) >= 0.5
        and np.mean(columns.high >= 0.9 * top) >= 0.5
        and 1 < top <= 255
        and bool(((columns.high >= top / 10) | _are_blips(columns)).all())
    )


def standardised(columns: Survey, dtype: np.dtype) -> Scaling:
    half_range = columns.high / 2 - columns.low / 2
    spread = np.sqrt(columns.variance)
    # The squares of extreme values overflow or vanish. Their range does not.
    usable = np.isfinite(spread) & (spread > 1e-150)
    offset = np.where(usable, columns.mean, columns.low + half_range)
    scale = np.where(usable, spread, half_range)
    # A spread within the rounding of the values is no spread at all.
    constant = half_range <= 2 * np.finfo(dtype).eps * _size(columns)
    return _representable(offset, np.where(constant, _size(columns), scale), dtype)


def _representable(offset: ndarray, scale: ndarray, dtype: np.dtype) -> Scaling:
    tiny = float(np.finfo(dtype).tiny)
    scale = np.where(scale > 0, np.clip(scale, 2 * tiny, 0.5 / tiny), 1)
    return Scaling(offset.astype(dtype).astype(float), scale)


def for_inputs(columns: Survey, dtype: np.dtype, sparse: bool) -> Scaling:
    """All columns or none: rescaling only some leaves the rest at a disadvantage."""
    width = len(columns.mean)
    if _is_well_scaled(columns) or _are_word_weights(columns):
        return Scaling.none(width)
    if _are_pixels(columns):
        return _representable(np.zeros(width), np.full(width, columns.high.max()), dtype)
    standard = standardised(columns, dtype)
    share = columns.filled / columns.rows
    if not (sparse or (width >= _WIDE and share.mean() <= 0.25)):
        return standard
    # Keep the zeros, and bring the other entries near 1 whatever their outliers.
    with np.errstate(all="ignore"):
        typical = np.sqrt((columns.variance + columns.mean**2) / share)
    scale = np.where(typical > 0, np.minimum(2 * typical, _size(columns)), _size(columns))
    full = share >= 0.9  # Centring these fills in little.
    return _representable(standard.offset * full, np.where(full, standard.scale, scale), dtype)


def for_targets(columns: Survey, link: str) -> Scaling:
    width, float64 = len(columns.mean), np.dtype(float)
    if link == "exp":  # Counts cannot be shifted.
        moderate = (columns.mean >= 0.2) & (columns.mean <= 5)
        return _representable(np.zeros(width), np.where(moderate, 1, columns.mean), float64)
    if ((abs(columns.mean) <= 0.5) & (abs(columns.variance - 1.1) <= 0.5)).all():
        return Scaling.none(width)
    return standardised(columns, float64)
