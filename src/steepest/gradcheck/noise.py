"""Measure how noisy f is. Its type says little: a float64 may come from float32, or a solver."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .problem import Problem

_POINTS, _DEGREE = 8, 3
# Each line is _GROWTH times as long as the last. A plateau is a run of lines with like residuals.
_GROWTH, _PLATEAU_LINES, _PLATEAU_RATIO = 4, 4, 10


class Noise(NamedTuple):
    """Standard deviations of f. They differ if a coarsely rounded term looks flat up close."""

    coarse: float
    fine: float
    constant: bool  # f never changed at all.


class _Line(NamedTuple):
    """Values of f at some places along a line, which run from 0 to 1."""

    length: float
    places: ndarray
    values: ndarray

    def residual(self, degree: int = _DEGREE) -> float:
        """The standard deviation of the values about the polynomial that fits them best."""
        spread = np.ptp(self.values)  # Divided out, so that squares neither overflow nor vanish.
        if not 0 < spread < np.inf:
            return 0.0
        values = (self.values - self.values[0]) / spread
        errors = values - np.polynomial.Polynomial.fit(self.places, values, degree)(self.places)
        return float(spread * np.sqrt(errors @ errors / (_POINTS - degree - 1)))

    @property
    def is_rough(self) -> bool:
        """A higher degree fits a smooth curve far better, but does nothing for noise."""
        return self.residual(_DEGREE + 2) > self.residual() / 10


def measure_noise(problem: Problem, rng: np.random.Generator) -> Noise:
    """Fit a cubic to f along ever longer lines. Noise is a residual that does not grow with them.

    The lines lie to one side of x, so that a kink at x is not taken for noise.
    """
    size = abs(problem.x)
    typical = min(1.0, float(np.median(size[size > 0]))) if size.any() else 1.0
    scales = np.where(size > 0, size, typical)
    direction = scales * rng.uniform(0.5, 1, len(size))
    direction *= np.where(size > 0, rng.choice([-1, 1], len(size)), 1)

    def sample(start: float, length: float) -> _Line:
        places = (np.arange(_POINTS) + rng.uniform(0, 0.8, _POINTS)) / _POINTS
        values = [problem.at(problem.x + (start + length * t) * direction) for t in places]
        return _Line(length, places, np.array(values))

    lines, variation = [], 0.0
    length = max(1e-13, 16 * float((problem.spacing / scales).min()))
    while length < 0.3 / max(typical, 1e-12):
        line = sample(length, length)
        length *= _GROWTH
        if not np.isfinite(line.values).all():
            break
        variation = max(variation, abs(line.values - problem.value).max())
        # Repeated values mean that f's rounding hid the movement, and with it the noise.
        if len(set(line.values)) > _POINTS // 2:
            lines.append(line)

    floor = max(problem.rounding, 1e-300)
    if not lines:
        return Noise(max(floor, variation), floor, constant=not variation and length > 0.3)
    residuals, rough = [line.residual() for line in lines], [line.is_rough for line in lines]
    fine = coarse = max(floor, float(np.median(residuals[:3])))
    for first in range(len(lines) - _PLATEAU_LINES + 1):
        run = slice(first, first + _PLATEAU_LINES)
        level = float(np.median(residuals[run]))
        flat = max(residuals[run]) < min(_PLATEAU_RATIO * min(residuals[run]), variation / 100)
        if flat and sum(rough[run]) >= _PLATEAU_LINES - 1 and level > coarse:
            # In a deep network, strong kinks nearby and weak ones far off make a plateau too.
            # Only noise shows as well on a short line that lies far off.
            far, short = lines[run][-1].length, lines[first].length
            again = [sample(far * rng.uniform(1, 2), short).residual() for _ in range(3)]
            coarse = level if np.median(again) > level / _PLATEAU_RATIO else coarse
    return Noise(coarse, fine, constant=False)
