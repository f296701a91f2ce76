"""NumPy's archives."""

import re
import zipfile
import zlib
from collections.abc import Iterable

import numpy as np

from ...support.storage import PathLike
from ..errors import ReadError

_TARGET_NAMES = {"y", "Y", "t", "target", "labels"}
_USUAL_NAME = re.compile(r"(?i)[xyt]|data|features|inputs?|images?|labels?|targets?")
_PART = re.compile(r"(?i)_?(train|test|val(?:id(?:ation)?)?(?![a-z]))_?")


def parts_of(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Each array's part, if it is in one, and its name without the part.

    A word such as "test" marks a part if the rest is a usual name, or is in another part too.

    >>> list(parts_of(["X_train", "test_score", "age_train", "age_test"]).values())
    [('train', 'X'), ('', 'test_score'), ('train', 'age'), ('test', 'age')]
    """
    found = {name: _PART.search(name) for name in names}
    split = {n: (match[1].lower(), _PART.sub("", n, 1)) for n, match in found.items() if match}
    in_train = {rest for part, rest in split.values() if part == "train"}
    in_both = in_train.intersection(rest for part, rest in split.values() if part == "test")
    parts = {
        n: each for n, each in split.items() if each[1] in in_both or _USUAL_NAME.fullmatch(each[1])
    }
    return {name: parts.get(name, ("", name)) for name in found}


def read_npz(path: PathLike, part: str) -> dict[str, np.ndarray]:
    """Of names such as X_train and X_test, one part, as X. A one-hot y becomes class numbers."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            parts = parts_of(archive)
            is_split = any(each for each, _ in parts.values())
            arrays = {
                bare: archive[name]
                for name, (each, bare) in parts.items()
                if each == part * is_split
            }
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ReadError(f"{path} is damaged, or holds objects, not arrays: {error}") from error
    if is_split and not arrays:
        raise ReadError(f"{path} has no {part} part, such as X_{part}. It has {', '.join(parts)}.")
    for name in _TARGET_NAMES.intersection(arrays):
        if (y := arrays[name]).ndim == 2 and y.shape[1] > 1:
            if not (np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()):
                raise ReadError(f"In {path}, {name} has several columns. One target is supported.")
            arrays[name] = y.argmax(axis=1)
    return {name: array for name, array in arrays.items() if array.ndim}


def npz_columns(path: PathLike, part: str) -> list[tuple[str, np.ndarray]]:
    """A vector is a column. A matrix X is the columns X0, X1 and so on."""
    columns: list[tuple[str, np.ndarray]] = []
    for name, array in read_npz(path, part).items():
        if array.dtype.names:
            columns += [(field, array[field]) for field in array.dtype.names]
        elif array.size == len(array):
            columns.append((name, array.ravel()))
        else:
            matrix = array.reshape(len(array), -1)
            columns += [(f"{name}{place}", column) for place, column in enumerate(matrix.T)]
    if len({len(column) for _, column in columns}) != 1:
        raise ReadError(f"{path} must hold arrays of one length, such as X and y.")
    return columns
