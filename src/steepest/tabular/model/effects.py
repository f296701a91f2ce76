"""How the mean prediction changes with one column: its partial dependence (Friedman, 2001)."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

_ROWS, _POINTS, _LEVELS = 200, 30, 12


class Effect(NamedTuple):
    values: list  # Numbers or times in order, or the commonest levels.
    outputs: ndarray  # For each, the mean prediction: a number, or a probability for each class.


def partial_dependence(
    predict: Callable[[pa.Table], ndarray], table: pa.Table, column: str, kind: str
) -> Effect | None:
    """None for a column whose values cannot be laid along an axis."""
    if kind in ("text", "vector", "ignore") or not len(cells := table[column].drop_null()):
        return None
    if kind == "category":
        values = [level for level, _ in Counter(cells.to_pylist()).most_common(_LEVELS)]
    else:
        positions = (np.linspace(0.01, 0.99, _POINTS) * len(cells)).astype(int)
        values = cells.sort().take(positions).unique().to_pylist()
    rows = np.random.RandomState(0).permutation(len(table))[:_ROWS]
    grid = pa.array(values, cells.type).take(np.arange(len(values)).repeat(len(rows)))
    varied = table.take(np.tile(rows, len(values)))
    outputs = predict(varied.set_column(table.column_names.index(column), column, grid))
    return Effect(values, outputs.reshape(len(values), len(rows), *outputs.shape[1:]).mean(axis=1))
