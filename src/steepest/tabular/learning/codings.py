"""Learn how to code the matrix of features: centres, spreads, knots, and which columns to read."""

import functools

import numpy as np
from numpy import ndarray

from ..model.coding import RULE, Coding

# A smooth copy levels off this many spreads out, and is cut off where its square is still safe.
REACH, FARTHEST = 3.0, 1e6
# Each number gets this many bins, or fewer if the rows are few or the columns many.
_BINS, _LEAST_BINS, _BINS_IN_ALL, _ROWS_A_BIN = 64, 4, 4096, 8
_TREE_SPLITS, _TREE_ROWS, _LEAST_LEAF = 5, 20_000, 8
_MOST_SIGNALS = 8
_CELLS_MEASURED = 1 << 22


class Codings:
    """Makes codings of one matrix. Only ``strongest`` and ``knotted`` look at targets.

    They see only the rows that they are given, so that no fold's coding knows its held-out rows.
    """

    def __init__(
        self, matrix: ndarray, signals: ndarray, places: ndarray, derived: ndarray, rows: int
    ) -> None:
        """The first ``rows`` rows are for training. A ``derived`` column never gets knots."""
        self._matrix, self._signals, self._derived = matrix, signals[:, :_MOST_SIGNALS], derived
        features = matrix[:rows, : len(places)]
        self.low, self.high = np.fmin.reduce(features), np.fmax.reduce(features)
        self._ordered = np.sort(features[:: features.size // _CELLS_MEASURED + 1], axis=0)
        self._filled = (~np.isnan(self._ordered)).sum(axis=0)
        low, centre, high = np.nan_to_num(self._quantiles([0.25, 0.5, 0.75], slice(None)))
        self.rules = rules = np.zeros(len(places), RULE)
        rules["source"], rules["places"], rules["centre"] = np.arange(len(places)), places, centre
        rules["flags_missing"] = np.isnan(features).any(axis=0)
        half_range = self.high / 2 - self.low / 2
        rules["spread"] = np.where(high > low, high - low, np.where(half_range > 0, half_range, 1))
        rules["low"], rules["high"], rules["bend"] = -FARTHEST, FARTHEST, REACH**-2
        self.drifting = np.zeros(len(places), bool)
        self._ranks = functools.cache(self._rank)

    def _quantiles(self, levels: list[float] | ndarray, columns: slice) -> ndarray:
        last = np.maximum(self._filled[columns] - 1, 0)
        positions = np.outer(levels, last).round().astype(int)
        return np.take_along_axis(self._ordered[:, columns], positions, axis=0)

    def smooth(self, columns: ndarray) -> Coding:
        return Coding(self.rules[columns], np.zeros(0))

    def for_network(self, columns: ndarray, rows: ndarray, has_knots: bool) -> Coding:
        """A number that drifts with time is held within its range in ``rows``.

        Later rows lie beyond that range, where a network's slope is arbitrary. They get its level
        at the edge. Following a trend is left to the linear model.
        """
        coding = self.knotted(columns, rows) if has_knots else self.smooth(columns)
        drifting = np.flatnonzero(self.drifting[columns] & (coding.rules["places"] == 0))
        if not len(drifting):
            return coding
        rules, knots = coding.rules.copy(), coding.knots_by_rule()
        for number in drifting:
            values, rule = self._matrix[rows, columns[number]], rules[number]
            ends = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
            rule["low"], rule["high"] = (ends - rule["centre"]) / rule["spread"]
            clipped = np.unique(knots[number].clip(*ends))
            knots[number] = clipped if len(clipped) > 1 else clipped[:0]
        rules["knots"] = [len(each) for each in knots]
        return Coding(rules, np.concatenate(knots))

    def straight(self, columns: ndarray) -> Coding:
        """For a linear model: numbers are not bent, but are cut off well beyond their range."""
        rules, low, high = self.rules[columns], self.low[columns], self.high[columns]
        with np.errstate(over="ignore"):
            for name, limit in (("low", low - (high - low)), ("high", high + (high - low))):
                rules[name] = ((limit - rules["centre"]) / rules["spread"]).clip(
                    -FARTHEST, FARTHEST
                )
        rules["bend"] = 0
        return Coding(rules, np.zeros(0))

    def knotted(self, columns: ndarray, rows: ndarray, bins: int | None = None) -> Coding:
        """Knots at quantiles, and on each side of the thresholds that matter most in ``rows``."""
        bins = bins or min(_BINS_IN_ALL // len(columns), len(self._matrix) // _ROWS_A_BIN, _BINS)
        levels = np.linspace(0, 1, max(bins, _LEAST_BINS) + 1)
        given = np.zeros(len(self._matrix), bool)
        given[rows] = True
        rules = self.rules[columns]
        knots = [self._knots(column, levels, given) for column in columns.tolist()]
        rules["knots"] = [len(each) for each in knots]
        return Coding(rules, np.concatenate(knots))

    def _knots(self, column: int, levels: ndarray, given: ndarray) -> ndarray:
        low, high = self.low[column], self.high[column]
        if self.rules["places"][column] or self._derived[column] or not low < high:
            return np.zeros(0)
        quantiles = self._quantiles(levels, slice(column, column + 1)).ravel()
        knots = np.unique([low, high, *quantiles[~np.isnan(quantiles)]])
        if not given.any():
            return knots
        rows, distinct, ranks = self._ranks(column)
        if len(distinct) <= len(knots):
            return knots
        mine = given[rows]
        # With a knot on each side, a step at a threshold is one weight.
        sides = _thresholds(ranks[mine], self._signals[rows[mine]])
        return np.union1d(knots, distinct[sides])

    def _rank(self, column: int) -> tuple[ndarray, ndarray, ndarray]:
        """Some rows that have a value, their distinct values, and each row's rank among those."""
        rows = np.flatnonzero(~np.isnan(self._matrix[:, column]))
        rows = rows[:: len(rows) // _TREE_ROWS + 1]
        return rows, *np.unique(self._matrix[rows, column], return_inverse=True)

    def strongest(self, columns: ndarray, matrix: ndarray, signals: ndarray, most: int) -> ndarray:
        """The ``most`` columns that correlate best with the target in these rows."""
        if len(columns) <= most:
            return columns
        every = slice(None, None, len(matrix) * len(columns) // _CELLS_MEASURED + 1)
        coding, signals = self.smooth(columns), signals[every]
        X, centred = coding.sparse(matrix[every]), signals - signals.mean(axis=0)
        variation = (X * X).sum(axis=0) - X.sum(axis=0) ** 2 / len(centred)
        explained = np.square(X.T @ centred).sum(axis=1) / np.maximum(variation, 1e-3)
        best = np.argsort(-np.maximum.reduceat(explained, coding.starts), kind="stable")[:most]
        return columns[np.sort(best)]


def _thresholds(ranks: ndarray, signals: ndarray) -> list[int]:
    """The ranks on each side of the splits of a small regression tree, grown best first."""
    counts = np.bincount(ranks)
    present = np.flatnonzero(counts)
    sums = np.array([counts, *(np.bincount(ranks, signal) for signal in signals.T)])[:, present]
    totals = np.pad(sums.cumsum(axis=1), [(0, 0), (1, 0)])

    def best_split(start: int, stop: int) -> tuple[float, int, int, int]:
        left = totals[:, start + 1 : stop] - totals[:, start, None]
        whole = totals[:, stop] - totals[:, start]
        if not left.size:
            return 0.0, start, start, stop
        right_rows = whole[0] - left[0]
        excess = left[1:] - np.outer(whole[1:] / whole[0], left[0])
        gains = np.square(excess).sum(axis=0) * whole[0] / (left[0] * right_rows)
        gains[np.minimum(left[0], right_rows) < _LEAST_LEAF] = 0
        return float(gains.max()), start, start + 1 + int(gains.argmax()), stop

    leaves, sides = [best_split(0, len(present))], list[int]()
    while len(sides) < 2 * _TREE_SPLITS and (best := max(leaves))[0] > 0:
        _, start, middle, stop = best
        leaves.remove(best)
        leaves += [best_split(start, middle), best_split(middle, stop)]
        sides += present[middle - 1 : middle + 1].tolist()
    return sides
