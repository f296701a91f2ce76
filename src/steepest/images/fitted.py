"""A fitted image model: a network, and the shape and units of the images that it takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast, final

import numpy as np
from numpy import ndarray

from ..mlp.fitted import FittedMLP
from ..training.state import State
from ..training.targets import Classes
from . import source
from .pixels import WHITE, Shape, as_numbers, shape_text
from .warps import Warps

_PIXELS_AT_ONCE = 1 << 22
# Pixels that are this many times brighter or darker than training's are in other units.
_OTHER_UNITS = 16


@final
@dataclass(eq=False, repr=False)
class FittedImages:
    """Its methods take a stack of images, their flat rows, or one image."""

    mlp: FittedMLP
    shape: Shape
    # Whether it was trained on integers, or on floats from 0 to 1. If so the network takes 0 to 1,
    # and whole numbers are divided by 255. If not, all numbers are taken as they are.
    reads_bytes: bool
    brightest: float  # The largest magnitude in training, in the network's units.
    warps: Warps = field(default_factory=Warps)

    @property
    def targets(self) -> Classes:
        return cast(Classes, self.mlp.targets)

    @property
    def state(self) -> State:
        return self.mlp.state

    def predict(self, images: Any, n_jobs: int | None = None) -> ndarray:
        """A probability for each class."""
        return self.apply(lambda rows: self.mlp.predict(rows, n_jobs), images)

    def input_gradient(
        self, images: Any, output: int | None = None, n_jobs: int | None = None
    ) -> ndarray:
        """Each image's gradient of one column of ``predict``, in the images' shape and units."""
        slopes = self.apply(lambda rows: self.mlp.input_gradient(rows, output, n_jobs), images)
        return slopes.reshape(np.shape(images)) / self._unit(self._flat(images))

    def warped(self, images: Any, rng: np.random.Generator) -> ndarray:
        """Each image as training might have seen it, in the shape and units that it came in."""
        stack = self._flat(images).reshape(-1, *self.shape)
        return source.warped(stack, self.warps, rng).reshape(np.shape(images))

    def apply(self, function: Callable[[ndarray], ndarray], images: Any) -> ndarray:
        """``function`` of the network's input, some rows at a time, so that bytes stay bytes."""
        flat = self._flat(images)
        unit, size = self._unit(flat), _PIXELS_AT_ONCE // flat.shape[1] + 1
        parts = (flat[start : start + size] for start in range(0, len(flat), size))
        return np.concatenate([function(_divided(part, unit)) for part in parts])

    def rows(self, images: Any) -> ndarray:
        """The network's input."""
        flat = self._flat(images)
        return _divided(flat, self._unit(flat))

    def _flat(self, images: Any) -> ndarray:
        array, entries = as_numbers(images), math.prod(self.shape)
        mine = _squeezed(self.shape)
        if _squeezed(array.shape[1:]) in (mine, (entries,)) or _squeezed(array.shape) == mine:
            return array.reshape(-1, entries)
        raise ValueError(
            f"The model takes images of {shape_text(self.shape)}, or rows of {entries:,} pixels, "
            f"but got an array of shape {array.shape}."
        )

    def _unit(self, flat: ndarray) -> int:
        """What to divide these pixels by."""
        if flat.dtype.kind != "f":
            return WHITE if self.reads_bytes and flat.dtype.kind != "b" else 1
        top = float(flat.max())
        if not math.isfinite(top):
            return 1  # The network refuses these.
        if self.reads_bytes and top > min(1, 2 * self.brightest) and _are_whole(flat):
            return WHITE
        if self.reads_bytes and top > _OTHER_UNITS * max(1, self.brightest):
            raise ValueError(
                f"These pixels reach {top:.4g}, but the model takes floats from 0 to 1, or whole "
                f"numbers from 0 to {WHITE}. Divide them by {WHITE}."
            )
        takes_more = not self.reads_bytes and self.brightest > _OTHER_UNITS
        if takes_more and 0.5 < top <= 1 and not _are_whole(flat):
            raise ValueError(
                "These pixels reach only 1, but the model was trained on floats that reach "
                f"{self.brightest:.4g}. Give them in those units."
            )
        return 1


def _are_whole(flat: ndarray) -> bool:
    return all((row == row.round()).all() for row in flat)


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _divided(flat: ndarray, unit: int) -> ndarray:
    if unit == 1 and flat.dtype.kind == "f":
        return flat
    return np.divide(flat, unit, dtype=np.float32)
