"""Values that go with each training row: its weight, its group or its time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..training.targets import checked_weights
from .errors import BadCell, ReadError
from .frames import to_arrow
from .inference import infer_columns
from .parsing.cells import Cells, first
from .schema import Column, Style
from .typed import as_floats, typed_table

# Gives a value for each row of a batch, from its raw cells and the rows' numbers in the table.
PerRow = Callable[[pa.Table, ndarray], ndarray]


def inconsistent(what: str, values: int, rows: int) -> ValueError:
    return ValueError(
        f"Found inconsistent numbers of samples: X has {rows:,} rows, and {what} has {values:,}."
    )


class RowValues:
    """Each role is filled by a column of the table, or by values that came beside it.

    ``head`` has the table's first rows, which show how to read a column. It is too large to keep.
    """

    def __init__(self, style: Style, date_order: str | None) -> None:
        self._style, self._date_order = style, date_order
        self._lengths: dict[str, int] = {}

    def check_lengths(self, rows: int, complete: bool) -> None:
        for role, length in self._lengths.items():
            if length < rows or (complete and length > rows):
                raise inconsistent(role, length, rows)

    def beside(self, role: str, values: ndarray) -> PerRow:
        self._lengths[role] = len(values)
        return lambda _, rows: values[rows]

    def weights(self, head: pa.Table, given: Any) -> PerRow:
        if isinstance(given, str):
            floats = self._column(head, Column(given, "number"), _filled_floats)
            return lambda raw, rows: np.asarray(
                checked_weights(floats(raw, rows), len(rows), given)
            )
        if given is None or np.isscalar(given):
            weight = np.asarray(checked_weights(1.0 if given is None else given, 1))[0]
            return lambda _, rows: np.full(len(rows), weight)
        weights = np.asarray(given)
        return self.beside("sample_weight", np.asarray(checked_weights(weights, len(weights))))

    def groups(self, head: pa.Table, given: Any) -> PerRow:
        """Groups are numbered as they first appear. Rows with none form one group."""
        numbers: dict[str | None, int] = {}

        def numbered(levels: Cells, _raw: Cells) -> ndarray:
            distinct = levels.unique()
            known = [numbers.setdefault(level, len(numbers)) for level in distinct.to_pylist()]
            return np.array(known, np.int64)[np.asarray(pc.index_in(levels, distinct))]

        return self._either(head, "groups", given, "category", numbered)

    def time(self, head: pa.Table, given: Any) -> PerRow:
        return self._either(head, "time", given, "", _filled_floats)

    def _either(
        self,
        head: pa.Table,
        role: str,
        given: Any,
        kind: str,
        finish: Callable[[Cells, Cells], ndarray],
    ) -> PerRow:
        if isinstance(given, str):
            return self._column(head, Column(given, kind), finish)
        is_series = hasattr(given, "to_numpy") and getattr(given, "ndim", 1) == 1
        if not (is_series or isinstance(given, list)):
            given = np.asarray(given).ravel()
        table = pa.table({role: to_arrow(given)})
        try:
            values = self._column(table, Column(role, kind), finish)(table, np.zeros(0))
        except BadCell as error:
            raise ValueError(
                f"{role} holds {error.value!r}, which is not {error.expected}."
            ) from None
        return self.beside(role, values)

    def _column(
        self, head: pa.Table, asked: Column, finish: Callable[[Cells, Cells], ndarray]
    ) -> PerRow:
        (column,) = infer_columns(head, [asked], self._style, self._date_order, 1).columns
        if not asked.kind and column.kind not in ("number", "date"):
            raise ReadError(f"A time must be a date or a number, and {asked.name!r} is neither.")

        def values(raw: pa.Table, _rows: ndarray) -> ndarray:
            try:
                return finish(typed_table(raw, [column], self._style, 1)[0], raw[column.name])
            except BadCell as error:
                raise BadCell(error.value, error.expected, column.name) from None

        return values


def _filled_floats(typed: Cells, raw: Cells) -> ndarray:
    if typed.null_count:
        raise BadCell(first(raw, typed.is_null()), "allowed: this needs a value in every row")
    return as_floats(typed)
