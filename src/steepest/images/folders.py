"""Find picture files, and the classes that their folders name."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..support.storage import PathLike

_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".webp",
    ".tif",
    ".tiff",
    ".pgm",
    ".ppm",
)
# The folders into which published sets are split, in order of preference.
_PARTS = {"train": ("train", "training"), "test": ("test", "testing", "val", "valid", "validation")}


class Found(NamedTuple):
    paths: list[Path]
    skipped: list[Path]  # Files that are no pictures, or that have no class.
    labels: ndarray | None = None


def is_picture(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(_SUFFIXES)


def names_files(X: Any) -> bool:
    """Whether this is a path, or a sequence of paths."""
    if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1:
        X = next(iter(X), None)
    return isinstance(X, str | os.PathLike)


def _is_hidden(name: str) -> bool:
    """What file managers, archivers and notebooks leave behind."""
    return name.startswith(".") or name == "__MACOSX"


def walk(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """The files at any depth, in order. Links are followed, but not in a circle."""
    if (real := os.path.realpath(folder)) in above:
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if not _is_hidden(entry.name):
            path = folder / entry.name
            yield from walk(path, above | {real}) if entry.is_dir() else [path]


def find(given: Any) -> Found:
    """A folder's pictures; or one file, or a sequence of files, whatever their names."""
    if not isinstance(given, str | os.PathLike):
        return Found([Path(path) for path in given], [])
    if not Path(given).is_dir():
        return Found([Path(given)], [])
    files = list(walk(Path(given)))
    if not any(map(is_picture, files)):
        raise ValueError(f"{given} holds no pictures, such as PNG or JPEG files.")
    return Found(list(filter(is_picture, files)), [path for path in files if not is_picture(path)])


def _has_classes(folder: Path) -> bool:
    return any(path.parent != folder for path in filter(is_picture, walk(folder)))


def part_of(folder: Path, part: str) -> Path | None:
    """The folder of a set's "train" or "test" part, if the set comes split."""
    inner = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    parts = {
        part: [inner[name] for name in names if name in inner and _has_classes(inner[name])]
        for part, names in _PARTS.items()
    }
    # A folder named "train" that holds pictures but no folders is a class: that of trains.
    return parts[part][0] if parts["train"] and parts[part] else None


def find_labelled(given: Any, part: str) -> Found:
    """Each picture's label is the name of the top folder that it lies in."""
    if not (isinstance(given, str | os.PathLike) and Path(given).is_dir()):
        raise ValueError(
            f"Without labels, {given!s:.200} must be a folder with a folder for each class."
        )
    folder = Path(given)
    if part == "test" and part_of(folder, "train") and not part_of(folder, "test"):
        raise ValueError(
            f"{folder} has no folder of labelled test pictures beside its training ones."
        )
    folder = part_of(folder, part) or folder
    found, depth = find(folder), len(folder.parts)
    paths = [path for path in found.paths if len(path.parts) > depth + 1]
    if not paths:
        raise ValueError(f"The pictures in {folder} have no classes. Put each class in a folder.")
    loose = [path for path in found.paths if len(path.parts) == depth + 1]
    # macOS stores an accent apart from its letter.
    labels = [unicodedata.normalize("NFC", as_text(path.parts[depth])) for path in paths]
    return Found(paths, found.skipped + loose, np.array(labels))


def as_text(name: PathLike) -> str:
    """A file's name may hold bytes that are no text, which could be neither printed nor saved."""
    return os.fsencode(name).decode(errors="backslashreplace")
