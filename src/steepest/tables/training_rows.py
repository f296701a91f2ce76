"""Training rows, from wherever they come, as typed batches that can be read again and again."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..support.words import count
from ..training.checkpoint import fingerprint
from .batch import Batch, joined
from .errors import ReadError
from .formats.lines import Expected
from .frames import is_dask_frame
from .learning import asked_columns, given_style, learn_schema
from .opening import open_source
from .parsing.cells import is_filled, is_string
from .per_row import RowValues, inconsistent
from .reading import Reader, read
from .schema import Column, Schema
from .source import Source
from .table_file import is_file
from .target import (
    choose_event,
    doubts_about_labels,
    ends_in_total,
    read_target,
    spelled_like,
    to_vector,
)
from .typed import as_floats, typed_table

_REMEDIES = "missing", "column_types"
_FIRST_BATCHES = 4  # Of a table that is read in chunks, these show the classes.
_ATTACHED = "given as "  # Starts the name of a column that was given beside the table.
_NO_FEATURES = {"groups": "the groups", "sample_weight": "the weights"}


def open_training(
    X: Any,
    y: Any,
    *,
    classifies: bool | None,
    column_types: Mapping[Any, str] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    event: str | None = None,
    threads: int = 1,
) -> "TrainingTable":
    """``y``, ``sample_weight``, ``groups`` and ``time`` are each values, or a column's name.

    If ``classifies`` is None, the cells of the target's column decide.
    """
    roles = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
    if is_dask_frame(X):  # A Dask series is read with its frame, a partition at a time.
        lazy = {role: each for role, each in roles.items() if is_dask_frame(each)}
        X = X.assign(**{_ATTACHED + role: each for role, each in lazy.items()}) if lazy else X
        roles |= {role: _ATTACHED + role for role in lazy}
    elif is_file(X) and isinstance(y, int):
        roles["y"] = str(y)
    names = [each for each in roles.values() if isinstance(each, str)]
    source = X if isinstance(X, Source) else open_source(X, Expected(names), "train")
    roles = {r: source.column(each) if isinstance(each, str) else each for r, each in roles.items()}
    table = TrainingTable(source, roles, column_types or {}, classifies, threads)
    if table.classifies or event:
        table.schema = dataclasses.replace(table.schema, event=choose_event(table.first_y(), event))
    if X_val is not None:
        table.validation = table.read_validation(X_val, y_val)
    elif y_val is not None:
        raise ValueError("y_val needs X_val.")
    return table


class TrainingTable:
    """A table's schema, its task, and its rows. ``open_training`` makes one."""

    def __init__(
        self,
        source: Source,
        roles: Mapping[str, Any],
        column_types: Mapping[Any, str],
        classifies: bool | None,
        threads: int,
    ) -> None:
        self.source, self._threads = source, threads
        self.validation: Batch | None = None
        self.has_groups, self.has_time = roles["groups"] is not None, roles["time"] is not None
        self.rows = self._unlabelled = 0
        # The roles, such as y or groups, that a column of the table fills.
        named = {role: name for role, name in roles.items() if isinstance(name, str)}
        if len(set(named.values())) < len(named):
            raise ReadError(f"One column cannot play two parts, as here: {named}.")
        asked = asked_columns(source, column_types)
        self.asked, target = frozenset(asked), named.get("y")
        self._groups_column = named.get("groups")
        no_features = {named[role]: note for role, note in _NO_FEATURES.items() if role in named}
        attached = {name for role, name in named.items() if name == _ATTACHED + role} - {target}
        asked |= {name: Column(name, "ignore") for name in [*no_features, *attached]}
        if time := named.get("time"):  # It is asked for, so that it is not taken for an id.
            asked.setdefault(time, Column(time, ""))
        unread = {name for name in asked if asked[name].kind == "ignore"} - set(named.values())
        self._wanted = [name for name in source.names if name not in unread]
        head, self.whole = source.head(self._wanted)
        style, self._doubts, self._had_total = given_style(source), list[str](), False
        with source.locating_bad_cells(*_REMEDIES):
            # Rows without a target, such as footnotes, have no say in the columns' kinds.
            labelled = head
            if target and (filled := is_filled(head[target])).any():
                labelled = head if filled.all() else head.filter(filled)
                may_sum = self.whole and not classifies and target not in asked
                if may_sum and ends_in_total(labelled, target, style):
                    head, labelled = head[: np.flatnonzero(filled)[-1]], labelled[:-1]
                    self._had_total = True
            learned = learn_schema(source, labelled, self.whole, asked, target, classifies, threads)
            own = tuple(each for each in learned.schema.columns if each.name not in attached)
            self.schema = dataclasses.replace(learned.schema, columns=own)
            self.notes, self.classifies = learned.notes | no_features, learned.classifies
            self._values = values = RowValues(style, source.settings.date_order)
            self._y = None if target else values.beside("y", to_vector(roles["y"]))
            self._per_row = [
                values.weights(labelled, roles["sample_weight"]),
                values.groups(labelled, roles["groups"]) if self.has_groups else None,
                values.time(labelled, roles["time"]) if self.has_time else None,
            ]
            self._all = list(self._typed([head])) if self.whole else None

    def batches(self) -> Iterator[Batch]:
        if self._all is not None:
            yield from self._all
            return
        with self.source.locating_bad_cells(*_REMEDIES):
            yield from self._typed(self.source.batches(self._wanted))

    def _typed(self, raw_batches: Iterable[pa.Table]) -> Iterator[Batch]:
        """Rows without a target are left out."""
        schema, seen, kept = self.schema, 0, 0
        for raw in raw_batches:
            rows = np.arange(seen, seen := seen + len(raw))
            self._values.check_lengths(seen, complete=self.whole)
            if self._y:
                y = self._y(raw, rows)
            elif schema.target:
                present, y = read_target(raw, schema.target, schema.style, self.classifies)
                raw, rows = (raw, rows) if present.all() else (raw.filter(present), rows[present])
                if self.classifies:
                    self._doubts = self._doubts or doubts_about_labels(y)
            kept += len(y)
            if len(y):
                others: Any = (values and values(raw, rows) for values in self._per_row)
                yield Batch(typed_table(raw, schema.used, schema.style, self._threads), y, *others)
        self._values.check_lengths(seen, complete=True)
        self.rows, self._unlabelled = kept, seen - kept

    def first_y(self) -> ndarray:
        parts = [batch.y for batch in itertools.islice(self.batches(), _FIRST_BATCHES)]
        return np.concatenate(parts) if parts else np.zeros(0)

    def read_validation(self, X: Any, y: Any) -> Batch:
        """Rows that are read as the training rows were. ``y`` may be None, or a column's name.

        They have groups if ``X`` has the column that training's groups came from.
        """
        name = self._groups_column
        if not name or name not in Reader(self.schema, X).source.names:
            return self._read_labelled(self.schema, X, y)
        columns = (Column(name, "category") if c.name == name else c for c in self.schema.columns)
        rows = self._read_labelled(dataclasses.replace(self.schema, columns=tuple(columns)), X, y)
        groups = np.unique(np.asarray(rows.table[name].fill_null("")), return_inverse=True)[1]
        return rows._replace(table=rows.table.drop_columns(name), groups=groups)

    def _read_labelled(self, schema: Schema, X: Any, y: Any) -> Batch:
        if y is None or isinstance(y, str):
            reader = Reader(schema, X, self._threads, y)
            pairs = list(reader.labelled(self.classifies))
            if not pairs:
                raise ReadError(f"No row of {reader.source.label} has a target.")
            rows = joined(Batch(table, y, np.ones(len(y))) for table, y in pairs)
            return (
                rows._replace(y=spelled_like(rows.y, self.first_y())) if self.classifies else rows
            )
        table, y = read(schema, X, self._threads), to_vector(y)
        if len(y) != len(table):
            raise inconsistent("y_val", len(y), len(table))
        return Batch(table, y, np.ones(len(y)))

    def remarks(self) -> list[str]:
        """What the user should know of the rows. It is complete once they have been read."""
        remarks, target = self.source.notes.copy(), self.schema.target
        if self.source.style and not self.source.named:
            remarks.append("There is no header, so the columns are numbered from 1.")
        if target and target.name in self.notes:
            remarks.append(f"In the target, {self.notes[target.name]}.")
        if self._had_total:
            remarks.append("Left out the last row, whose target is the total of the others.")
        if self._unlabelled:
            rows = count(self._unlabelled, "row")
            remarks.append(f"Left out {rows} whose target is empty, NA or the like.")
            if target and target.kind == "category":
                remarks[-1] += " If NA is a class, give the target's type as categorical."
        return remarks + self._doubts

    def fingerprint(self) -> str:
        def digest(batch: Batch) -> str:
            columns = (np.asarray(c) if is_string(c) else as_floats(c) for c in batch.table.columns)
            return fingerprint(*batch[1:], *columns)

        digests = [digest(batch) for batch in self.batches()]
        return fingerprint(
            self.schema.column_types, digests, self.validation and digest(self.validation)
        )
