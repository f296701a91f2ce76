"""Measure how noisy f is. Its type says little: a float64 may come from float32, or a solver."""

from typing import NamedTuple

import numpy as np

from .problem import Problem

_POINTS, _DEGREE = 8, 3
_GROWTH, _PLATEAU_LEVELS, _PLATEAU_RATIO = 4, 4, 10


class Noise(NamedTuple):
    """Standard deviations. They differ if f is smooth up close but rough from farther off."""

    coarse: float
    fine: float
    constant: bool  # f never changed at all.


def _misfit(places: np.ndarray, values: np.ndarray, degree: int) -> float:
    spread = np.ptp(values)  # Divided out, so that squares neither overflow nor vanish.
    values = (values - values[0]) / spread
    misfit = values - np.polynomial.Polynomial.fit(places, values, degree)(places)
    return float(spread * np.sqrt(misfit @ misfit / (_POINTS - degree - 1)))


def measure_noise(problem: Problem, rng: np.random.Generator) -> Noise:
    """Fit a cubic to f along ever longer lines. Noise is a misfit that does not grow with them.

    The lines lie to one side of x, so that a kink at x is not taken for noise.
    """
    size = abs(problem.x)
    typical = min(1.0, float(np.median(size[size > 0]))) if size.any() else 1.0
    scales = np.where(size > 0, size, typical)
    direction = scales * rng.uniform(0.5, 1, len(size))
    direction *= np.where(size > 0, rng.choice([-1, 1], len(size)), 1)
    misfits, rough, variation = [], [], 0.0
    length = max(1e-13, 16 * float((problem.spacing / scales).min()))
    while length < 0.3 / max(typical, 1e-12):
        places = (np.arange(_POINTS) + rng.uniform(0, 0.8, _POINTS)) / _POINTS
        values = np.array([problem.at(problem.x + length * (1 + t) * direction) for t in places])
        length *= _GROWTH
        if not np.isfinite(values).all():
            break
        variation = max(variation, abs(values - problem.value).max())
        # Repeated values mean that f's rounding hid the movement, and with it the noise.
        if len(set(values)) > _POINTS // 2:
            misfits.append(_misfit(places, values, _DEGREE))
            # A higher degree fits a curve far better, but does nothing for noise.
            rough.append(_misfit(places, values, _DEGREE + 2) > misfits[-1] / 10)

    floor = max(problem.rounding, 1e-300)
    if not misfits:
        return Noise(max(floor, variation), floor, constant=not variation and length > 0.3)
    fine = coarse = max(floor, float(np.median(misfits[:3])))
    for start in range(len(misfits) - _PLATEAU_LEVELS + 1):
        levels = slice(start, start + _PLATEAU_LEVELS)
        window, mostly_rough = misfits[levels], sum(rough[levels]) >= _PLATEAU_LEVELS - 1
        if mostly_rough and max(window) < min(_PLATEAU_RATIO * min(window), variation / 100):
            coarse = max(coarse, float(np.median(window)))
    return Noise(coarse, fine, constant=False)
