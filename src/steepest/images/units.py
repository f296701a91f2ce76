"""The units of pixels, so that bytes and floats from 0 to 1 can stand for the same image."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import NOT_FINITE
from .pixels import WHITE

# Images that are this many times brighter or darker than those of training are in other units.
_OTHER_UNITS = 8


class Units(NamedTuple):
    """The units of the pixels that a network was trained on."""

    # True after training on integers, or on floats from 0 to 1. The network then takes 0 to 1, and
    # whole numbers are divided by 255. Otherwise all numbers are taken as they are.
    reads_bytes: bool
    brightest: float  # The largest magnitude in training, in the network's units.

    @classmethod
    def of(cls, rows: ndarray, are_integers: bool) -> tuple["Units", int]:
        """The units of these training images, and what to divide them by."""
        darkest, brightest = float(rows.min()), float(rows.max())
        if not abs(darkest) + abs(brightest) < float(np.finfo(np.float32).max):
            raise ValueError(NOT_FINITE)
        is_within_one = darkest >= 0 and brightest <= 1
        # In a mask of zeros and ones, 1 is white whatever its type.
        is_mask = is_within_one and _are_whole(rows)
        reads_bytes = (are_integers or is_within_one) and not is_mask
        divisor = WHITE if reads_bytes and are_integers else 1
        return cls(reads_bytes, max(-darkest, brightest) / divisor), divisor

    def divisor(self, rows: ndarray) -> int:
        """What to divide new images by. Those that are plainly in other units are refused."""
        peaks = rows.max(axis=1)
        top = float(peaks.max())
        if not math.isfinite(top):
            return 1  # The network refuses these.
        is_too_bright_for_floats = top > min(1, 2 * self.brightest)
        are_bytes = rows.dtype.kind in "iu" or (is_too_bright_for_floats and _are_whole(rows))
        divisor = WHITE if self.reads_bytes and are_bytes else 1
        # The median, so that one faulty pixel does not stop a whole batch.
        peak = float(np.median(peaks.astype(float)))
        if self._are_other_units(rows, peak / divisor, divisor):
            trained = f"pixels that reach {self.brightest:.5g}"
            if self.reads_bytes and self.brightest <= 1:
                trained = f"whole numbers from 0 to {WHITE}, or floats from 0 to 1"
            elif self.reads_bytes:
                trained = f"integers that reach {self.brightest * WHITE:.0f}"
            raise ValueError(
                f"These pixels reach {peak:.5g}, but the model takes {trained}. "
                "Give the images in those units."
            )
        return divisor

    def _are_other_units(self, rows: ndarray, peak: float, divisor: int) -> bool:
        if peak > _OTHER_UNITS * max(1, self.brightest):
            # Standardised floats have no bounds, so they may truly be this bright.
            return self.reads_bytes or _are_whole(rows)
        if self.brightest > _OTHER_UNITS and 0.5 < peak <= 1 and rows.min() >= 0:
            # These could be very dark images, unless they are bytes or fractions of white.
            return (rows.dtype == np.uint8 and divisor == WHITE) or not _are_whole(rows)
        return False


def _are_whole(rows: ndarray) -> bool:
    return rows.dtype.kind != "f" or all((row == row.round()).all() for row in rows)
