"""Which rows each network trains on, and which it is judged on.

The rows are dealt into parts, and a fold holds some parts out. The matrix here has the features,
and then two more columns: the target and the row's weight.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...engine import Examples, examples
from ...training.dataset import Dataset
from ..model.coding import Coding

PARTS = 8
# A network on a long table has rows to spare, and differs less from its fellows.
_FEWER_FOLDS, _ROWS_FOR_FEWER = 4, 100_000
_FOLDS_IN_TIME, _LATEST_ONE_IN = 5, 32
NO_ROWS = np.zeros(0, np.int64)


class Split(NamedTuple):
    train: ndarray
    held: ndarray
    networks: int = 1  # How many of each style are trained on it.
    kept: bool = True  # Whether they go into the model, or serve only to choose and to score.


@dataclass(frozen=True)
class Fold:
    """A split, with the matrix as it is to one who has not seen the held-out targets."""

    split: Split
    shared: ndarray  # The matrix, but for...
    score_columns: ndarray  # ...these columns, which hold...
    scores: ndarray  # ...these values.
    stored: Dataset | None = field(default=None)  # A long table's training rows, all of them.

    def matrix(self, rows: ndarray | None = None) -> ndarray:
        if rows is None and not len(self.score_columns):
            return self.shared
        rows = np.arange(len(self.shared)) if rows is None else rows
        matrix = self.shared[rows]
        matrix[:, self.score_columns] = self.scores[rows]
        return matrix


def coded_examples(coding: Coding, matrix: ndarray) -> Examples:
    return examples(coding.rows(matrix), matrix[:, -2:-1], matrix[:, -1], 1)


def deal(units: ndarray, y: ndarray, rng: np.random.RandomState) -> ndarray:
    """Each row's part. A unit's rows stay together, and dealing in order of y makes parts alike."""
    _, units = np.unique(units, return_inverse=True)
    means = np.bincount(units, y) / np.bincount(units)
    parts = np.empty(len(means), np.int64)
    parts[np.lexsort((rng.random_sample(len(means)), means))] = np.arange(len(means)) % PARTS
    return parts[units]


def cuts(keys: ndarray, parts: int = PARTS) -> ndarray:
    """The keys that begin each of about equal parts but the first. Equal keys share a part."""
    ordered = np.sort(keys)
    starts = np.unique(ordered[np.arange(1, parts) * len(keys) // parts])
    later = starts[starts > ordered[0]]
    return later if len(later) else ordered[ordered > ordered[0]][:1]


def periods(times: ndarray) -> ndarray:
    """Each row's part in time. The very latest rows have a short one of their own.

    Without it, no fold would train on a recent change, and so show that following it pays. To make
    room, the first two parts are one: they are never held out.
    """
    starts = np.union1d(cuts(times), cuts(times, _LATEST_ONE_IN)[-1:])
    return starts[1 - PARTS :].searchsorted(times, "right")


def across_parts(parts: ndarray) -> list[Split]:
    """Hold each part out in turn. The last split has every row, for the linear model alone."""
    numbers = parts % (PARTS if len(parts) < _ROWS_FOR_FEWER else _FEWER_FOLDS)
    splits = [
        Split(np.flatnonzero(numbers != number), np.flatnonzero(numbers == number))
        for number in np.unique(numbers)
    ]
    return [*splits, Split(np.arange(len(parts)), NO_ROWS, networks=0)]


def forward_in_time(parts: ndarray) -> list[Split]:
    """Predict each of the last periods from all before it. The model then learns from every row."""
    splits = [
        Split(np.flatnonzero(parts < part), np.flatnonzero(parts == part), kept=False)
        for part in np.unique(parts)[1:][-_FOLDS_IN_TIME:]
    ]
    return [*splits, Split(np.arange(len(parts)), NO_ROWS, networks=3)]


def beside_validation(training_rows: int, rows: int) -> list[Split]:
    networks = PARTS if training_rows < _ROWS_FOR_FEWER else _FEWER_FOLDS
    return [Split(np.arange(training_rows), np.arange(training_rows, rows), networks)]
