"""The user's function, seen as a function of one flat vector."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy import ndarray

from ..textbook.functions import as_floats, one_number


class MisshapenGradient(Exception):
    """The gradient cannot even be laid beside x."""


@contextmanager
def _quietly() -> Iterator[None]:
    """A probe may leave the function's domain, and that is no concern of the user's."""
    outside = suppress(ValueError, ArithmeticError, AssertionError)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), outside:
        yield


class Problem:
    def __init__(self, f: Callable[[Any], Any], grad: Any, x: Any) -> None:
        self._f, self._grad, self._named = f, grad, isinstance(x, Mapping)
        try:
            self.arrays = {k: as_floats(a) for k, a in (x if self._named else {"x": x}).items()}
        except (ValueError, TypeError) as error:
            raise TypeError("x must be a real number, an array, or a flat dict of them.") from error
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

    @staticmethod
    def _flat(arrays: list[Any]) -> ndarray:
        return np.concatenate([np.zeros(0), *map(np.ravel, arrays)])

    def _unflat(self, flat: ndarray) -> Any:
        """Fresh arrays each time, so that a function that writes to them harms nothing."""
        point = {
            name: flat[self.spans[name]].astype(array.dtype).reshape(array.shape)
            for name, array in self.arrays.items()
        }
        return point if self._named else point["x"]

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
        given = self._grad(self._unflat(flat)) if callable(self._grad) else self._grad
        if self._named and (not isinstance(given, Mapping) or set(given) != set(self.arrays)):
            raise MisshapenGradient(
                f"The gradient must be a dict with the keys {list(self.arrays)}."
            )
        parts = [np.asarray(given[name] if self._named else given) for name in self.arrays]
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
    """The rounding that numbers show, whatever their type says."""
    with np.errstate(over="ignore"):
        return float(
            np.finfo(np.float32 if (values == values.astype(np.float32)).all() else float).eps
        )


def _rounding(value: Any) -> float:
    dtype = np.asarray(value).dtype
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps) / 2
