"""A fitted image model: a network, and the shape and units of the images that it takes."""

import math
import warnings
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
from .units import Units
from .warps import Warps

_PIXELS_AT_ONCE = 1 << 22
# Images look like negatives if inverting them divides their squared distance from the mean training
# image by this much.
_NEGATIVE_RATIO = 4
_SAMPLE_IMAGES = 100


@final
@dataclass(eq=False, repr=False)
class FittedImages:
    """Its methods take a stack of images, their flat rows, or one image."""

    mlp: FittedMLP
    shape: Shape
    units: Units
    warps: Warps = field(default_factory=Warps)

    @property
    def targets(self) -> Classes:
        return cast(Classes, self.mlp.targets)

    @property
    def state(self) -> State:
        return self.mlp.state

    def predict(self, images: Any, n_jobs: int | None = None) -> ndarray:
        """A probability for each class."""
        flat = self._flat(images)
        probabilities = self.apply(lambda rows: self.mlp.predict(rows, n_jobs), flat)
        if self.units.reads_bytes and self._look_like_negatives(flat):
            warnings.warn(
                "These images look like negatives of the training images, as dark ink on white "
                "paper is of MNIST's. If so, invert them, or the answers will be wrong.",
                stacklevel=2,
            )
        return probabilities

    def input_gradient(
        self, images: Any, output: int | None = None, n_jobs: int | None = None
    ) -> ndarray:
        """Each image's gradient of one column of ``predict``, in the images' shape and units."""
        slopes = self.apply(lambda rows: self.mlp.input_gradient(rows, output, n_jobs), images)
        return slopes.reshape(np.shape(images)) / self.units.divisor(self._flat(images))

    def warped(self, images: Any, rng: np.random.Generator) -> ndarray:
        """Each image as training might have seen it, in the shape and units that it came in."""
        stack = self._flat(images).reshape(-1, *self.shape)
        return source.warped(stack, self.warps, rng).reshape(np.shape(images))

    def apply(self, function: Callable[[ndarray], ndarray], images: Any) -> ndarray:
        """``function`` of the network's input. It goes in parts, to make no float copy of a set."""
        flat = self._flat(images)
        divisor, size = self.units.divisor(flat), _PIXELS_AT_ONCE // flat.shape[1] + 1
        parts = (flat[start : start + size] for start in range(0, len(flat), size))
        return np.concatenate([function(_divided(part, divisor)) for part in parts])

    def rows(self, images: Any) -> ndarray:
        """The network's input."""
        flat = self._flat(images)
        return _divided(flat, self.units.divisor(flat))

    def _look_like_negatives(self, flat: ndarray) -> bool:
        sample = flat[:: len(flat) // _SAMPLE_IMAGES + 1]
        rows = sample / (WHITE if sample.max() > 1 else 1)
        plain, inverted = (
            np.square(each - self.mlp.inputs.offset).sum() for each in (rows, 1 - rows)
        )
        return bool(plain > _NEGATIVE_RATIO * inverted)

    def _flat(self, images: Any) -> ndarray:
        array, entries = as_numbers(images), math.prod(self.shape)
        image = _squeezed(self.shape)
        if _squeezed(array.shape[1:]) in (image, (entries,)) or _squeezed(array.shape) == image:
            return array.reshape(-1, entries)
        raise ValueError(
            f"The model takes images of {shape_text(self.shape)}, or rows of {entries:,} pixels, "
            f"but got an array of shape {array.shape}. Only files and Pillow images are resized."
        )


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _divided(flat: ndarray, divisor: int) -> ndarray:
    if divisor == 1 and flat.dtype.kind == "f":
        return flat
    return np.divide(flat, divisor, dtype=np.float32)
