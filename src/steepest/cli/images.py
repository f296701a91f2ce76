"""Find the images that DATA stands for."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..datasets import DOWNLOADS, fetch
from ..images.idx import read_pair
from ..tables import parquet_files
from ..tables.formats.npz import read_npz
from .image_options import ImageOptions
from .inputs import Predicted
from .options import Reading

_DIGITS_HELD_OUT = 0.25


class Images(NamedTuple):
    pixels: np.ndarray  # Integers are divided by 255, as by `load_mnist`. Floats stay as they are.
    labels: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return self.pixels.reshape(len(self.pixels), -1)


def holds_images(data: str, reading: Reading, options: ImageOptions) -> bool:
    path = Path(data)
    return not parquet_files(path) if path.is_dir() else read_images(data, "train") is not None


def predict_images(saved: Any, data: str) -> list[Predicted] | None:
    """None if ``data`` is a table."""
    if (images := read_images(data, "test")) is None:
        return None
    width = 0 if hasattr(saved.fitted, "schema") else saved.fitted.network.sizes[0]
    if images.rows.shape[1] != width:
        shape = "×".join(map(str, images.pixels.shape[1:]))
        takes = f"{width} inputs" if width else "a table"
        raise ValueError(f"The model takes {takes}, but {data} has images of {shape}.")
    true = images.labels if len(images.labels) else None
    return [Predicted(saved.fitted.predict(images.rows), true)]


def read_images(data: str, part: str) -> Images | None:
    """The "train" or "test" part; or None, if ``data`` is a table."""
    path = Path(data)
    pair: tuple[np.ndarray, np.ndarray] | None
    if path.is_dir():
        if parquet_files(path):
            return None
        if not any("idx" in file.name for file in path.iterdir()):
            raise ValueError(f"{data} is a folder with no IDX or Parquet files in it.")
        pair = read_pair(path, part)
    elif path.is_file() and "-ubyte" in path.name:
        raise ValueError(f"{data} is one IDX file. Give the folder that holds it and its fellows.")
    elif path.exists():
        pair = _from_npz(path, part) if path.suffix.lower() == ".npz" else None
    elif data == "digits":
        pair = _digits(part)
    elif data in DOWNLOADS:
        pair = read_pair(fetch(data), part)
    else:
        raise FileNotFoundError(f"{data} is no file or folder, nor digits, mnist or fashion-mnist.")
    if pair is None:
        return None
    pixels, labels = pair
    return Images(
        np.divide(pixels, 255 if pixels.dtype.kind in "iu" else 1, dtype=np.float32), labels
    )


def _digits(part: str) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    digits = load_digits()
    x_train, x_test, t_train, t_test = train_test_split(
        digits.images,
        digits.target,
        test_size=_DIGITS_HELD_OUT,
        stratify=digits.target,
        random_state=0,
    )
    return (x_train, t_train) if part == "train" else (x_test, t_test)


def _from_npz(path: Path, part: str) -> tuple[np.ndarray, np.ndarray] | None:
    """An archive holds images if an array has three axes or more."""
    arrays = read_npz(path, part)
    stacks = [array for array in arrays.values() if array.ndim > 2]
    if not stacks:
        return None
    labels = [
        array.ravel()
        for array in arrays.values()
        if array.size == len(stacks[0]) and array.ndim < 3
    ]
    if len(stacks) > 1 or len(labels) > 1 or (part == "train" and not labels):
        raise ValueError(f"{path} must hold one array of images and one of as many labels.")
    return stacks[0], labels[0] if labels else np.zeros(0)


def layer_sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").replace("-", " ").split()
    if text.startswith("-") or not all(size.isdecimal() and int(size) for size in sizes):
        raise ValueError(f"--layers takes positive sizes, such as 256,128; got {text!r}.")
    return tuple(map(int, sizes))
