"""Read a few rows in plain Python, since one call to Arrow costs more than a cell does.

This handles only cells whose meaning is plain, and leaves all others to ``reading``.
"""

import datetime
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .frames import is_one_row, library_of, listed_if_one_row
from .parsing.levels import spell
from .schema import Column, Schema

MOST_ROWS = 16
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_EPOCH = datetime.datetime(1970, 1, 1)
_NUMBERS = float, int, np.floating, np.integer, np.bool_


class _NotPlain(Exception):
    pass


def read_few(schema: Schema, X: Any) -> list[list[Any]] | None:
    """Each row's cells in ``schema.used``; or None, if X needs the general reader.

    A number or a date is a float, NaN if missing. A level, a text or a vector is None if missing.
    """
    if schema.style.missing:
        return None
    try:
        labels, rows = _cells_of(listed_if_one_row(X, schema))
        if labels is None:
            places = [n for n, column in enumerate(schema.columns) if column.kind != "ignore"]
            if any(len(row) != len(schema.columns) for row in rows):
                return None
        else:
            place_of = dict(zip(labels, range(len(labels)), strict=True))
            if len(place_of) < len(labels) or not (schema.named and schema.style.header):
                return None
            places = [place_of[column.name] for column in schema.used]
        pairs, decimal = list(zip(places, schema.used, strict=True)), schema.style.decimal
        return [[_cell(row[place], column, decimal) for place, column in pairs] for row in rows]
    except (_NotPlain, KeyError, ValueError, TypeError, OverflowError):
        return None


def _cells_of(X: Any) -> tuple[Sequence[Any] | None, Sequence[Sequence[Any]]]:
    """The columns' names, if there are any, and the rows."""
    if type(X) is dict and is_one_row(X):
        return list(X), [list(X.values())]
    if type(X) is list and 0 < len(X) <= MOST_ROWS:
        if all(type(row) is dict and row.keys() == X[0].keys() for row in X):
            return list(X[0]), [[row[name] for name in X[0]] for row in X]
        if all(type(row) in (list, tuple) for row in X):
            return None, X
    elif type(X) is np.ndarray:
        if X.ndim == 2 and 0 < len(X) <= MOST_ROWS and X.dtype.kind in "biufUO":
            return None, X.tolist()
    elif type(X).__name__ == "DataFrame":
        if library_of(X) == "pandas" and 0 < len(X) <= MOST_ROWS:
            return X.columns.tolist(), X.to_numpy(object).tolist()
        if library_of(X) == "polars" and 0 < len(X) <= MOST_ROWS:
            return X.columns, X.rows()
    raise _NotPlain


def _cell(cell: Any, column: Column, decimal: str) -> Any:
    kind = column.kind
    if isinstance(cell, np.timedelta64):  # NumPy counts it among the integers.
        raise _NotPlain
    if isinstance(cell, _NUMBERS):
        if kind == "number":
            return float(cell) if math.isfinite(cell) else math.nan
        if cell != cell:
            cell = None
        elif kind == "category" and isinstance(cell, bool | np.bool_):
            return "true" if cell else "false"
        elif kind == "category" and cell == int(cell) != 0 and abs(float(cell)) < 1e7:
            return str(int(cell))  # Arrow may write a larger float with an exponent.
        elif kind == "category" and isinstance(cell, int | np.integer):
            return str(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return math.nan if kind in ("number", "date") else None
    if isinstance(cell, str):
        if kind in ("category", "text"):
            return spell(cell)
        if kind == "number" and (column.decimal or decimal) == "." and _NUMBER.fullmatch(cell):
            return _cell(float(cell), column, decimal)
        if kind == "date" and _DATE.fullmatch(cell):
            cell = datetime.datetime.fromisoformat(cell)
    if kind == "date" and isinstance(cell, datetime.date):
        return _seconds(cell, column.zone)
    if kind == "vector" and isinstance(cell, list | tuple | np.ndarray):
        vector = np.asarray(cell, np.float32)
        if vector.shape == (column.size,):
            return vector
    raise _NotPlain


def _seconds(time: datetime.date, zone: str) -> float:
    if not isinstance(time, datetime.datetime):
        return 86_400.0 * (time - _EPOCH.date()).days
    if time.tzinfo and (time.microsecond or zone != str(time.tzinfo)):
        raise _NotPlain
    clock = datetime.datetime.combine(time.date(), time.time())
    return float(int((clock - _EPOCH).total_seconds()))
