"""``TabularClassifier`` and ``TabularRegressor``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from ..training.scaling import Scaling
from ..training.targets import ALL_WEIGHTS_ZERO, Classes, Extremes, Tally
from .base import BaseTabular


class TabularClassifier(ClassifierMixin, BaseTabular):
    """Classes from a raw table, with no preparation and no tuning.

    It takes numbers in any unit, text, booleans, dates and missing values, and leaves out constant,
    empty and id columns. It trains two styles of network on each of eight folds, and blends them.

    >>> X = [["red", 1.5], ["blue", None], ["red", 0.5], ["blue", 2.0]] * 10
    >>> model = TabularClassifier(random_state=0).fit(X, ["hot", "cold"] * 20)
    >>> model.predict([["red", 1]]).tolist()
    ['hot']

    Parameters
    ----------
    effort : trades time for quality; 2 trains twice as long as 1.
    max_iter : a number of epochs, in place of the one that ``effort`` and the table's size give.
    column_types : overrides how columns are read, by name or position: "number", "comma_number",
        "category", "date", "day_first_date", "month_first_date", "year_first_date" or "ignore".
    class_weight : None, "balanced", or a dict from label to weight.
    n_jobs : threads; None means every permitted core. It never changes the result.

    Attributes
    ----------
    oof_score_, oof_prediction_ : the score and the probabilities of the training rows, each from
        networks that did not train on it. For a table read in chunks, of a held-out sample.
    column_types_, column_notes_ : how each column was read, and why any was left out.
    loss_curve_, validation_loss_curve_ : means over the folds.
    """

    class_weight: Any

    def __init__(
        self,
        *,
        effort: float = 1.0,
        max_iter: int | None = None,
        column_types: Mapping[Any, str] | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def classes_(self) -> ndarray:
        check_is_fitted(self)
        return self._classes.labels

    def predict(self, X: Any) -> ndarray:
        """The likeliest label of each row."""
        return self._apply(lambda probabilities: self.classes_[probabilities.argmax(axis=1)], X)

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._apply(lambda probabilities: probabilities, X)

    def _describe_targets(self, y: ndarray, weights: ndarray) -> Tally:
        return Tally.of(y, weights)

    def _learn_targets(self, facts: Tally) -> tuple[str, ndarray, Scaling]:
        self._classes = classes = Classes.of(facts)
        self._class_weights = classes.weights(self.class_weight, facts)
        mass: Any = classes.encode(facts.labels, facts.weights, self._class_weights)[1]
        if not mass.any():
            raise ValueError(ALL_WEIGHTS_ZERO)
        logits = np.log(mass / mass.sum() + 1e-6)
        return (
            classes.loss,
            np.diff(logits) if classes.is_binary else logits,
            Scaling.none(classes.outputs),
        )

    def _code_targets(self, y: ndarray, weights: ndarray, scales: Scaling) -> tuple[ndarray, Any]:
        return self._classes.encode(y, weights, self._class_weights)

    def _present(self, outputs: ndarray) -> ndarray:
        if self._classes.is_binary:
            second = outputs.clip(1e-7, 1 - 1e-7)  # float32 rounds the surest rows to 0 or 1.
            return np.hstack([1 - second, second])
        return outputs / outputs.sum(axis=1, keepdims=True)

    def _score(self, y: ndarray, presented: ndarray, weights: ndarray) -> float:
        return float(
            np.average(self._classes.labels[presented.argmax(axis=1)] == y, weights=weights)
        )

    def _error(self, y: ndarray, presented: ndarray) -> float:
        return float(np.sqrt(((presented - (y[:, None] == self.classes_)) ** 2).sum(axis=1).mean()))


class TabularRegressor(RegressorMixin, BaseTabular):
    """A number from a raw table. Parameters and attributes are ``TabularClassifier``'s."""

    def __init__(
        self,
        *,
        effort: float = 1.0,
        max_iter: int | None = None,
        column_types: Mapping[Any, str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> ndarray:
        """A number for each row."""
        return self._apply(lambda numbers: numbers, X)

    def _describe_targets(self, y: ndarray, weights: ndarray) -> Extremes:
        return Extremes.of(y, weights)

    def _learn_targets(self, facts: Extremes) -> tuple[str, ndarray, Scaling]:
        return (
            "squared_error",
            np.zeros(1),
            Scaling(facts.survey.mean, facts.survey.variance**0.5 + (facts.survey.variance == 0)),
        )

    def _code_targets(
        self, y: ndarray, weights: ndarray, scales: Scaling
    ) -> tuple[ndarray, ndarray]:
        return (y.astype(float) - scales.offset) / scales.scale, weights

    def _present(self, outputs: ndarray) -> ndarray:
        return outputs[:, 0]

    def _score(self, y: ndarray, presented: ndarray, weights: ndarray) -> float:
        return float(r2_score(y, presented, sample_weight=weights))

    def _error(self, y: ndarray, presented: ndarray) -> float:
        return float(np.sqrt(np.mean((presented - y) ** 2)))
