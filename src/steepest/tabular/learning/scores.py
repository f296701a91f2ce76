"""Scores: what a ridge model of one rich column alone says about the target.

Free text, long vectors and thousands of levels are too wide for a network to learn from directly,
so it reads their scores. A training row's score comes from a model that did not see the row's
part of the table. Otherwise the network would trust scores more than new rows justify.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..model.features import Feature
from .columns import Choice
from .folds import PARTS

UNSEEN = PARTS  # The part of a row that none of the ridge models learned from.
MOST_SCORES = 32  # For one column. Classes beyond the commonest get none.
# Every design has rows of about unit length, so the same penalties serve all. The first suits a
# noisy target, and each later one is taken if it cuts the held-out error by enough.
_PENALTIES, _LEAST_GAIN = (2.0, 0.4, 0.08, 0.016, 0.003), 0.02
# The share of its first residual that a solution may leave, from zero and from an earlier solution.
_TOLERANCE, _TOLERANCE_IN_REFINING, _MOST_ITERATIONS = 0.03, 0.2, 30


def designs_of(choices: Sequence[Choice], table: pa.Table) -> list[Any]:
    scored: list[Any] = [choice.feature for choice in choices if choice.scores]
    return [feature.design(table[feature.column]) for feature in scored]


def score_columns(choices: Sequence[Choice]) -> ndarray:
    """Where the scores lie in the matrix of features."""
    ends = np.cumsum([choice.feature.width for choice in choices]).tolist()
    spans = (range(end - choice.scores, end) for end, choice in zip(ends, choices, strict=True))
    return np.array([column for span in spans for column in span], int)


class Scorer:
    """For each design, one ridge model that leaves out each part, and one of all the rows.

    The left-out parts choose the penalty. The rows that a fold holds out have no say in it.
    """

    def __init__(self, designs: list[Any], signals: ndarray, weights: ndarray, parts: ndarray):
        """``signals`` has a column for each score. Rows to be left out have no weight."""
        weights = weights / (weights[weights > 0].mean() if weights.any() else 1)
        masks = (weights[:, None] * (parts[:, None] != np.arange(PARTS + 1))).astype(np.float32)
        centred = (signals - weights @ signals / (weights.sum() or 1)).astype(np.float32)
        self._models = [_models(design, centred, masks, parts) for design in designs]

    def scores(self, designs: list[Any], parts: ndarray) -> ndarray:
        scores = [np.zeros((len(parts), models.shape[-1]), np.float32) for models in self._models]
        for part in np.unique(parts):
            rows = np.flatnonzero(parts == part)
            for out, design, models in zip(scores, designs, self._models, strict=True):
                out[rows] = design[rows] @ models[:, part]
        return np.hstack([np.zeros((len(parts), 0), np.float32), *scores])

    def features(self, choices: Sequence[Choice]) -> list[Feature]:
        """The features for new rows, which are scored by the models of all the rows."""
        models, features = iter(self._models), list[Feature]()
        for choice in choices:
            feature: Any = choice.feature
            if choice.scores:
                others = feature.projection[:, : -choice.scores]
                projection = np.hstack([others, next(models)[:, UNSEEN]])
                feature = dataclasses.replace(feature, projection=projection)
            features.append(feature)
        return features


def _models(X: Any, signals: ndarray, masks: ndarray, parts: ndarray) -> ndarray:
    """Weights for each column of X, mask and signal. The first signal chooses the penalty."""
    ridge, y, weights = _Ridge(X, masks), signals[:, 0], masks[:, UNSEEN]
    penalty, best, least_error = _PENALTIES[0], None, np.inf
    for weaker in _PENALTIES:
        solution = ridge.solve(y, weaker, start=best)
        error = _error_once_rescaled((X @ solution)[np.arange(len(y)), parts], y, weights)
        if best is not None and not error < (1 - _LEAST_GAIN) * least_error:
            break
        penalty, best, least_error = weaker, solution, error
    assert best is not None
    others = [ridge.solve(signal, penalty) for signal in signals.T[1:]]
    return np.stack([best, *others], axis=-1)


def _error_once_rescaled(scores: ndarray, y: ndarray, weights: ndarray) -> float:
    """A network can undo a shrinkage that is the same for every row, so that is no error."""
    slope = max(weights @ (scores * y), 0) / (weights @ scores**2 or 1)
    return float(weights @ (y - slope * scores) ** 2)


class _Ridge:
    """Solves (XᵀMX + penalty·I)·w = XᵀMy for each column M of ``masks``, by conjugate gradients."""

    def __init__(self, X: Any, masks: ndarray) -> None:
        self._X, self._masks, self._squares = X, masks, (X * X).T @ masks

    def solve(self, y: ndarray, penalty: float, start: ndarray | None = None) -> ndarray:
        X, masks = self._X, self._masks
        tolerance = _TOLERANCE if start is None else _TOLERANCE_IN_REFINING
        solution = np.zeros_like(self._squares) if start is None else start.copy()
        errors = y[:, None] if start is None else y[:, None] - X @ start
        residual = X.T @ (masks * errors) - penalty * solution
        diagonal = self._squares + penalty  # Dividing by it solves one-hot rows in one step.
        direction = residual / diagonal
        size = first_size = (residual * direction).sum(axis=0)
        for _ in range(_MOST_ITERATIONS):
            if (size <= tolerance**2 * first_size).all():
                break
            image = X.T @ (masks * (X @ direction)) + penalty * direction
            step = size / np.maximum((direction * image).sum(axis=0), 1e-30)
            solution += step * direction
            residual -= step * image
            scaled = residual / diagonal
            size, last_size = (residual * scaled).sum(axis=0), size
            direction = scaled + size / np.maximum(last_size, 1e-30) * direction
        return solution
