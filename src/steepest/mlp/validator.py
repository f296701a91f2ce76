"""Measure a network on validation rows after each epoch."""

import warnings
from typing import Any

from ..engine import total_weight
from ..training.dataset import Dataset
from ..training.state import Validation
from ..training.targets import ALL_WEIGHTS_ZERO


class Validator:
    def __init__(self, mlp: Any, data: Dataset) -> None:
        self._mlp = mlp
        whole = data.read([slice(0, data.rows)]) if data.large else data.arrays
        self._X, self._y, self._weights = whole
        self._examples = mlp._encoder()(*whole)
        if not total_weight(self._examples):
            raise ValueError(f"In the validation set: {ALL_WEIGHTS_ZERO}")
        self._scorer = None
        if mlp.monitor not in ("loss", "score"):
            from sklearn.metrics import get_scorer

            self._scorer = get_scorer(mlp.monitor)

    def __call__(self) -> Validation:
        mlp = self._mlp
        outputs, loss = mlp._model.network.measure(self._examples, mlp._objective())
        if self._scorer:
            weights = {} if self._weights is None else {"sample_weight": self._weights}
            with warnings.catch_warnings():  # The rows lost their column names in validation.
                warnings.filterwarnings("ignore", "X does not have valid feature names")
                score = float(self._scorer(mlp, self._X, self._y, **weights))
        else:
            score = mlp._score_outputs(outputs, self._y, self._weights)
        return Validation(loss, score, -loss if mlp.monitor == "loss" else score)
