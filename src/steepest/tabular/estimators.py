"""``TabularClassifier`` and ``TabularRegressor``."""

import functools
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_consistent_length

from ..estimators.base import Estimator, fitted_attribute
from ..estimators.parameters import RULES, check_parameters, either, number, one_of
from ..support.storage import PathLike
from ..support.threads import permitted_threads
from ..tables import open_training, read
from .fitted import FittedTable
from .settings import LOSSES, Settings

_RULES = {
    "max_iter": either(one_of([None]), RULES["max_iter"]),
    "loss": one_of(LOSSES),
    "tweedie_power": number("(1, 2)"),
}


class _Tabular(Estimator):
    """What the two estimators share."""

    fitted_: FittedTable
    column_types: Mapping[Any, str] | None
    n_jobs: int | None

    oof_score_ = fitted_attribute("history.score")
    oof_score_error_ = fitted_attribute("history.score_error")
    column_types_ = fitted_attribute("schema.column_types")
    column_notes_ = fitted_attribute("notes")
    loss_curve_ = fitted_attribute("history.loss_curve")
    validation_loss_curve_ = fitted_attribute("history.validation_loss_curve")

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().schema.columns)

    @property
    def feature_names_in_(self) -> ndarray:
        if not self._fitted().schema.named:
            raise AttributeError("The columns that this model was fitted on had no names.")
        return np.array(self.fitted_.schema.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.positive_only = getattr(self, "loss", "") in ("poisson", "tweedie")
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on a data frame, an array or a file, as it is. A long one is read in chunks.

        ``y``, ``sample_weight``, ``groups`` and ``time`` are each a value for each row, or the name
        of a column. Give ``groups`` if new rows will be of new groups, ``time`` if they will be
        later, or ``X_val`` and ``y_val`` to hold out rows of your own choice. ``checkpoint`` names
        a file to save progress to, and to resume from if it exists.
        """
        from .train import train

        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        check_parameters(self, **_RULES)
        settings = Settings(**{k: v for k, v in vars(self).items() if k in Settings._fields})
        table = open_training(
            X,
            y,
            classifies=is_classifier(self),
            column_types=self.column_types,
            sample_weight=sample_weight,
            groups=groups,
            time=time,
            X_val=X_val,
            y_val=y_val,
            threads=permitted_threads(self.n_jobs),
        )
        earlier = vars(self).get("fitted_")

        def run() -> FittedTable:
            fitted, held_out = train(table, settings, checkpoint)
            self.oof_prediction_ = held_out.prediction_by_row()
            return fitted

        try:
            self._adopt(run)
        except KeyboardInterrupt:
            if vars(self).get("fitted_") is not earlier:
                self.oof_prediction_ = np.zeros(0)
            raise
        for remark in table.remarks():
            warnings.warn(remark, stacklevel=2)
        return self

    def explain(self, X: Any) -> Any:
        """What each column adds to each row's prediction, beyond a base value.

        The result has ``values``, ``base_values``, ``data`` and ``feature_names``. If the program
        has imported ``shap``, it is a ``shap.Explanation``, which SHAP's plots can draw. For two
        classes it explains the probability of the second. For more, it has a last axis of classes.
        """
        fitted = self._fitted()
        explanation = fitted.explain(read(fitted.schema, X), self.n_jobs)
        shap = sys.modules.get("shap")
        return shap.Explanation(**explanation._asdict()) if shap else explanation

    def column_importance(self, X: Any, y: Any) -> dict[str, float]:
        """How much the root of the squared error rises when each column is shuffled.

        Give it rows that were not trained on. Of many rows, it uses a sample.
        """
        fitted = self._fitted()
        table, y = read(fitted.schema, X), np.ravel(y)
        check_consistent_length(table, y)
        return fitted.importance(table, y)

    def _apply(self, method: Callable[..., ndarray], X: Any, **options: Any) -> Any:
        """``method`` takes the fitted value and a matrix of features."""
        fitted = self._fitted()
        function = functools.partial(method, fitted, n_jobs=self.n_jobs, **options)
        return fitted.apply(function, X, self.n_jobs)


def _likeliest(fitted: Any, matrix: ndarray, n_jobs: int | None) -> ndarray:
    return fitted.targets.labels[fitted.predictions(matrix, n_jobs).argmax(axis=1)]


class TabularClassifier(ClassifierMixin, _Tabular):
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
    effort : trades time for quality; 2 trains about twice as long as 1.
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

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._apply(FittedTable.predictions, X)


class TabularRegressor(RegressorMixin, _Tabular):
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

    def predict_interval(self, X: Any, coverage: float = 0.9) -> ndarray:
        """A lower and an upper end for each row, between which this share of new targets fall."""
        return self._apply(FittedTable.intervals, X, coverage=coverage)
