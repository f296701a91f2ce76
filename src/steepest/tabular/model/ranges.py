"""Notice the cells of new rows that training did not prepare the model for."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...support.words import count
from .features import Category, Feature, Number, Text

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
        texts = {feature.column for feature in features if isinstance(feature, Text)}
        are_levels = [isinstance(f, Category) and f.column not in texts for f in features]
        low[firsts[are_levels]] = 1  # An unknown level is 0. A new text is no surprise.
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


class Watcher:
    """Gives one warning for all the batches of an input."""

    def __init__(self, ranges: Ranges, features: Sequence[Feature]) -> None:
        self._ranges, self._features = ranges, features
        self._found: Surprises | None = Surprises()

    def check(self, matrix: ndarray) -> ndarray:
        found = self._ranges.surprises(self._features, matrix)
        if self._found is None:
            _warn(found)
        elif found:
            self._found.update(found)
        return matrix

    def finish(self, is_lazy: bool) -> None:
        """A lazy result's batches are still to come, and will each warn for themselves."""
        if not is_lazy:
            _warn(self._found)
        self._found = None


def _warn(surprises: Surprises | None) -> None:
    if surprises:  # The level is that of whoever called an estimator's method.
        warnings.warn(" ".join(describe_surprises(surprises)), stacklevel=6)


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
