"""Any data frame, array, list or dict as a source of Arrow columns."""

import contextlib
import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from ..training.dataset import Dataset, is_large
from .errors import ReadError
from .parsing.cells import Cells, decoded
from .schema import Schema
from .source import Source

_PLAIN = "integer", "floating", "decimal", "temporal", "boolean", "null", "string", "large_string"
ColumnAt = Callable[[int], Any]


def library_of(X: Any) -> str:
    """The package that X's class comes from, found without importing any."""
    return type(X).__module__.partition(".")[0]


def is_dask_frame(X: Any) -> bool:
    return library_of(X) in ("dask", "dask_expr") and hasattr(X, "map_partitions")


def is_one_row(X: Mapping[Any, Any]) -> bool:
    """Whether a dict holds one row's cells, and not whole columns."""
    return any(isinstance(cell, str | bytes) or not hasattr(cell, "__len__") for cell in X.values())


def listed_if_one_row(X: Any, schema: Schema) -> Any:
    """A dict with a vector where the schema has one is a row, although each cell is a list."""
    if isinstance(X, dict) and all(column.kind == "vector" for column in schema.used):
        cells = X.get(schema.used[0].name)
        if cells is not None and isinstance(next(iter(cells), None), Real):
            return [X]
    return X


def open_frame(X: Any) -> Source:
    if is_dask_frame(X):
        return _in_parts(X.columns, lambda: (part.compute() for part in X.partitions), False)
    if is_large(X):
        return _in_parts(range(X.shape[1]), lambda: (x for (x,) in Dataset(X).chunks()), True)
    labels, column_at, rows = _columns_of(X)
    if not rows or not len(labels):
        raise ReadError(f"X is empty: its shape is {(rows, len(labels))}.")
    return _source(labels, lambda: [column_at])


def _in_parts(labels: Sequence[Any], parts: Callable[[], Iterator[Any]], large: bool) -> Source:
    source = _source(labels, lambda: (_columns_of(part)[1] for part in parts() if len(part)))
    source.too_large = large
    return source


def _source(labels: Sequence[Any], parts: Callable[[], Any]) -> Source:
    names = list(map(str, labels))
    place_of = {name: place for place, name in enumerate(names)}
    if len(place_of) < len(names):
        repeated = next(name for place, name in enumerate(names) if place_of[name] != place)
        raise ReadError(f"X has two columns of the same name, {repeated!r}.")

    def batches(wanted: Sequence[str]) -> Iterator[pa.Table]:
        for column_at in parts():
            yield pa.table([to_arrow(column_at(place_of[name])) for name in wanted], names=wanted)

    return Source("X", names, batches, named=list(labels) != list(range(len(names))))


def _columns_of(X: Any) -> tuple[Sequence[Any], ColumnAt, int]:
    """The columns' labels, a function that gives the column at a place, and the number of rows."""
    if isinstance(X, pa.Table | pa.RecordBatch):
        return X.column_names, X.column, len(X)
    if hasattr(type(X), "iloc") and X.ndim == 2:  # pandas
        series = [column for _, column in X.items()]
        return X.columns.tolist(), series.__getitem__, len(X)
    if hasattr(type(X), "collect"):
        raise TypeError("X is a lazy frame. Call its collect() first.")
    if library_of(X) == "polars" and hasattr(X, "to_series"):
        return X.columns, X.to_series, len(X)
    if (
        hasattr(type(X), "__arrow_c_stream__")
        and getattr(X, "ndim", 2) == 2
        and hasattr(X, "columns")
    ):
        return _columns_of(pa.table(X))
    if isinstance(X, Mapping) and library_of(X) != "scipy":  # One sparse format is a dict.
        columns = [[cell] for cell in X.values()] if is_one_row(X) else list(X.values())
        if len(lengths := set(map(len, columns))) > 1:
            raise ReadError(f"X's columns differ in length: {sorted(lengths)}.")
        return list(X), columns.__getitem__, max(lengths, default=0)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        labels = list(dict.fromkeys(label for row in X for label in row))
        return labels, lambda place: [row.get(labels[place]) for row in X], len(X)
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        fields = X.dtype.names
        return fields, lambda place: X[fields[place]], len(X)
    matrix = _matrix(X)
    return range(matrix.shape[1]), lambda place: matrix[:, place], len(matrix)


def _matrix(X: Any) -> np.ndarray:
    # A list of mixed rows keeps its numbers only as objects.
    X = np.array(X, object) if isinstance(X, list | tuple) else X
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return np.asarray(X) if isinstance(X, np.matrix) else X
    from sklearn.utils import check_array  # For the messages that its users know.

    return check_array(X, dtype=None, ensure_all_finite=False)


def to_arrow(values: Any) -> Cells:
    """A series, an array or a list as one column, with null for NaN."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return readable(values)
    if library_of(values) == "polars":
        if str(values.dtype) not in ("Object", "Int128", "UInt128"):  # Arrow has no such types.
            return readable(values.to_arrow())
        values = values.to_list()
    if isinstance(values, np.ndarray):
        kind = values.dtype.kind
        values = values.astype(
            object if kind == "T" else values.dtype.newbyteorder("="), copy=False
        )
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(values, from_pandas=True)
        # Arrow keeps only the insides of a dict, or of a pandas period or interval.
        lossy = isinstance(cells.type, pa.StructType | pa.BaseExtensionType)
        if pa.types.is_date(cells.type):  # After a date, it drops the later cells' times of day.
            lossy = any(isinstance(cell, datetime.datetime) for cell in values)
        if not lossy:
            return readable(cells)
    return pa.array([_text(cell) for cell in values], pa.string())  # Objects of mixed types


def readable(cells: Cells) -> Cells:
    """As text, if its type is one that Arrow cannot compute with, such as a UUID or an interval."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if pa.types.is_float16(kind):
        return decoded(cells).cast(pa.float32())
    if any(getattr(pa.types, f"is_{name}")(kind) for name in _PLAIN) or pa.types.is_nested(kind):
        return cells
    if pa.types.is_string_view(kind):
        return cells.cast(pa.large_string())
    if isinstance(kind, pa.FixedShapeTensorType):
        return cells.cast(kind.storage_type)
    return pa.array([_text(cell) for cell in cells.to_pylist()], pa.string())


def _text(cell: Any) -> str | None:
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, list | tuple | np.ndarray):
        return str(np.asarray(cell, object).tolist())
    if isinstance(cell, dict | set):
        raise TypeError(
            f"X holds a {type(cell).__name__}, but each cell of that argument must be a string, "
            "a date, a number or a list of numbers."
        )
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
