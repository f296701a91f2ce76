"""Stacks of images, and their shapes."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import PIXEL_TYPES, Grid

Shape = tuple[int, ...]
WHITE = 255
_MOST_CHANNELS = 4


def shape_text(shape: Shape) -> str:
    return "×".join(map(str, shape))


def parse_shape(given: Any) -> Shape:
    """(height, width) or (height, width, channels), from those numbers or text such as "28x28"."""
    sizes = given.lower().replace("×", "x").split("x") if isinstance(given, str) else given
    texts = [str(size).strip() for size in np.atleast_1d(sizes)]
    if len(texts) not in (2, 3) or not all(text.isdecimal() and int(text) for text in texts):
        raise ValueError(
            "An image's shape is its height, its width and any channels, "
            f"such as 28x28 or 32x32x3; got {given!r}."
        )
    return tuple(map(int, texts))


def square_shape(entries: int) -> Shape | None:
    """The shape of a square grey image with this many pixels, if there is one."""
    side = math.isqrt(entries)
    return (side, side) if side * side == entries else None


def has_channels_first(shape: Shape) -> bool:
    return len(shape) == 3 and shape[0] <= _MOST_CHANNELS < shape[2]


def height_width_channels(shape: Shape) -> Shape:
    """A shape of one axis, or of more than three, counts as one line of pixels."""
    if len(shape) not in (2, 3):
        return 1, math.prod(shape), 1
    return (*shape[1:], shape[0]) if has_channels_first(shape) else (*shape, 1)[:3]


def with_channels_last(rows: ndarray, shape: Shape) -> ndarray:
    """A view of images of this shape, or of their flat rows, as (n, height, width, channels)."""
    if has_channels_first(shape):
        return rows.reshape(-1, *shape).transpose(0, 2, 3, 1)
    return rows.reshape(-1, *height_width_channels(shape))


def grid_of(shape: Shape) -> Grid:
    """Where each entry of a flat row lies in the image, for the engine's warping."""
    (places,) = with_channels_last(np.arange(math.prod(shape)), shape)
    y, x, channel = np.unravel_index(places.argsort(axis=None), places.shape)
    # Along an axis of one pixel there is no neighbour, and the pixel stands in for it.
    down, right = (int(places.take(1, axis, mode="clip").flat[0]) for axis in (0, 1))
    return Grid(x, y, places[0, 0, channel], places.shape[1], places.shape[0], right, down)


def as_numbers(images: Any) -> ndarray:
    try:
        array = np.asarray(images)
        array = array.astype(float) if array.dtype == object else array
    except (ValueError, TypeError) as error:
        raise ValueError(f"The images must be numbers, and all of one size: {error}") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"The images must be numbers, but their type is {array.dtype}.")
    if array.ndim < 2 or not array.size:
        raise ValueError(
            f"An array of shape {array.shape} holds neither images nor rows of pixels."
        )
    return array


def as_stack(images: Any, image_shape: Any = None) -> ndarray:
    """The same numbers, in a type that the engine can warp. Flat rows become images."""
    array = as_numbers(images)
    shape, entries = array.shape[1:], array[0].size
    if image_shape is not None:
        asked = parse_shape(image_shape)
        shape = asked if array.ndim == 2 else shape
        sides, asked_sides = (height_width_channels(each)[:2] for each in (shape, asked))
        if math.prod(shape) != entries or sides != asked_sides:
            raise ValueError(f"Images of shape {array.shape[1:]} are not {shape_text(asked)}.")
    elif array.ndim == 2:
        shape = square_shape(entries) or shape
    if array.dtype not in PIXEL_TYPES:
        are_bytes = array.dtype.kind in "biu" and array.min() >= 0 and array.max() <= WHITE
        array = array.astype(np.uint8 if are_bytes else np.float32)
    return np.ascontiguousarray(array).reshape(-1, *shape)
