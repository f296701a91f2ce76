"""Derivatives by central differences: (f(x + h) − f(x − h)) / 2h."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .functions import as_floats, one_number


def _step(x: Any) -> Any:
    """A long step cuts corners, by about h². A short one drowns in rounding, by about ε/h.

    The two balance at the cube root of the type's ε. A large x needs more, or rounding would
    swallow the step.
    """
    eps = np.finfo(x.dtype).eps
    return np.maximum(np.cbrt(eps), np.sqrt(eps) * abs(x))


def numerical_diff(f: Callable[[Any], Any], x: ArrayLike, h: float | None = None) -> Any:
    """The slope of f at a number, or at each of an array of numbers.

    The step suits an f that bends on a scale of 1 or more. Else give ``h``.

    >>> round(float(numerical_diff(lambda x: x**2, 5)), 8)
    10.0
    """
    x = as_floats(x)
    step = _step(x) if h is None else h
    above, below = x + step, x - step
    # Divide by the step that rounding left, not by the one that was asked for.
    return (f(above) - f(below)) / (above - below)


def numerical_gradient(f: Callable[[Any], Any], x: ArrayLike, h: float | None = None) -> np.ndarray:
    """The slope of f along each entry of an array of any shape.

    Each entry is nudged in place and then put back, so f may ignore its argument and read the
    array itself, as in ``numerical_gradient(lambda _: net.loss(x, t), net.W)``.

    >>> numerical_gradient(lambda x: np.sum(x**2), [3, 4]).round(8)
    array([6., 8.])
    """
    point = as_floats(x)
    point = point if point.flags.writeable else point.copy()
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        original = point[index]
        step = _step(original) if h is None else h
        try:
            above = point[index] = point.dtype.type(original + step)
            f_above = one_number(f(point))
            below = point[index] = point.dtype.type(original - step)
            f_below = one_number(f(point))
        finally:
            point[index] = original
        gradient[index] = (f_above - f_below) / (float(above) - float(below))
    if not gradient.any() and not np.may_share_memory(x, point) and ignores_argument(f):
        raise TypeError(
            "f ignores its argument, and x cannot be nudged in place: it is a list, is read-only "
            "or holds integers. Make it a float array first, with np.array(x, dtype=float)."
        )
    return gradient


def ignores_argument(f: Callable[[Any], Any]) -> bool:
    try:
        f(None)
    except Exception:
        return False
    return True
