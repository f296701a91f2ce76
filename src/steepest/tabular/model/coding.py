"""Code the matrix of features as the sparse rows that a network reads.

A category is one-hot. A number has up to three parts, in this order:

- it shares a weight of one between the two knots around it;
- a smooth copy, z / sqrt(1 + bend·z²) for z = clip((x − centre) / spread, low, high);
- a flag for a missing value, which is otherwise taken to be the centre.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ...engine import Reader, Rows, entry_point, frozen

FLOAT = np.dtype(np.float32)
_MOST_ENTRIES = 4  # Of one row, for one rule.
# How one column of the matrix is coded.
RULE = np.dtype(
    [
        ("source", np.int32),  # Which column.
        ("places", np.int32),  # A category's one-hot width. Later levels share place 0.
        ("knots", np.int32),  # How many a number has: none, or two or more.
        ("flags_missing", np.int32),
        ("centre", float),
        ("spread", float),
        ("low", float),
        ("high", float),
        ("bend", float),
    ]
)


@entry_point
def write_entries(
    matrix: ndarray,
    rules: ndarray,
    knots: ndarray,
    starts: ndarray,
    columns: ndarray,
    values: ndarray,
) -> None:
    """Fill the CSR arrays ``starts``, ``columns`` and ``values``. A zero is overwritten."""
    entry = 0
    for row in range(len(matrix)):
        column, first_knot = 0, 0
        for rule in rules:
            x = matrix[row, rule.source]
            if rule.places:
                columns[entry], values[entry] = column + (int(x) if 0 < x < rule.places else 0), 1
                entry, column = entry + 1, column + rule.places
                continue
            missing = math.isnan(x)
            x = rule.centre if missing else x
            if rule.knots:
                below, span = first_knot, rule.knots - 1
                while span > 1:  # A bisection without branches, which would be mispredicted.
                    below += span // 2 * (knots[below + span // 2] <= x)
                    span -= span // 2
                share = min(max((x - knots[below]) / (knots[below + 1] - knots[below]), 0.0), 1.0)
                for side, weight in enumerate((1 - share, share)):
                    columns[entry], values[entry] = column + below - first_knot + side, weight
                    entry += weight != 0
                column, first_knot = column + rule.knots, first_knot + rule.knots
            z = min(max((x - rule.centre) / rule.spread, rule.low), rule.high)
            columns[entry], values[entry] = column, z / math.sqrt(1 + rule.bend * z * z)
            entry += z != 0
            if missing and rule.flags_missing:
                columns[entry], values[entry] = column + 1, 1
                entry += 1
            column += 1 + rule.flags_missing
        starts[row + 1] = entry


class Coding:
    """``rules`` has a record for each column that is read. ``knots`` has their knots in turn."""

    def __init__(self, rules: ndarray, knots: ndarray) -> None:
        self.rules, self.knots = frozen(rules, RULE), frozen(knots, float)
        _check(self.rules, self.knots)
        is_number = rules["places"] == 0
        self.widths = np.where(
            is_number, rules["knots"] + 1 + rules["flags_missing"], rules["places"]
        )
        self.starts = np.cumsum(self.widths) - self.widths
        self.width = int(self.widths.sum())
        self._columns_needed = int(rules["source"].max()) + 1
        self._reader = Reader(self.width, FLOAT)

    def __reduce__(self) -> tuple:
        return Coding, (self.rules, self.knots)

    @property
    def sources(self) -> ndarray:
        """For each of a network's inputs, the column of the matrix that it comes from."""
        return self.rules["source"].repeat(self.widths)

    @property
    def input_groups(self) -> tuple[int, ...]:
        """A number's knots form a group, which the optimiser treats as one function."""
        return tuple(
            size
            for knots, width in zip(self.rules["knots"].tolist(), self.widths.tolist(), strict=True)
            for size in [knots] * (knots > 0) + [1] * (width - knots)
        )

    def knots_by_rule(self) -> list[ndarray]:
        return np.split(self.knots, np.cumsum(self.rules["knots"])[:-1])

    def rows(self, matrix: ndarray) -> Rows:
        if matrix.shape[1] < self._columns_needed:  # Compiled code has no bounds checks.
            raise ValueError("This matrix does not fit the coding.")
        room = len(matrix) * len(self.rules) * _MOST_ENTRIES  # What is not used is never touched.
        starts = np.zeros(len(matrix) + 1, np.int64)
        columns, values = np.empty(room, np.int32), np.empty(room, FLOAT)
        write_entries(FLOAT)(frozen(matrix, float), self.rules, self.knots, starts, columns, values)
        return self._reader.from_entries(starts, columns[: starts[-1]], values[: starts[-1]])

    def sparse(self, matrix: ndarray) -> Any:
        """``rows``, as a SciPy array."""
        from scipy.sparse import csr_array

        rows = self.rows(matrix)
        return csr_array((rows.values, rows.columns, rows.starts), (len(matrix), self.width))


def _check(rules: ndarray, knots: ndarray) -> None:
    """Compiled code has no bounds checks, and a coding may come from a damaged file."""
    counts, places = rules["knots"], rules["places"]
    sound = (
        min(rules["source"].min(), places.min(), counts.min()) >= 0
        and knots.shape == (counts.sum(),)
        and not (
            (counts == 1) | (counts > 0) & (places > 0) | (rules["flags_missing"] >> 1 != 0)
        ).any()
    )
    if sound:
        owners = np.arange(len(rules)).repeat(counts)
        sound = ((knots[1:] > knots[:-1]) | (owners[1:] > owners[:-1])).all()
    if not (sound and (rules["spread"] > 0).all()):
        raise ValueError("knots must rise, and a spread must be positive")
