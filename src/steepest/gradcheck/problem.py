"""The user's function, seen as a function of one flat vector."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy import ndarray

from ..textbook.functions import as_floats, one_number


class MisshapenGradient(Exception):
    """The gradient does not have the structure or the shapes of x."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide warnings and errors at points that we chose, which may lie outside f's domain."""
    outside = suppress(ValueError, ArithmeticError, AssertionError)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), outside:
        yield


def _container_of(x: Any) -> Any:
    """dict, list or tuple; or None for one array, or a list of arrays that share a shape."""
    if isinstance(x, Mapping):
        return dict
    if isinstance(x, list | tuple) and len({getattr(each, "shape", ()) for each in x}) > 1:
        return list if isinstance(x, list) else tuple
    return None


class Problem:
    """f and its gradient. ``spans`` gives each named array's slice of the flat vector ``x``."""

    def __init__(self, f: Callable[[Any], Any], grad: Any, x: Any) -> None:
        self._f, self._grad, self._container = f, grad, _container_of(x)
        self.has_gradient_function = callable(grad)
        try:
            self.arrays = {name: as_floats(array) for name, array in self._named(x).items()}
        except (ValueError, TypeError) as error:
            raise TypeError(
                "x must be a real number, an array, or a list or dict of them."
            ) from error
        self.x = self._flat(list(self.arrays.values()))
        if not len(self.x) or not np.isfinite(self.x).all():
            raise ValueError("x must hold at least one number, and no NaN or infinity.")
        self.spacing = self._flat([np.spacing(abs(a)) for a in self.arrays.values()])
        ends = np.cumsum([array.size for array in self.arrays.values()]).tolist()
        self.spans = dict(zip(self.arrays, map(slice, [0, *ends], ends), strict=False))
        self.calls, self.gradient_rounding = 1, 0.0
        returned = f(self._unflat(self.x))
        self.value = one_number(returned)
        self.rounding = _rounding(returned) * abs(self.value)

    def _named(self, given: Any) -> Mapping[Any, Any]:
        """The arrays in x or its gradient, by name. Empty if the container is not x's kind."""
        if self._container is None:
            return {"x": given}
        if self._container is dict:
            return given if isinstance(given, Mapping) else {}
        listed = given if isinstance(given, list | tuple) else ()
        return {f"x[{place}]": array for place, array in enumerate(listed)}

    @staticmethod
    def _flat(arrays: list[Any]) -> ndarray:
        return np.concatenate([np.zeros(0), *map(np.ravel, arrays)])

    def _unflat(self, flat: ndarray) -> Any:
        """Fresh arrays each time, so that a function that writes to them harms nothing."""
        point = {
            name: flat[self.spans[name]].astype(array.dtype).reshape(array.shape)
            for name, array in self.arrays.items()
        }
        if self._container is None:
            return point["x"]
        return point if self._container is dict else self._container(point.values())

    def at(self, flat: ndarray) -> float:
        """f, or NaN outside its domain."""
        self.calls += 1
        with _quietly():
            return one_number(self._f(self._unflat(flat)))
        return np.nan

    def gradient_near(self, flat: ndarray) -> ndarray:
        """The gradient, or NaN outside its domain."""
        with _quietly():
            return self.gradient_at(flat)
        return np.full(len(flat), np.nan)

    def gradient_at(self, flat: ndarray) -> ndarray:
        given = self._grad(self._unflat(flat)) if self.has_gradient_function else self._grad
        given = self._named(given)
        if set(given) != set(self.arrays):
            raise MisshapenGradient(
                f"The gradient must be a {self._container.__name__} that holds {list(self.arrays)}."
            )
        parts = [np.asarray(given[name]) for name in self.arrays]
        self.gradient_rounding = max(map(_rounding, parts))
        parts = [part.astype(float) for part in parts]
        for part, (name, array) in zip(parts, self.arrays.items(), strict=True):
            if part.shape != array.shape and not part.size == array.size == 1:
                hint = " Likely slip: a transpose." if part.shape == array.shape[::-1] else ""
                raise MisshapenGradient(
                    f"{name} has shape {array.shape}, but its gradient has {part.shape}.{hint}"
                )
        return self._flat(parts)


def precision(values: ndarray) -> float:
    """Machine epsilon: float32's if it could hold all the values exactly, or else float64's."""
    with np.errstate(over="ignore"):
        return float(
            np.finfo(np.float32 if (values == values.astype(np.float32)).all() else float).eps
        )


def _rounding(value: Any) -> float:
    dtype = np.asarray(value).dtype
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps) / 2
