"""Code a table's columns as the sparse rows that the networks read."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..engine.records import Rows
from ..engine.rows import Reader, frozen
from ..threads import share_out
from .date_cells import DATE_KINDS, as_floats
from .entries import FEATURE, MOST_ENTRIES, write_entries

FLOAT = np.dtype(np.float32)
# Each number gets this many bins, or fewer if the table would then have too many in all.
_BINS, _BINS_IN_ALL = 64, 4096
_TREE_LEAVES, _TREE_ROWS = 6, 20_000
_MOST_LEVELS = 1000
_DAY = 86_400.0
# Besides the time itself: the season, the day of the week and the time of day, as (unit, period).
_CYCLES = [(_DAY, 365.2425), (_DAY, 7.0), (60.0, 24 * 60.0)]


class Number(NamedTuple):
    """A number shares a weight of one between the two knots around it.

    Then come a smooth copy, which also tells how far it lies beyond the last knot, and a flag for
    a missing value. With a ``period``, the number is floor(x / unit) mod period.
    """

    column: str
    knots: list[float]
    centre: float
    spread: float
    flags_missing: bool
    unit: float = 0.0
    period: float = 0.0

    @property
    def runs(self) -> list[int]:
        return [len(self.knots)] * bool(self.knots) + [1] + [1] * self.flags_missing

    @property
    def summary(self) -> str:
        return ""

    @property
    def is_valid(self) -> bool:
        return len(self.knots) != 1 and bool((np.diff(self.knots) > 0).all()) and self.spread > 0

    def values(self, table: pa.Table) -> ndarray:
        return _cycled(as_floats(table[self.column]), self.unit, self.period)


class Category(NamedTuple):
    """One-hot. The first place is for rare and unseen levels. None, for missing, may be a level."""

    column: str
    levels: list[str | None]

    @property
    def runs(self) -> list[int]:
        return [1] * (1 + len(self.levels))

    @property
    def summary(self) -> str:
        named = [level for level in self.levels if level is not None]
        return f"{len(named):,} levels, such as {named[0][:20]!r}" if named else ""

    def values(self, table: pa.Table) -> ndarray:
        text, levels = table[self.column], pa.array(self.levels, pa.large_string())
        found = pc.index_in(text, levels)
        if found.null_count:
            found = pc.coalesce(found, pc.index_in(_loosely(text), _loosely(levels)))
        return found.fill_null(-1).to_numpy() + 1


def _loosely(text: Any) -> Any:
    """What survives a spreadsheet: not case, nor a code's zeros, nor true for 1."""
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"^0+(\d+)$", r"\1")
    return pc.replace_substring_regex(
        pc.replace_substring_regex(text, "^true$", "1"), "^false$", "0"
    )


def _cycled(x: ndarray, unit: float, period: float) -> ndarray:
    with np.errstate(invalid="ignore"):
        return np.floor(x / unit) % period if period else x


def _learn_number(
    column: str, x: ndarray, y: ndarray, bins: int, unit: float = 0, period: float = 0
) -> Number | None:
    x = _cycled(x, unit, period)
    finite, flags_missing = np.isfinite(x), bool(np.isnan(x).any())
    x, y = x[finite], y[finite]
    distinct, ranks = np.unique(x, return_inverse=True)
    if len(distinct) < 2:  # Only whether it is there can matter.
        if not (flags_missing and len(distinct)):
            return None
        low = float(distinct[0])
        return Number(column, [low, low + max(1, abs(low))], low, 1, True, unit, period)
    quantiles = np.quantile(x, np.linspace(0, 1, bins + 1), method="nearest")
    # A threshold that matters gets a knot on each side, so that a step there is one weight.
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    every = slice(None, None, len(x) // _TREE_ROWS + 1)
    tree = (
        kind(max_leaf_nodes=_TREE_LEAVES, min_samples_leaf=8)
        .fit(ranks[every, None], y[every])
        .tree_
    )
    splits = tree.threshold[tree.feature >= 0].astype(int)
    knots = np.unique(np.concatenate([quantiles, distinct[splits], distinct[splits + 1]]))
    low, centre, high = np.quantile(x, [0.25, 0.5, 0.75], method="nearest").tolist()
    spread = high - low or float(distinct[-1] / 2 - distinct[0] / 2) or 1.0
    return Number(column, knots.tolist(), centre, spread, flags_missing, unit, period)


def _learn_category(column: str, text: Any) -> Category | None:
    counted = pc.value_counts(text)
    counts = counted.field("counts").to_numpy()
    # A level that comes once can only be memorised. Together, such levels teach about unseen ones.
    common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, (counts > 1).sum())]
    if len(counts) < 2 or not len(common):
        return None
    levels = counted.field("values").take(common).to_pylist()
    return Category(column, sorted(levels, key=lambda level: (level is None, level)))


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
                return [_learn_category(name, table[name])]
            cycles = _CYCLES if kinds[name] in DATE_KINDS else []
            x = as_floats(table[name])
            whole = _learn_number(name, x, y, bins)
            return [whole, *(_learn_number(name, x, y, bins, *cycle) for cycle in cycles if whole)]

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

    def count_unknown(self, table: pa.Table) -> dict[str, int]:
        """For each category, how many rows have none of its levels."""
        categories = (each for each in self.features if isinstance(each, Category))
        return {each.column: int((each.values(table) == 0).sum()) for each in categories}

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
