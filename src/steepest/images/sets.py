"""Sets of images on disk: folders of pictures, folders of IDX files, and NumPy archives.

Each reader is imported only when it is needed, since the command's start-up time counts.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from . import folders
from .idx import found_files, read_pair


class Images(NamedTuple):
    pixels: ndarray
    labels: ndarray | None
    files: list[str] | None = None
    remarks: tuple[str, ...] = ()  # What the user should know of the reading.
    origin: dict[str, Any] | None = None  # Saved with the model, to read new tables alike.

    @property
    def known_labels(self) -> ndarray:
        assert self.labels is not None
        return self.labels

    def take(self, picks: ndarray) -> "Images":
        return Images(self.pixels[picks], self.known_labels[picks])


def is_idx_folder(path: Path) -> bool:
    return path.is_dir() and any(found_files(path, part) for part in ("train", "test"))


def is_pictures(path: Path) -> bool:
    """A folder of IDX or Parquet files is not, even if a picture lies among them."""
    if not path.is_dir():
        return folders.is_picture(path)
    if is_idx_folder(path) or not any(map(folders.is_picture, folders.walk(path))):
        return False
    return not any(name.endswith(".parquet") for name in os.listdir(path))


def read(path: Path, part: str, shape: Any = None, threads: int = 1) -> Images | None:
    """A set's "train" or "test" part; or None, if this is not a set of images."""
    if is_pictures(path):
        return read_picture_files(path, part, shape, threads)
    if is_idx_folder(path):
        return Images(*read_pair(path, part))
    if path.is_file() and "-ubyte" in path.name:
        raise ValueError(f"{path} is one IDX file. Give the folder that holds it and its labels.")
    if path.is_dir():
        from ..tables import parquet_files

        if not parquet_files(path):
            raise ValueError(f"{path} is a folder with no pictures, IDX files or Parquet files.")
    if not (path.is_file() and path.suffix.lower() == ".npz"):
        return None
    from ..tables.formats.npz import read_npz

    arrays = read_npz(path, part).values()
    if not (stacks := [array for array in arrays if array.ndim > 2]):
        return None
    labels = [each.ravel() for each in arrays if each.size == len(stacks[0]) and each.ndim < 3]
    if len(stacks) > 1 or len(labels) > 1 or (part == "train" and not labels):
        raise ValueError(f"{path} must hold one array of images and one of as many labels.")
    return Images(stacks[0], labels[0] if labels else None)


def has_test_part(path: Path) -> bool:
    """Whether a set has test images apart from its training images."""
    if is_idx_folder(path):
        return found_files(path, "test") == 2
    if path.is_dir():
        return "test" in folders.parts_of(path)
    if path.suffix.lower() != ".npz":
        return False
    from ..tables.formats.npz import parts_of

    with np.load(path) as archive:
        return any(part == "test" for part, _ in parts_of(archive).values())


def read_picture_files(path: Path, part: str | None, shape: Any, threads: int) -> Images:
    """A ``part``'s pictures, labelled by their folders; or, without one, every picture."""
    from . import pictures

    found = folders.find_labelled(path, part) if part else folders.find(path)
    read = pictures.read_pictures if part == "train" else pictures.read_as
    files = list(map(folders.as_text, found.paths))
    return Images(read(found.paths, shape, threads), found.labels, files, found.remarks())
