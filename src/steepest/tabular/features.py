"""The two kinds of feature that a column becomes, and how each is learned."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..tables.date_cells import as_floats

_TREE_LEAVES, _TREE_ROWS = 6, 20_000
_MOST_LEVELS = 1000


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

    def surprises(self, table: pa.Table) -> dict[str, ndarray]:
        if self.period:
            return {}
        x, low, high = self.values(table), self.knots[0], self.knots[-1]
        far = (x < low - (high - low)) | (x > high + (high - low))
        gaps = np.isnan(x) & (not self.flags_missing)
        return {
            "a value far outside training's range": far,
            "a gap, where training had none,": gaps,
        }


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

    def surprises(self, table: pa.Table) -> dict[str, ndarray]:
        return {"a level that was rare or unseen in training": self.values(table) == 0}


def _loosely(text: Any) -> Any:
    """What survives a spreadsheet: not case, nor a code's zeros, nor true for 1."""
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"^0+(\d+)$", r"\1")
    return pc.replace_substring_regex(
        pc.replace_substring_regex(text, "^true$", "1"), "^false$", "0"
    )


def _cycled(x: ndarray, unit: float, period: float) -> ndarray:
    with np.errstate(invalid="ignore"):
        return np.floor(x / unit) % period if period else x


def learn_number(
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


def learn_category(column: str, text: Any) -> Category | None:
    counted = pc.value_counts(text)
    counts = counted.field("counts").to_numpy()
    # A level that comes once can only be memorised. Together, such levels teach about unseen ones.
    common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, (counts > 1).sum())]
    if len(counts) < 2 or not len(common):
        return None
    levels = counted.field("values").take(common).to_pylist()
    return Category(column, sorted(levels, key=lambda level: (level is None, level)))
