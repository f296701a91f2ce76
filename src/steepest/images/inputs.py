"""What ``ImageClassifier`` takes besides arrays: files, Pillow images and data frames."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray
from PIL import Image

from . import folders
from .pictures import Picture


def are_pictures(X: Any) -> bool:
    """Whether this is a path or a Pillow image, or a sequence of them."""
    if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1:
        X = next(iter(X), None)
    return isinstance(X, str | os.PathLike | Image.Image)


def find_pictures(X: Any, part: str | None = None) -> tuple[list[Picture], ndarray | None]:
    """The pictures, and with a ``part``, the labels that their folders give them."""
    if not (part or isinstance(X, str | os.PathLike)):
        listed = [X] if isinstance(X, Image.Image) else X
        return [each if isinstance(each, Image.Image) else Path(each) for each in listed], None
    found = folders.find_labelled(X, part) if part else folders.find(X)
    for remark in found.remarks():
        warnings.warn(remark, stacklevel=4)
    return list(found.paths), found.labels


def frame_rows(frame: Any, trained: list[str] | None) -> tuple[ndarray, list[str] | None]:
    """A data frame's rows with the pixels in order, and the columns' names if it has any.

    Columns are matched by the names seen in training, or else by names such as "pixel7".
    """
    from .pixel_tables import named_pixels

    names = list(frame.columns)
    if not all(isinstance(name, str) for name in names):
        return np.asarray(frame), None
    if trained and set(trained) <= set(names):
        names = trained
    elif len(pixels := named_pixels(names)[0]) == len(names):
        names = pixels
    elif trained:
        missing = next(name for name in trained if name not in names)
        raise ValueError(f"X lacks the column {missing!r}, which the model was trained on.")
    return np.asarray(frame[names]), names
