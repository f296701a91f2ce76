"""A fitted tabular model: all that predicting needs. It does not import scikit-learn."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..support.threads import permitted_threads, share_out
from ..tables import Schema, as_floats, map_rows, read_few
from ..training.targets import Classes, Targets
from .model import bag, importance
from .model.bag import Member
from .model.effects import Effect, partial_dependence
from .model.explaining import Explanation, Reference, made_to_add_up
from .model.features import Feature, matrix_of, owners_of
from .model.intervals import Spread
from .model.ranges import Ranges, Surprises, Watcher

_CELLS_AT_ONCE = 1 << 15
_TOO_OLD = (
    "This model was saved by an earlier release or stopped early, so it has no {}. Train it again."
)


class ColumnNote(NamedTuple):
    kind: str  # As in ``column_types``. It is "ignore" for a column that was left out.
    note: str


class History(NamedTuple):
    loss_curve: list[float]
    validation_loss_curve: list[float]
    score: float = math.nan  # Accuracy or R², on held-out rows.
    score_error: float = math.nan


@dataclass(frozen=True, eq=False)
class FittedTable:
    """A ``table`` here is typed: it has been through ``tables.read`` with this ``schema``."""

    schema: Schema
    notes: dict[str, str]
    features: list[Feature]
    ranges: Ranges
    members: list[Member]
    targets: Targets
    floor: float  # No prediction lies below it.
    history: History
    spread: Spread | None = None
    reference: Reference | None = None

    @property
    def columns(self) -> dict[str, ColumnNote]:
        kinds = self.schema.column_types
        return {name: ColumnNote(kind, self.notes[name]) for name, kind in kinds.items()}

    def predict(self, table: pa.Table, n_jobs: int | None = None) -> ndarray:
        """A probability for each row and class, or a number for each row."""
        return self.predictions(matrix_of(self.features, table), n_jobs)

    def interval(
        self, table: pa.Table, coverage: float = 0.9, n_jobs: int | None = None
    ) -> ndarray:
        """The lower and upper end for each row."""
        return self.intervals(matrix_of(self.features, table), coverage, n_jobs)

    def surprises(self, table: pa.Table) -> Surprises:
        return self.ranges.surprises(self.features, matrix_of(self.features, table))

    def apply(self, function: Callable[[ndarray], ndarray], X: Any, n_jobs: int | None) -> Any:
        """``function`` of the matrix of features of any input. It warns of surprising cells."""
        watcher = Watcher(self.ranges, self.features)

        def of_table(table: pa.Table) -> ndarray:
            return function(watcher.check(matrix_of(self.features, table)))

        if (rows := read_few(self.schema, X)) is None:
            result = map_rows(self.schema, of_table, X, permitted_threads(n_jobs))
        else:
            cells = [[x for read, n in self._cell_readers for x in read(row[n])] for row in rows]
            result = function(watcher.check(np.array(cells, float)))
        watcher.finish(is_lazy=not isinstance(result, ndarray))
        return result

    @functools.cached_property
    def _cell_readers(self) -> list[tuple[Callable, int]]:
        positions = {column.name: n for n, column in enumerate(self.schema.used)}
        return [(feature.of_cell, positions[feature.column]) for feature in self.features]

    def predictions(self, matrix: ndarray, n_jobs: int | None = None) -> ndarray:
        """``predict``, from a matrix of features."""
        step = max(256, _CELLS_AT_ONCE // max(16, matrix.shape[1]))
        if len(matrix) <= step:
            return self.presented(bag.predict(self.members, matrix))
        parts = share_out(
            lambda start: bag.predict(self.members, matrix[start : start + step]),
            range(0, len(matrix), step),
            permitted_threads(n_jobs),
        )
        return self.presented(np.concatenate(parts))

    def presented(self, outputs: ndarray) -> ndarray:
        return present(outputs, self.targets, self.floor)

    def intervals(self, matrix: ndarray, coverage: float, n_jobs: int | None = None) -> ndarray:
        """``interval``, from a matrix of features."""
        if isinstance(self.targets, Classes):
            raise ValueError("An interval is for a number, but this model predicts classes.")
        if self.spread is None:
            raise ValueError(_TOO_OLD.format("intervals"))
        ends = self.spread.interval(matrix, self.predictions(matrix, n_jobs), coverage)
        return np.maximum(ends, self.floor)

    def explain(self, table: pa.Table, n_jobs: int | None = None) -> Explanation:
        """Every column of the schema has a place. One that was left out contributes nothing."""
        if self.reference is None:
            raise ValueError(_TOO_OLD.format("explanations"))
        matrix, names = matrix_of(self.features, table), self.schema.names
        by_feature, base = self.reference.contributions(self.members, matrix)
        owners, firsts = np.unique(owners_of(self.features, names), return_index=True)
        used = np.add.reduceat(by_feature, firsts, axis=1)
        predictions = self.predictions(matrix, n_jobs).reshape(len(matrix), -1)[:, -len(base) :]
        if not isinstance(self.targets, Classes):
            used, base = used * self.targets.scaling.scale, self.presented(base[None])
        values = np.zeros((len(matrix), len(names), len(base)))
        values[:, owners] = made_to_add_up(used, predictions - base)
        bases, data = np.tile(base, (len(matrix), 1)), _cells(table, names)
        if isinstance(self.targets, Classes) and len(base) > 1:
            return Explanation(values, bases, data, names, list(map(str, self.targets.labels)))
        return Explanation(values[..., 0], bases[:, 0], data, names)

    def effect(self, table: pa.Table, column: str) -> Effect | None:
        """The mean prediction of these rows, as one column takes each of a range of values."""
        return partial_dependence(self.predict, table, column, self.schema.column_types[column])

    def importance(self, table: pa.Table, y: ndarray) -> dict[str, float]:
        """The rise in the root of the squared error when each column in use is shuffled."""
        rows = importance.rows_to_use(len(y), len(self.schema.used))
        return self.importance_to(self.members, matrix_of(self.features, table.take(rows)), y[rows])

    def importance_to(self, members: list[Member], matrix: ndarray, y: ndarray) -> dict[str, float]:
        names = [column.name for column in self.schema.used]
        targets = self.targets
        true = y[:, None] == targets.labels if isinstance(targets, Classes) else y.astype(float)

        def error(outputs: ndarray) -> float:
            return math.sqrt(np.square(self.presented(outputs) - true).sum() / len(y))

        rises = importance.rises_in_error(members, matrix, owners_of(self.features, names), error)
        return dict(zip(names, rises, strict=True))


def present(outputs: ndarray, targets: Targets, floor: float) -> ndarray:
    """Networks' outputs as probabilities, or as a vector in the user's units."""
    decoded = targets.decode(outputs)
    return decoded if isinstance(targets, Classes) else np.maximum(decoded[:, 0], floor)


def _cells(table: pa.Table, names: list[str]) -> ndarray:
    """Floats if every column has numbers, and otherwise objects."""
    numeric = all(pa.types.is_floating(kind) for kind in table.schema.types)
    cells = np.full((len(table), len(names)), np.nan, float if numeric else object)
    positions = {name: position for position, name in enumerate(names)}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type):
            cells[:, positions[name]] = as_floats(column)
        elif not pa.types.is_fixed_size_list(column.type):
            cells[:, positions[name]] = [str(cell or "") for cell in column.to_pylist()]
    return cells
