"""Images as a saved model's input, for ``evaluate`` and ``predict``."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..images import sets
from ..images.fitted import FittedImages
from ..images.pixels import WHITE, shape_text
from .console import note
from .images import located, read_images
from .inputs import Predicted
from .quick_start import threads_to_read


def predict_images(fitted: Any, data: str, labelled: bool) -> list[Predicted] | None:
    """None if ``data`` is a table."""
    path, shape = located(data), _image_shape(fitted)
    is_pictures, threads = sets.is_pictures(path), threads_to_read(path)
    if is_pictures and not shape:
        raise ValueError(f"The model was not trained on images, but {data} is pictures.")
    if is_pictures and not labelled:
        images = sets.read_picture_files(path, None, shape, threads)
    elif found := read_images(data, "test", shape, threads):
        images = found
    else:
        return None
    width = 0 if hasattr(fitted, "schema") else getattr(fitted, "mlp", fitted).reader.width
    if math.prod(images.pixels.shape[1:]) != width:
        takes = f"{width} inputs" if width else "a table"
        given = shape_text(images.pixels.shape[1:])
        raise ValueError(f"The model takes {takes}, but {data} has images of {given}.")
    for remark in images.remarks:
        note(remark)
    pixels = images.pixels if isinstance(fitted, FittedImages) else _rows_for_mlp(images.pixels)
    kept = {"file": images.files} if images.files else {}
    return [Predicted(fitted.predict(pixels), images.labels, kept)]


def _image_shape(fitted: Any) -> tuple[int, ...]:
    """A file of format 1 holds an image model as an MLP that notes the images' shape."""
    if isinstance(fitted, FittedImages):
        return fitted.shape
    return tuple(getattr(fitted, "origin", {}).get("image_shape", ()))


def _rows_for_mlp(pixels: ndarray) -> ndarray:
    """As ``load_mnist`` gives them: integers are divided by 255, and floats stay as they are."""
    unit = WHITE if pixels.dtype.kind in "iu" else 1
    return np.divide(pixels, unit, dtype=np.float32).reshape(len(pixels), -1)
