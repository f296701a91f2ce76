"""Any data frame or array as an Arrow table."""

import contextlib
import os
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from sklearn.utils import check_array, column_or_1d

from . import cells


def to_table(X: Any) -> tuple[pa.Table, bool]:
    """The table, and whether it had names of its own. If not, its columns are "0", "1"..."""
    if isinstance(X, pa.Table):
        names, columns = X.column_names, X.columns
    elif isinstance(X, str | os.PathLike):
        raise TypeError("Only fit, predict and predict_proba read files. Give a data frame here.")
    elif hasattr(X, "collect"):
        raise TypeError("X is a lazy frame. Call its collect() first.")
    elif nw.dependencies.is_into_dataframe(X):
        if len(set(X.columns)) < len(X.columns):
            raise ValueError("X has two columns of the same name.")
        frame = nw.from_native(X, eager_only=True)
        names, columns = frame.columns, [_column(series) for series in frame.iter_columns()]
    else:
        # A list of mixed rows keeps its numbers only as objects.
        rows = np.array(X, object) if isinstance(X, list | tuple) else X
        array = check_array(rows, dtype=None, ensure_all_finite=False)
        names, columns = [None], [_column(column) for column in array.T]
    named = names not in ([None], list(range(len(columns))))
    table = pa.table(columns, names=list(map(str, names if named else range(len(columns)))))
    if not table.num_rows or not table.num_columns:
        raise ValueError(f"X is empty: its shape is {table.shape}.")
    return table, named


def to_vector(y: Any) -> np.ndarray:
    """Through Arrow, since NumPy would turn a nullable integer or boolean into floats."""
    if isinstance(y, str):
        raise TypeError(
            f"y is the name {y!r}, which serves only when fit reads a file. With a data frame, "
            f"give X without that column, and frame[{y!r}] as y."
        )
    if nw.dependencies.is_into_series(y):
        column = cells.decoded(_column(nw.from_native(y, series_only=True)))
        if column.null_count:
            raise ValueError(
                f"Input y contains NaN or missing values, in {column.null_count} rows."
            )
        y = column.to_numpy(zero_copy_only=False)
    return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)


def _column(values: Any) -> Any:
    # Arrow refuses objects of mixed types, and has no arithmetic for intervals or UUIDs.
    with contextlib.suppress(pa.ArrowException, OverflowError):
        if isinstance(values, nw.Series):
            column = values.to_arrow()
        else:
            column = pa.array(values.astype(values.dtype.newbyteorder("=")), from_pandas=True)
        if cells.is_readable(column):
            return (
                column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column
            )
    return pa.array([_text(cell) for cell in values], pa.string())


def _text(cell: Any) -> str | None:
    if cell is None or type(cell).__name__ == "NAType":
        return None
    if isinstance(cell, dict | list | set | np.ndarray) or nw.dependencies.is_into_series(cell):
        raise TypeError(
            f"X holds a {type(cell).__name__}, but each cell of that argument must be a string, "
            "a date or a number."
        )
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
