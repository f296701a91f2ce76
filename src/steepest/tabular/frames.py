"""Any data frame or array as an Arrow table."""

import datetime
import decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

_CELL_TYPES = (str, Real, np.bool_, decimal.Decimal, datetime.date, datetime.time, np.datetime64)


def to_table(X: Any) -> tuple[pa.Table, bool]:
    """The table, and whether it had names of its own. If not, its columns are "0", "1"..."""
    if isinstance(X, pa.Table):
        names, columns = X.column_names, X.columns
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
    named = all(isinstance(name, str) for name in names)
    names = names if named else [str(number) for number in range(len(columns))]
    table = pa.table(columns, names=names)
    if not table.num_rows or not table.num_columns:
        raise ValueError(f"X is empty: its shape is {table.shape}.")
    for name, column in zip(names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            raise TypeError(_not_a_cell(f"Column {name!r} holds {column.type}"))
    return table, named


def _column(values: Any) -> Any:
    try:
        if isinstance(values, nw.Series):
            column = values.to_arrow()
        else:
            column = pa.array(values.astype(values.dtype.newbyteorder("=")), from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # Objects of mixed types.
        return pa.array([_text(cell) for cell in values], pa.string())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _text(cell: Any) -> str | None:
    if cell is None or type(cell).__name__ == "NAType":
        return None
    if not isinstance(cell, _CELL_TYPES):
        raise TypeError(_not_a_cell(f"X holds a {type(cell).__name__}"))
    return str(cell)


def _not_a_cell(finding: str) -> str:
    return f"{finding}, but each cell of that argument must be a string, a date or a number."
