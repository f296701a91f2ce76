"""Find picture files, and the classes that their folders name."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..support.storage import PathLike
from ..support.words import count

_PICTURE_NAME = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|webp|tiff?|p[gp]m)$", re.IGNORECASE)
# Words in the names of the folders into which published sets are split, in order of preference.
_PARTS = {"train": ("train", "training"), "test": ("test", "testing", "val", "valid", "validation")}


class Found(NamedTuple):
    paths: list[Path]
    skipped: list[Path]  # Files that are not pictures, or that have no class.
    labels: ndarray | None = None

    def remarks(self) -> tuple[str, ...]:
        if not self.skipped:
            return ()
        strays = count(len(self.skipped), "stray file")
        return (f"Skipped {strays}, such as {as_text(self.skipped[0])}.",)


def is_picture(path: PathLike) -> bool:
    return bool(_PICTURE_NAME.search(os.fspath(path)))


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


def find(given: PathLike) -> Found:
    """A folder's pictures; or one file, whatever its name."""
    if not Path(given).is_dir():
        return Found([Path(given)], [])
    files = list(walk(Path(given)))
    if not any(map(is_picture, files)):
        raise ValueError(f"{given} holds no pictures, such as PNG or JPEG files.")
    return Found(list(filter(is_picture, files)), [path for path in files if not is_picture(path)])


def _inner_folders(folder: Path) -> list[Path]:
    """Those that hold a picture at any depth."""
    inner = (path for path in sorted(folder.iterdir()) if not _is_hidden(path.name))
    return [path for path in inner if path.is_dir() and any(map(is_picture, walk(path)))]


def _unwrapped(folder: Path) -> Path:
    """Unpacking an archive often leaves a set inside a folder that holds nothing else."""
    while len(inner := _inner_folders(folder)) == 1 and not _holds_pictures(inner[0]):
        folder = inner[0]
    return folder


def _holds_pictures(folder: Path) -> bool:
    return any(is_picture(name) and not _is_hidden(name) for name in os.listdir(folder))


def _named_as(part: str, folders: list[Path]) -> list[Path]:
    """Those with a name such as "Test" or "seg_test", the likeliest first."""
    named = [
        (rank, len(path.name), path)
        for path in folders
        for rank, word in enumerate(_PARTS[part])
        if word in re.findall("[a-z]+", path.name.lower())
    ]
    return [path for *_, path in sorted(named)]


def parts_of(folder: Path) -> dict[str, Path]:
    """The "train" folder of a set that comes split, and its "test" folder if that has classes."""
    inner = _inner_folders(_unwrapped(folder))
    train, test = _named_as("train", inner), _named_as("test", inner)
    if not train or len(inner) == 1:
        return {}
    if len(_inner_folders(_unwrapped(train[0]))) < 2:
        # With no classes inside it, "train" is itself a class: that of trains.
        return {"train": train[0]} if test and set(inner) == {*train, *test} else {}
    if not (test := [path for path in test if path != train[0]]):
        raise ValueError(
            f"{train[0]} could be a class, or the training part of the set. If it is that part, "
            "give it instead. If it is a class, move its pictures out of its inner folders."
        )
    # Test pictures without labels often lie in a single inner folder, such as test/unknown.
    classes = {path.name for path in _inner_folders(_unwrapped(train[0]))}
    labelled = [
        path for path in test if classes & {each.name for each in _inner_folders(_unwrapped(path))}
    ]
    return {"train": train[0]} | ({"test": labelled[0]} if labelled else {})


def find_labelled(given: Any, part: str) -> Found:
    """Each picture's label is the name of the top folder that it lies in."""
    if not (isinstance(given, str | os.PathLike) and Path(given).is_dir()):
        raise ValueError(
            f"Without labels, {given!s:.200} must be a folder with a folder for each class."
        )
    folder = Path(given)
    if (parts := parts_of(folder)) and part not in parts:
        raise ValueError(
            f"{folder} has no folder of labelled test pictures beside its training ones."
        )
    folder = _unwrapped(parts.get(part, folder))
    found, depth = find(folder), len(folder.parts)
    paths = [path for path in found.paths if len(path.parts) > depth + 1]
    if not paths:
        raise ValueError(f"The pictures in {folder} have no classes. Put each class in a folder.")
    loose = [path for path in found.paths if len(path.parts) == depth + 1]
    # macOS stores an accent apart from its letter.
    labels = [unicodedata.normalize("NFC", as_text(path.parts[depth])) for path in paths]
    return Found(paths, found.skipped + loose, np.array(labels))


def as_text(name: PathLike) -> str:
    """A file's name may hold bytes that are not text, which could be neither printed nor saved."""
    return os.fsencode(name).decode(errors="backslashreplace")
