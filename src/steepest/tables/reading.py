"""Read new rows as a schema says. Python and the command both come through here."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..training.dataset import by_chunks, is_large
from .errors import BadCell, ReadError
from .formats.lines import NO_SEPARATOR, Expected
from .frames import is_dask_frame, listed_if_one_row
from .inference import infer_columns
from .opening import open_source
from .parsing.cells import is_string
from .schema import Column, Schema
from .target import read_target
from .typed import typed_table


class Reader:
    """Any input's rows, with the columns that a schema uses."""

    def __init__(self, schema: Schema, X: Any, threads: int = 1, target: str | None = None) -> None:
        """``target`` names the input's target column, if that is not training's."""
        self._schema, self._threads, learned = schema, threads, schema.style
        self._knows_names = schema.named and learned.header
        expected = Expected(
            names=[column.name for column in schema.used if learned.header],
            header=self._knows_names,
            separator=learned.separator or ",",
            missing=learned.missing,
            quotes=learned.quotes,
            one_column=len(schema.used) == 1,
        )
        self.source = open_source(listed_if_one_row(X, schema), expected, "test")
        self._target = self.source.column(target) if target else None
        self._style = learned._replace(missing=learned.missing + self.source.settings.missing)
        self._columns = list(map(self._as_written, schema.used, self._match()))
        self.unlabelled = 0  # How many rows `labelled` has left out.

    def _as_written(self, column: Column, name: str) -> Column:
        """The column as training wrote it, but for what the user says of this file."""
        given = self.source.settings
        return column._replace(
            name=name,
            decimal=given.decimal or column.decimal or self._style.decimal,
            date_order=given.date_order or column.date_order,
        )

    def _match(self) -> list[str]:
        """The input's name for each column in use: by name if both have names, or else by place."""
        schema, source = self._schema, self.source
        used, present = [column.name for column in schema.used], source.names
        if self._knows_names and source.named:
            return source.counterparts(used, schema.names)
        # Columns whose names are 0, 1, 2 may come in another order too.
        numbered = schema.style.header and not source.style and len(present) == len(schema.columns)
        if (source.named or numbered) and set(present).issuperset(schema.names):
            return source.counterparts(used, schema.names)
        if source.named and not schema.named:  # A saved index is no feature of an array.
            present = present[1:] if present[0] in source.unnamed else present
        # One column more than the model takes is the target, in the place that it had in training.
        if schema.target and len(present) == len(schema.columns) + 1:
            self._target = self._target or present[schema.target_place]
        others = [name for name in present if name != self._target]
        if len(others) != len(schema.columns):
            raise ReadError(
                f"{source.label} has {len(others)} features, but steepest is expecting "
                f"{len(schema.columns)} features as input, matched by position as there are no "
                "names to go by."
            )
        pairs = zip(schema.columns, others, strict=True)
        return [name for column, name in pairs if column.kind != "ignore"]

    def batches(self, also: Sequence[str] = ()) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Every row, typed; and as it was given, with the columns that ``also`` names."""
        with self.source.locating_bad_cells():
            yield from ((typed, raw) for typed, raw, _ in self._read([], also))

    def labelled(self, classifies: bool) -> Iterator[tuple[pa.Table, ndarray]]:
        """The typed rows that have a target, and their targets."""
        learned, name = self._schema.target, self._target
        if not name and learned and self._knows_names and self.source.named:
            (name,) = self.source.counterparts([learned.name], self._schema.names)
        if not name:
            raise ReadError(f"Which column of {self.source.label} is the target?", "target")
        column = learned or Column(name, "category" if classifies else "number")
        with self.source.locating_bad_cells():
            for typed, raw, (target,) in self._read([self._as_written(column, name)], ()):
                present, y = read_target(raw, target, self._style, classifies)
                self.unlabelled += len(raw) - len(y)
                if len(y):
                    yield typed.filter(present), y

    def _read(
        self, targets: list[Column], also: Sequence[str]
    ) -> Iterator[tuple[pa.Table, pa.Table, list[Column]]]:
        """Typed rows, raw rows, and how to read ``targets``.

        Training's notation for numbers and dates applies, unless the first batch shows another.
        """
        columns, count, rows = self._columns + targets, len(self._columns), 0
        names = [column.name for column in self._schema.used]
        separator = (self.source.style or self._style).separator
        # With another separator may come another decimal mark.
        other_separator = separator not in (self._style.separator or ",", NO_SEPARATOR)
        for raw in self.source.batches(list(dict.fromkeys([*(c.name for c in columns), *also]))):
            if not rows and self.source.style and other_separator:
                columns = self._with_own_notation(raw, columns, separator)
            try:
                typed = typed_table(raw, columns[:count], self._style, self._threads)
            except BadCell:
                if rows:
                    raise
                columns = self._with_own_notation(raw, columns, separator)
                typed = typed_table(raw, columns[:count], self._style, self._threads)
            if len(raw):
                yield typed.rename_columns(names), raw, columns[count:]
            rows += len(raw)
        if not rows:
            raise ReadError(f"{self.source.label} has no rows of data.")

    def _with_own_notation(
        self, raw: pa.Table, columns: list[Column], separator: str
    ) -> list[Column]:
        """The columns as this input's own cells show them. A day-first date stays day first."""
        numbers = [] if self.source.settings.decimal else [c for c in columns if c.kind == "number"]
        dates = [column for column in columns if column.kind == "date" and not column.date_order]
        learned = {c.name: c for c in numbers + dates if is_string(raw[c.name])}
        style = self._style._replace(separator=separator, decimal="")
        asked = [column._replace(decimal="") for column in learned.values()]
        inferred = infer_columns(raw, asked, style, None, self._threads)
        found = {}
        for new in inferred.columns:
            old = learned[new.name]
            is_workbook = not separator  # Its numbers were written here, with a decimal point.
            if new.name in inferred.doubtful and new.decimal != old.decimal and not is_workbook:
                raise ReadError(
                    f"In {self.source.label}, column {new.name!r} could have a decimal point or a "
                    "decimal comma, since the table is not written as in training.",
                    "decimal",
                )
            decimal = new.decimal or inferred.decimal
            found[new.name] = old._replace(decimal=decimal, date_order=new.date_order)
        return [found.get(column.name, column) for column in columns]


def _typed_batches(schema: Schema, X: Any, threads: int) -> Iterator[pa.Table]:
    reader = Reader(schema, X, threads)
    for note in reader.source.notes:
        warnings.warn(note, stacklevel=4)
    return (typed for typed, _ in reader.batches())


def read(schema: Schema, X: Any, threads: int = 1) -> pa.Table:
    """All of X's rows, as typed columns."""
    return pa.concat_tables(_typed_batches(schema, X, threads))


def map_rows(
    schema: Schema, function: Callable[[pa.Table], ndarray], X: Any, threads: int = 1
) -> Any:
    """``function`` of X's typed rows, a batch at a time. From Dask comes a lazy Dask array."""
    if is_dask_frame(X):
        return _map_partitions(schema, function, X)
    if is_large(X):
        return by_chunks(lambda chunk: function(read(schema, chunk, threads)), X)
    results = [function(typed) for typed in _typed_batches(schema, X, threads)]
    return results[0] if len(results) == 1 else np.concatenate(results)


def _map_partitions(schema: Schema, function: Callable[[pa.Table], ndarray], X: Any) -> Any:
    import dask
    import dask.array

    # A row of gaps shows the result's shape and type, and whether X has the columns.
    with warnings.catch_warnings(action="ignore"):
        empty = function(read(schema, dict.fromkeys(X.columns)))[:0]

    def of_partition(frame: Any) -> ndarray:
        return function(read(schema, frame)) if len(frame) else empty

    task, shape = dask.delayed(of_partition, pure=False), (np.nan, *empty.shape[1:])
    parts = [dask.array.from_delayed(task(part), shape, meta=empty) for part in X.to_delayed()]
    return dask.array.concatenate(parts)
