"""Gradient descent on any function: x ← x − η·∇f(x)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .derivatives import ignores_argument, numerical_gradient
from .functions import as_floats, one_number

_EXPLODED = 1e12


@dataclass(frozen=True, repr=False)
class Descent:
    f: Callable[[np.ndarray], float]
    path: np.ndarray  # The start, then the point after each step.
    values: np.ndarray  # f along the path.
    learning_rate: float

    @property
    def x(self) -> np.ndarray:
        return self.path[-1]

    @property
    def diverged(self) -> bool:
        """Whether it ended higher than it began, by more than rounding."""
        return not self.values[-1] <= self.values[0] + 1e-6 * abs(self.values[0]) + 1e-18

    def __repr__(self) -> str:
        steps, (first, last) = len(self.path) - 1, self.values[[0, -1]]
        if self.diverged:
            return (
                f"Diverged: f went from {first:.4g} to {last:.4g} in {steps} steps. "
                f"Try a learning rate below {self.learning_rate:g}."
            )
        return f"f went from {first:.4g} to {last:.4g} in {steps} steps, ending at x = {self.x}."

    def plot(self, ax: Any = None) -> Any:
        """Draw the path over f's contours, or over its curve for one variable. Returns the axes."""
        from .pictures import draw_descent

        return draw_descent(self, ax)


def gradient_descent(
    f: Callable[[np.ndarray], float],
    x0: ArrayLike,
    learning_rate: float = 0.1,
    steps: int = 100,
    gradient: Callable[[np.ndarray], ArrayLike] | None = None,
) -> Descent:
    """Walk downhill from a copy of ``x0``, along ``gradient`` or else the numerical one.

    >>> gradient_descent(lambda x: np.sum(x**2), [3, 4], steps=1).x.round(6)
    array([2.4, 3.2])
    """
    if not learning_rate > 0:
        raise ValueError(f"learning_rate must be positive; got {learning_rate}.")
    x = as_floats(x0).copy()
    path, values = [x], [one_number(f(x))]
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(steps):
            slope = np.asarray(gradient(x) if gradient else numerical_gradient(f, x))
            if slope.shape != x.shape:
                raise ValueError(f"The gradient has shape {slope.shape}, but x has {x.shape}.")
            x = np.asarray(x - learning_rate * slope)
            path.append(x)
            values.append(one_number(f(x)))
            if not values[-1] < _EXPLODED * (abs(values[0]) + 1):
                break
    if steps and len(set(values)) == 1 and ignores_argument(f):
        raise TypeError("f ignores its argument, but descent moves a copy of x0. Have f read it.")
    descent = Descent(f, np.array(path), np.array(values), learning_rate)
    if descent.diverged:
        warnings.warn(repr(descent), RuntimeWarning, stacklevel=2)
    return descent
