"""Notice the cells of new rows that training did not prepare the model for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...support.words import count
from .features import Category, Feature, Number

Surprises = Counter[tuple[str, str]]  # For a column and a kind of cell, how many rows have one.
_UNKNOWN = "a level that was rare or unseen in training"
_FAR = "a value far outside training's range"
_GAP = "a gap, where training had none,"
_MOST_NAMED = 10


class Ranges(NamedTuple):
    """What is ordinary in each column of the matrix of features."""

    low: ndarray
    high: ndarray
    had_gaps: ndarray

    @classmethod
    def around(
        cls, features: Sequence[Feature], low: ndarray, high: ndarray, had_gaps: ndarray
    ) -> "Ranges":
        """From training's extremes. A number may lie as far beyond them as they lie apart."""
        widths = [feature.width for feature in features]
        is_plain = np.repeat([isinstance(f, Number) and not f.period for f in features], widths)
        with np.errstate(over="ignore"):
            span = np.where(high > low, high - low, np.maximum(1, abs(low)))
            low, high = (
                np.where(is_plain, low - span, -np.inf),
                np.where(is_plain, high + span, np.inf),
            )
        firsts = np.cumsum(widths) - widths
        low[firsts[[isinstance(feature, Category) for feature in features]]] = 1  # 0 is unknown.
        return cls(low, high, had_gaps.astype(bool) | ~is_plain)

    def surprises(self, features: Sequence[Feature], matrix: ndarray) -> Surprises:
        odd = ~((matrix >= self.low) & (matrix <= self.high))
        found = Surprises()
        if not odd.any():
            return found
        gaps = np.isnan(matrix).sum(axis=0)
        far, gaps = odd.sum(axis=0) - gaps, gaps * ~self.had_gaps
        ends = np.cumsum([feature.width for feature in features])
        for column in np.flatnonzero(far + gaps):
            feature = features[int(ends.searchsorted(column, "right"))]
            found[feature.column, _FAR if isinstance(feature, Number) else _UNKNOWN] += int(
                far[column]
            )
            found[feature.column, _GAP] += int(gaps[column])
        return +found


def describe_surprises(surprises: Mapping[tuple[str, str], int]) -> list[str]:
    """Sentences for the user, the commonest first."""
    ranked = sorted(surprises.items(), key=lambda item: -item[1])
    sentences = [
        f"{count(rows, 'row')} {'has' if rows == 1 else 'have'} {what} in {column!r}."
        for (column, what), rows in ranked[:_MOST_NAMED]
    ]
    others = {column for (column, _), _ in ranked[_MOST_NAMED:]}
    return sentences + [f"There are such cells in {count(len(others), 'other column')}."] * bool(
        others
    )
