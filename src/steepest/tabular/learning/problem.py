"""Turn arranged rows into all that the networks train on: features, a matrix and folds."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...support.threads import share_out
from ...tables import Batch, Schema
from ..model.features import Feature, Number, matrix_of
from .arranging import Arrangement
from .codings import Codings
from .columns import YEAR_IN_DAYS, Choice, read_column
from .folds import PARTS, Fold, Split
from .goal import Goal
from .members import Task
from .scores import UNSEEN, Scorer, designs_of, score_columns

_PERIODS_AHEAD = 2  # The score is for one period ahead. Beyond this many, predicting warns.


class Problem(NamedTuple):
    features: list[Feature]
    notes: Mapping[str, str]  # For each column that was read.
    task: Task
    signals: ndarray
    codings: Codings
    views: list[ndarray]  # Sets of the matrix's columns. Each style is tried on each.
    folds: list[Fold]  # The last has all the training rows.
    rows: int  # How many those are, in the whole table.
    horizon: ndarray  # For each column. Only the time has one: how far ahead the score holds.


def pose(arrangement: Arrangement, schema: Schema, goal: Goal, rows: int, threads: int) -> Problem:
    batch, in_memory = arrangement.batch, len(arrangement.splits[-1].train)
    training = batch.table.slice(0, in_memory)
    readings = share_out(
        lambda column: read_column(
            column, training[column.name], goal.score_count, rows / in_memory
        ),
        schema.used,
        threads,
    )
    notes = {column.name: each.note for column, each in zip(schema.used, readings, strict=True)}
    choices = [choice for reading in readings for choice in reading.choices]
    if not choices:
        raise ValueError(
            "No column can be learned from: each is constant, empty, an id or left out."
        )

    matrices = _Matrices(choices, goal, arrangement)
    scorers = share_out(matrices.scorer, arrangement.splits, threads if matrices.designs else 1)
    folds = [
        matrices.fold(split, scorer)
        for split, scorer in zip(arrangement.splits, scorers, strict=True)
    ]
    places, derived = _layout(choices)
    matrix = folds[-1].matrix()
    codings = Codings(matrix, matrices.signals, places, derived, in_memory)
    views, horizon = [np.arange(len(places))], np.full(len(places), np.inf)
    if batch.time is not None:
        is_time = (matrix[:, :-2] == batch.time[:, None]).all(axis=0)
        horizon[is_time] = batch.time.max() + _PERIODS_AHEAD / PARTS * np.ptp(batch.time)
        drifting = _drifting(matrix[:, :-2], places, batch)
        codings.drifting, steady = drifting & ~derived, ~drifting & ~_seasons(choices)
        views += [np.flatnonzero(steady)] if 0 < steady.sum() < len(steady) else []
    features = scorers[-1].features(choices)
    signals = matrices.signals
    return Problem(features, notes, goal.task, signals, codings, views, folds, rows, horizon)


class _Matrices:
    """Makes each fold's matrix, with scores that know nothing of the rows that it holds out."""

    def __init__(self, choices: list[Choice], goal: Goal, arrangement: Arrangement) -> None:
        self._choices, self._goal, self._arrangement = choices, goal, arrangement
        self._columns = score_columns(choices)
        self._shared = self._unscored(arrangement.batch)
        self.designs = designs_of(choices, arrangement.batch.table)
        self.signals = goal.signals(self._shared[:, -2])

    def _unscored(self, batch: Batch) -> ndarray:
        features = matrix_of([choice.feature for choice in self._choices], batch.table)
        return np.hstack([features, self._goal.columns(batch)])

    def scorer(self, split: Split) -> Scorer:
        rows = split.train
        designs = [design[rows] for design in self.designs]
        signals = self.signals[rows] if designs else self.signals[:0]
        rows = rows[: len(signals)]
        return Scorer(designs, signals, self._shared[rows, -1], self._arrangement.parts[rows])

    def fold(self, split: Split, scorer: Scorer) -> Fold:
        parts, long_table = np.full(len(self._shared), UNSEEN), self._arrangement.long_table
        parts[split.train] = self._arrangement.parts[split.train]
        stored = None
        if long_table:
            to_matrix = functools.partial(self._scored, scorer)
            stored = long_table.spool(to_matrix, with_held=not len(split.held))
        return Fold(split, self._shared, self._columns, scorer.scores(self.designs, parts), stored)

    def _scored(self, scorer: Scorer, batch: Batch, parts: ndarray) -> ndarray:
        matrix = self._unscored(batch)
        matrix[:, self._columns] = scorer.scores(designs_of(self._choices, batch.table), parts)
        return matrix


def _layout(choices: list[Choice]) -> tuple[ndarray, ndarray]:
    """For each column of the matrix: its one-hot width, and whether it is a derived number."""
    widths = [choice.feature.width for choice in choices]
    places = np.zeros(sum(widths), int)
    places[np.cumsum(widths) - widths] = [choice.places for choice in choices]
    return places, np.repeat([not isinstance(c.feature, Number) for c in choices], widths)


def _seasons(choices: list[Choice]) -> ndarray:
    is_season = [getattr(choice.feature, "period", 0) == YEAR_IN_DAYS for choice in choices]
    return np.repeat(is_season, [choice.feature.width for choice in choices])


def _drifting(matrix: ndarray, places: ndarray, batch: Batch) -> ndarray:
    """The columns whose latest values are often new: out of the earlier range, or new levels."""
    assert batch.time is not None
    is_late = batch.time > min(
        np.quantile(batch.time, 0.75), np.nextafter(batch.time.max(), -np.inf)
    )
    early, late = matrix[~is_late], matrix[is_late]
    is_new = (late < np.fmin.reduce(early)) | (late > np.fmax.reduce(early))
    for column in np.flatnonzero(places):
        is_new[:, column] = ~np.isin(late[:, column], early[:, column])
    return is_new.mean(axis=0) > 1 / 3
