"""Measure f's slope along one direction, with an error bar, by trying many step lengths."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .problem import Problem

# From f at ±h/4, ±h/2 and ±h. The odd part of f is s·t + O(t³), and its even part is
# k·|t| + O(t²), where k is half the jump in slope at a kink. These weights cancel two further
# terms of each series (Richardson extrapolation).
_PLACES = np.array([0.25, 0.5, 1])
_SLOPE_WEIGHTS = np.linalg.inv(_PLACES[:, None] ** [1, 3, 5])[0]
_KINK_WEIGHTS = np.linalg.inv(_PLACES[:, None] ** [1, 2, 4])[0]
_NOISE_BAR = 8 * float(np.linalg.norm(_SLOPE_WEIGHTS))
# The search ends at this relative error, or once the error has grown this far past its least.
_RELATIVE_TOLERANCE, _MOST_ERROR_GROWTH = 1e-8, 30
# A slope that is off by less than this many error bars raises no alarm.
MARGIN = 2


class Slope(NamedTuple):
    value: float
    error: float
    kink: float  # Any slope within this much of the value is a valid one.
    step: float
    secant: float  # The steepest secant seen, which gives a scale where the slope is zero.
    bends_up: bool = False

    @property
    def width(self) -> float:
        return self.error + self.kink

    @property
    def on_kink(self) -> bool:
        return self.kink > 5 * self.error


class Trial(NamedTuple):
    """The claimed and the measured slope along one direction, which moves only some entries."""

    entries: ndarray
    direction: ndarray
    claimed: float
    slope: Slope
    undecided: bool = False  # The slopes disagree, but kinks may be the cause.
    is_tie: bool = False

    @property
    def gap(self) -> float:
        return abs(self.claimed - self.slope.value)

    @property
    def fails(self) -> bool:
        return self.gap > self.slope.kink + MARGIN * self.slope.error and not self.undecided

    @property
    def resolution(self) -> float:
        """The smallest error in one entry that would surely have shown."""
        hidden = 0.0 if self.slope.on_kink else self.slope.kink
        return ((MARGIN + 1) * self.slope.error + hidden) / abs(self.direction).min()


def measure_slope(
    problem: Problem, entries: ndarray, direction: ndarray, noise: float, expected: float
) -> Slope:
    """Double the step from one that noise ruins to one that curvature ruins, and keep the best.

    Going upward matters. A step far too long for f gives a slope that looks steady but is false.
    It is never reached, because the search ends at the first step that contradicts shorter ones.
    """
    size = abs(problem.x[entries])
    start = min(1e3 * noise / abs(expected) if expected else 1.0, 1e-10 * min(size.min() or 1, 1))
    start = max(start, 4 * problem.spacing[entries].max(), 1e-280)
    step, longest = 2.0 ** math.floor(math.log2(start)), 4 * max(size.max(), 1)

    def rise(length: float) -> float:
        point = problem.x.copy()
        point[entries] += length * direction
        return problem.at(point) - problem.value

    best = Slope(math.nan, math.inf, 0.0, step, 0.0)
    rises: list[tuple[float, float]] = []
    previous, secant, edge = None, 0.0, 0
    while step <= longest:
        up, down = rise(step), rise(-step)
        if not rises:  # On the edge of f's domain, mirror the side that lies inside it.
            edge = math.isfinite(up) - math.isfinite(down)
        up, down = (up, -up) if edge > 0 else (-down, down) if edge < 0 else (up, down)
        if not math.isfinite(up + down):
            break
        rises.append((up, down))
        if len(rises) >= len(_PLACES):
            ups, downs = np.array(rises[-len(_PLACES) :]).T
            value = _SLOPE_WEIGHTS @ (ups - downs) / (2 * step)
            kink = abs(_KINK_WEIGHTS @ (ups + downs)) / (2 * step)
            if previous:
                rounding = noise + 2e-16 * max(abs(up), abs(down))
                drift = abs(value - previous[0]) + abs(kink - previous[1])
                error = _NOISE_BAR * rounding / step + 3 * drift + _RELATIVE_TOLERANCE * abs(value)
                found = Slope(value, error, kink, step, 0.0, up + down > 0)
                if abs(found.value - best.value) > found.width + best.width:
                    break
                allowance = 10 * noise * max(1, step)  # Rounding inside f grows with the entries.
                secant = max(secant, (abs(up) + abs(down) - allowance) / (2 * step))
                if found.width < best.width:
                    best = found
                precise = best.error < 2 * _RELATIVE_TOLERANCE * abs(best.value)
                if precise or error > _MOST_ERROR_GROWTH * best.error:
                    break
            previous = value, kink
        step *= 2
    return best._replace(secant=secant)
