"""Turn raw cells into typed columns, as a schema's columns say."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..support.threads import share_out
from .errors import BadCell
from .parsing.cells import Cells, blanked, decoded
from .parsing.dates import TIME, as_dates
from .parsing.levels import as_levels
from .parsing.numbers import as_numbers, as_seconds, finite
from .parsing.vectors import as_vectors
from .schema import Column, Style

_ROWS_WORTH_THREADS = 20_000
Result = TypeVar("Result")


def each_column(
    function: Callable[[Cells, Column], Result],
    table: pa.Table,
    columns: Sequence[Column],
    threads: int,
) -> list[Result]:
    """``function`` of each column's cells, on threads if they are many. A bad cell gains a name."""

    def of(column: Column) -> Result:
        try:
            return function(table[column.name], column)
        except BadCell as error:
            raise BadCell(error.value, error.expected, column.name) from None

    return share_out(of, columns, threads if len(table) > _ROWS_WORTH_THREADS else 1)


def typed_cells(cells: Cells, column: Column, style: Style) -> Cells:
    cells = decoded(blanked(cells, style.missing))
    if column.kind == "number":
        return finite(as_numbers(cells, column.decimal or style.decimal, column.unit))
    if column.kind == "date":
        return as_dates(cells, column.date_order, column.first_year, column.zone)
    return as_vectors(cells, column.size) if column.kind == "vector" else as_levels(cells)


def typed_table(raw: pa.Table, columns: Sequence[Column], style: Style, threads: int) -> pa.Table:
    typed = each_column(partial(typed_cells, style=style), raw, columns, threads)
    return pa.table(typed, names=[column.name for column in columns])


def as_floats(cells: Cells) -> np.ndarray:
    """A typed column with NaN for missing: times as seconds since 1970, vectors as a matrix."""
    if not pa.types.is_fixed_size_list(cells.type):
        return np.asarray(as_seconds(cells) if cells.type == TIME else cells)
    filled = np.asarray(pc.list_flatten(cells)).reshape(-1, cells.type.list_size)
    if not cells.null_count:
        return filled
    matrix = np.full((len(cells), filled.shape[1]), np.nan, filled.dtype)
    matrix[np.asarray(cells.is_valid())] = filled
    return matrix
