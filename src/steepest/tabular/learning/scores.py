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
# Every design has rows of about unit length, so one penalty serves all. The network rescales.
_PENALTY = 2.0
_TOLERANCE, _MOST_ITERATIONS = 0.03, 30


def designs_of(choices: Sequence[Choice], table: pa.Table) -> list[Any]:
    scored: list[Any] = [choice.feature for choice in choices if choice.scores]
    return [feature.design(table[feature.column]) for feature in scored]


def score_columns(choices: Sequence[Choice]) -> ndarray:
    """Where the scores lie in the matrix of features."""
    ends = np.cumsum([choice.feature.width for choice in choices]).tolist()
    spans = (range(end - choice.scores, end) for end, choice in zip(ends, choices, strict=True))
    return np.array([column for span in spans for column in span], int)


class Scorer:
    """For each design, one ridge model that leaves out each part, and one of all the rows."""

    def __init__(self, designs: list[Any], signals: ndarray, weights: ndarray, parts: ndarray):
        """``signals`` has a column for each score. Rows to be left out have no weight."""
        weights = weights / (weights[weights > 0].mean() if weights.any() else 1)
        masks = (weights[:, None] * (parts[:, None] != np.arange(PARTS + 1))).astype(np.float32)
        centred = (signals - weights @ signals / (weights.sum() or 1)).astype(np.float32)
        self._models = [
            np.stack([_ridge(design, signal, masks) for signal in centred.T], axis=-1)
            for design in designs
        ]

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


def _ridge(X: Any, y: ndarray, masks: ndarray) -> ndarray:
    """Solve (XᵀMX + penalty·I)·w = XᵀMy for each column M of ``masks``, by conjugate gradients."""
    residual = X.T @ (masks * y[:, None])
    diagonal = (X * X).T @ masks + _PENALTY  # Dividing by it solves one-hot rows in one step.
    solution, direction = np.zeros_like(residual), residual / diagonal
    size = first_size = (residual * direction).sum(axis=0)
    for _ in range(_MOST_ITERATIONS):
        if (size <= _TOLERANCE**2 * first_size).all():
            break
        image = X.T @ (masks * (X @ direction)) + _PENALTY * direction
        step = size / np.maximum((direction * image).sum(axis=0), 1e-30)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        size, last_size = (residual * scaled).sum(axis=0), size
        direction = scaled + size / np.maximum(last_size, 1e-30) * direction
    return solution
