"""NumPy's archives."""

import re
import zipfile
import zlib

import numpy as np

from ...support.storage import PathLike
from ..errors import ReadError

_TARGET_NAMES = {"y", "Y", "t", "target", "labels"}
# Only these are split into parts, so that a column such as test_score stays whole.
_ARRAY = r"[xyt]|data|features|inputs?|images?|labels?|targets?"
_IN_PART = re.compile(
    rf"(?i)(?P<array>{_ARRAY})_?(?P<part>train|test|val|valid|validation)"
    rf"|(?P<part_first>train|test|val|valid|validation)_?(?P<array_last>{_ARRAY})"
)


def part_of(name: str) -> tuple[str, str]:
    """
    >>> part_of("X_train"), part_of("test_labels"), part_of("test_score")
    (('train', 'X'), ('test', 'labels'), ('', 'test_score'))
    """
    if match := _IN_PART.fullmatch(name):
        return (match["part"] or match["part_first"]).lower(), match["array"] or match["array_last"]
    return "", name


def read_npz(path: PathLike, part: str) -> dict[str, np.ndarray]:
    """Of names such as X_train and X_test, one part, as X. A one-hot y becomes class numbers."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            parts = {name: part_of(name) for name in archive}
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
