"""What training measured on rows that it held out. It is not saved with the model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..training.targets import Classes, Targets


class SecondOpinion(NamedTuple):
    """Predictions for later dates, or for new ids, from a small extra fit."""

    question: str  # "time" or "groups".
    column: str
    y: ndarray
    prediction: ndarray
    weights: ndarray


class HeldOut(NamedTuple):
    table: pa.Table
    y: ndarray
    weights: ndarray
    prediction: ndarray  # Nothing that made a row's prediction was chosen by that row's target.
    units: ndarray  # Rows that are not independent of each other share a number.
    score: float  # Accuracy or R².
    score_error: float
    question: str  # "rows", "groups", "time" or "validation".
    rows: ndarray  # Where these lie among the rows that were in memory.
    slots: int  # How many rows ``prediction_by_row`` has.
    importance: Callable[[], dict[str, float]]
    second_opinion: Callable[[], SecondOpinion | None]

    def prediction_by_row(self) -> ndarray:
        """With NaN for the earliest rows of a table in time order, which nothing can predict."""
        if self.slots == len(self.rows):
            return self.prediction
        aligned = np.full((self.slots, *self.prediction.shape[1:]), np.nan)
        aligned[self.rows] = self.prediction
        return aligned


def score_with_error(
    targets: Targets, y: ndarray, prediction: ndarray, weights: ndarray, units: ndarray
) -> tuple[float, float]:
    """Accuracy or R², and its standard error when the units are independent of each other.

    Both are 1 − Σ misses / Σ chances, and the error of that ratio comes from the delta method.
    """
    if isinstance(targets, Classes):
        misses, chances = weights * (targets.labels[prediction.argmax(axis=1)] != y), weights
    else:
        y, scale = y.astype(float), targets.scaling.scale[0]  # Raw squares could overflow.
        mean = np.average(y, weights=weights) if weights.any() else 0
        misses, chances = (weights * ((y - guess) / scale) ** 2 for guess in (prediction, mean))
    if not chances.any():
        return float(np.allclose(prediction, y)) if weights.any() else math.nan, math.nan
    ratio = misses.sum() / chances.sum()
    influence = np.bincount(np.unique(units, return_inverse=True)[1], misses - ratio * chances)
    if len(influence) < 2:
        return float(1 - ratio), math.nan
    return float(1 - ratio), float(
        influence.std(ddof=1) * math.sqrt(len(influence)) / chances.sum()
    )
