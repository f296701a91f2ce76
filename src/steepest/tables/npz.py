"""NumPy's archives."""

import re
import zipfile
import zlib

import numpy as np

from ..support.storage import PathLike


def read_npz(path: PathLike, part: str) -> dict[str, np.ndarray]:
    """Of names such as X_train and X_test, one part, as X. A one-hot y becomes class numbers."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            names = [name for name in archive if part in name.lower()] or list(archive)
            arrays = {re.sub(r"(?i)_?(train|test)_?", "", name): archive[name] for name in names}
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or holds objects, not arrays: {error}") from error
    for name in set(arrays) & {"y", "Y", "t", "target", "labels"}:
        if (y := arrays[name]).ndim == 2 and y.shape[1] > 1:
            if not (np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()):
                raise ValueError(f"In {path}, {name} has several columns. One target is supported.")
            arrays[name] = y.argmax(axis=1)
    return {name: array for name, array in arrays.items() if array.ndim}


def as_columns(path: PathLike, part: str) -> dict[str, np.ndarray]:
    """A vector is a column. A matrix X is the columns X0, X1..."""
    columns: dict[str, np.ndarray] = {}
    for name, array in read_npz(path, part).items():
        if array.dtype.names:
            columns |= {field: array[field] for field in array.dtype.names}
        elif array.size == len(array):
            columns[name] = array.ravel()
        else:
            columns |= {
                f"{name}{n}": each for n, each in enumerate(array.reshape(len(array), -1).T)
            }
    if len({len(column) for column in columns.values()}) != 1:
        raise ValueError(f"{path} must hold arrays of one length, such as X and y.")
    return columns
