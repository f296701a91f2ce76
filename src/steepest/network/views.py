"""Write into a network's arrays in place, so that its flat vector stays the one truth."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike


class Views(list[ndarray]):
    """Views of the flat vector. Assigning to an item writes through."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            Views(self[index]).assign(value)
        else:
            write(self[index], value)

    def assign(self, values: Iterable[ArrayLike]) -> None:
        values = list(values)
        if len(values) != len(self):
            raise ValueError(f"Expected {len(self)} arrays, one for each layer; got {len(values)}.")
        for view, value in zip(self, values, strict=True):
            write(view, value)


def write(view: ndarray, value: ArrayLike) -> None:
    if np.shape(value) not in ((), view.shape):
        raise ValueError(f"Expected an array of shape {view.shape}; got {np.shape(value)}.")
    view[...] = value
