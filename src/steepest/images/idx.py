"""The IDX format, in which MNIST is published."""

import gzip
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..support.storage import PathLike, open_maybe_gzipped

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_READ_BYTES = 1 << 24
_PREFIXES = {"train": ("train",), "test": ("t10k", "test")}


def read_idx(path: PathLike) -> np.ndarray:
    """The array in an IDX file, gzipped or not."""
    with open_maybe_gzipped(path) as file:
        try:
            return _parse(file, path)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is cut off or damaged: {error}.") from error


def _parse(file: Any, path: PathLike) -> np.ndarray:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 0 < magic[3] <= 32:
        raise ValueError(f"{path} is not an IDX file.")
    dtype, sizes = np.dtype(_TYPES[magic[2]]), file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError(f"{path} is cut off inside its header.")
    shape = np.frombuffer(sizes, ">u4").tolist()
    promised, content = math.prod(shape) * dtype.itemsize, bytearray()
    # In pieces, so that memory follows what the file holds and not what its header claims.
    while piece := file.read(min(_READ_BYTES, promised + 1 - len(content))):
        content += piece
    if len(content) != promised:
        state = (
            f"is cut off at {len(content):,} bytes of data"
            if len(content) < promised
            else "is too long"
        )
        raise ValueError(f"{path} {state}: its header promises {promised:,}.")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _find(folder: Path, part: str, content: str) -> Path | None:
    """Copies in circulation vary in their separators, and EMNIST's names have a prefix."""
    for path in sorted(folder.iterdir()):
        words = path.name.lower().replace(".", "-").replace("_", "-").split("-")
        named = content in words and any(prefix in words for prefix in _PREFIXES[part])
        # A name that starts with a dot is macOS's bookkeeping.
        if named and words[0] and words[-1] in ("ubyte", "gz", "idx") and path.is_file():
            return path
    return None


def found_files(folder: Path, part: str) -> int:
    """How many of the two files of its "train" or "test" part a folder has."""
    return sum(bool(_find(folder, part, content)) for content in ("images", "labels"))


def _required(folder: Path, part: str, content: str) -> Path:
    if path := _find(folder, part, content):
        return path
    name = f"{_PREFIXES[part][0]}-{content}-idx{3 if content == 'images' else 1}-ubyte"
    raise FileNotFoundError(f"{folder / name} is missing, with or without .gz.")


def read_pair(folder: PathLike, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of a folder's "train" or "test" part."""
    image_file, label_file = (_required(Path(folder), part, name) for name in ("images", "labels"))
    labels, images = read_idx(label_file), read_idx(image_file)
    if images.ndim < 2 or not images.size:
        raise ValueError(f"{image_file} holds no images: its shape is {images.shape}.")
    if labels.ndim != 1:
        raise ValueError(f"{label_file} holds no labels: its shape is {labels.shape}.")
    if len(images) != len(labels):
        raise ValueError(
            f"{image_file} has {len(images):,} images, but {label_file} has {len(labels):,} labels."
        )
    return images, labels
