"""Code a table's columns as the sparse rows that the networks read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..engine import Reader, Rows, frozen
from ..support.threads import share_out
from ..tables.date_cells import DATE_KINDS, as_floats
from .entries import FEATURE, MOST_ENTRIES, write_entries
from .features import Category, Number, learn_category, learn_number

FLOAT = np.dtype(np.float32)
# Each number gets this many bins, or fewer if the table would then have too many in all.
_BINS, _BINS_IN_ALL = 64, 4096
_DAY = 86_400.0
# Besides the time itself: the season, the day of the week and the time of day, as (unit, period).
_CYCLES = [(_DAY, 365.2425), (_DAY, 7.0), (60.0, 24 * 60.0)]


class Coding:
    def __init__(self, features: list[Number | Category]) -> None:
        self.features = features
        self.runs = tuple(run for feature in features for run in feature.runs)
        self.width, knots, records = 0, list[float](), []
        for each in features:
            if isinstance(each, Number):
                measures = each.centre, each.spread, each.flags_missing
                records.append((self.width, len(knots), len(each.knots), *measures))
                knots += each.knots
            else:
                records.append((self.width, 0, 0, 0, 0, False))
            self.width += sum(each.runs)
        self._records, self._knots = frozen(records, FEATURE), frozen(knots, float)
        self._reader = Reader(self.width, FLOAT)

    @classmethod
    def learn(cls, table: pa.Table, kinds: Mapping[str, str], y: ndarray, threads: int) -> "Coding":
        """``table`` has been through ``read_as``. ``y`` holds class numbers or floats."""
        bins = int(np.clip(_BINS_IN_ALL // max(1, table.num_columns), 4, _BINS))

        def of_column(name: str) -> list[Any]:
            if kinds[name] == "category":
                return [learn_category(name, table[name])]
            cycles = _CYCLES if kinds[name] in DATE_KINDS else []
            x = as_floats(table[name])
            whole = learn_number(name, x, y, bins)
            return [whole, *(learn_number(name, x, y, bins, *cycle) for cycle in cycles if whole)]

        learned = share_out(of_column, table.column_names, threads)
        features = [feature for each in learned for feature in each if feature]
        if not features:
            raise ValueError(
                "No column can be learned from: each is constant, empty, an id or left out."
            )
        return cls(features)

    @property
    def outline(self) -> tuple:
        """What codings must share if they are to read one ``matrix``."""
        return tuple(
            (each.column, len(each.levels) if isinstance(each, Category) else None)
            for each in self.features
        )

    def without_knots(self) -> "Coding":
        return Coding(
            [
                each._replace(knots=[]) if isinstance(each, Number) else each
                for each in self.features
            ]
        )

    def matrix(self, table: pa.Table) -> ndarray:
        """A number for each row and feature: the compact form in which long tables are stored."""
        return np.column_stack([feature.values(table) for feature in self.features]).astype(
            float, copy=False
        )

    def rows(self, matrix: ndarray) -> Rows:
        """``matrix`` came from this coding's ``matrix``, and may have further columns."""
        room = len(matrix) * len(self.features) * MOST_ENTRIES  # What is not used is never touched.
        starts = np.zeros(len(matrix) + 1, np.int64)
        columns, values = np.empty(room, np.int32), np.empty(room, FLOAT)
        write_entries(FLOAT)(
            frozen(matrix, float), self._records, self._knots, starts, columns, values
        )
        return self._reader.from_entries(starts, columns[: starts[-1]], values[: starts[-1]])

    def surprises(self, table: pa.Table) -> dict[tuple[str, str], int]:
        """For each column and kind of cell that training did not prepare for, a count of rows."""
        return {
            (each.column, what): int(rows.sum())
            for each in self.features
            for what, rows in each.surprises(table).items()
        }

    def __reduce__(self) -> tuple:
        return Coding, (self.features,)

    def describe(self) -> list[dict[str, Any]]:
        return [feature._asdict() for feature in self.features]

    @classmethod
    def restore(cls, described: list[dict[str, Any]]) -> "Coding":
        features: Any = [(Category if "levels" in each else Number)(**each) for each in described]
        for each in features:
            if isinstance(each, Number) and not each.is_valid:
                raise ValueError("knots must rise, and a spread must be positive")
        return cls(features)
