"""``TabularClassifier`` and ``TabularRegressor``."""

from collections.abc import Mapping
from typing import Any

from numpy import ndarray
from sklearn.base import ClassifierMixin, RegressorMixin

from ..estimators.base import fitted_attribute
from .base import TabularEstimator
from .fitted import FittedTable


def _likeliest(fitted: Any, matrix: ndarray, n_jobs: int | None) -> ndarray:
    return fitted.targets.labels[fitted.predictions(matrix, n_jobs).argmax(axis=1)]


class TabularClassifier(ClassifierMixin, TabularEstimator):
    """Classes from a raw table, with no preparation and no tuning.

    It takes numbers in any unit, categories, free text, dates, vectors and missing values, and
    leaves out constant, empty and id columns. It blends networks and a linear model by their errors
    on held-out rows.

    >>> X = [["red", 1.5], ["blue", None], ["red", 0.5], ["blue", 2.0]] * 10
    >>> model = TabularClassifier(random_state=0).fit(X, ["hot", "cold"] * 20)
    >>> model.predict([["red", 1]]).tolist()
    ['hot']

    Parameters
    ----------
    effort : trades time for quality; 8 takes several times as long as 1.
    max_iter : a number of epochs, in place of the one that ``effort`` and the table's size give.
    column_types : overrides how columns are read, by name or position: "number", "comma_number",
        "category", "text", "vector", "date", "day_first_date", "month_first_date",
        "year_first_date" or "ignore".
    class_weight : None, "balanced", or a dict from label to weight.
    n_jobs : threads; None means every permitted core. It never changes the result.

    Attributes
    ----------
    oof_prediction_ : the probabilities of the training rows, each made without that row's target.
        With ``time``, the earliest rows have NaN. With ``X_val`` it is for those rows, and for a
        table that is read in chunks it is for a held-out sample.
    oof_score_, oof_score_error_ : the score of those predictions, and its standard error.
    column_types_, column_notes_ : how each column was read, and why any was left out.
    loss_curve_, validation_loss_curve_ : means over the folds.
    """

    classes_ = fitted_attribute("targets.labels")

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

    def predict(self, X: Any) -> ndarray:
        """The likeliest label of each row."""
        return self._apply(_likeliest, X)

    score = TabularEstimator.score  # The mixin's takes neither a column's name nor lazy rows.

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._apply(FittedTable.predictions, X)


class TabularRegressor(RegressorMixin, TabularEstimator):
    """A number from a raw table. If no training target is negative, no prediction is.

    It has ``TabularClassifier``'s parameters and attributes, but for ``class_weight``, and these.

    Parameters
    ----------
    loss : "squared_error"; "poisson" for counts; "tweedie" for amounts that are often zero;
        "absolute_error" or "huber", which discount outliers; or "quantile".
    huber_delta : where the Huber loss turns from squared to absolute, in typical distances of the
        target from its median.
    quantile : the level that the quantile loss aims at.
    tweedie_power : between 1, which would be Poisson's loss, and 2, which would be the gamma loss.
    """

    def __init__(
        self,
        *,
        effort: float = 1.0,
        max_iter: int | None = None,
        column_types: Mapping[Any, str] | None = None,
        loss: str = "squared_error",
        huber_delta: float = 1.0,
        quantile: float = 0.5,
        tweedie_power: float = 1.5,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> ndarray:
        """A number for each row."""
        return self._apply(FittedTable.predictions, X)

    score = TabularEstimator.score

    def predict_interval(self, X: Any, coverage: float = 0.9) -> ndarray:
        """A lower and an upper end for each row, between which this share of new targets fall."""
        return self._apply(FittedTable.intervals, X, coverage=coverage)
