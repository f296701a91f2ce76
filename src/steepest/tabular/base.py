"""What ``TabularClassifier`` and ``TabularRegressor`` share."""

import functools
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy import ndarray
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_consistent_length

from ..estimators.base import Estimator, fitted_attribute
from ..estimators.parameters import RULES, check_parameters, either, number, one_of
from ..support.storage import PathLike
from ..support.threads import permitted_threads
from ..tables import Reader, open_training, read, spelled_like
from .fitted import FittedTable
from .settings import LOSSES, Settings

_RULES = {
    "max_iter": either(one_of([None]), RULES["max_iter"]),
    "loss": one_of(LOSSES),
    "tweedie_power": number("(1, 2)"),
}


class TabularEstimator(Estimator):
    """It reads its input, and hands the work to ``train`` and to the fitted value."""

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
        table, y = (
            self._labelled(X, y) if isinstance(y, str) else (read(fitted.schema, X), np.ravel(y))
        )
        check_consistent_length(table, y)
        return fitted.importance(table, y)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy or R² on these rows. ``y`` may name a column."""
        if isinstance(y, str):
            table, y = self._labelled(X, y)
            predicted = self._fitted().predict(table, self.n_jobs)
            predicted = (
                self.classes_[predicted.argmax(axis=1)] if is_classifier(self) else predicted
            )
        else:
            predicted, y = np.asarray(self.predict(X)), np.asarray(y)  # Either may be lazy.
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, predicted, sample_weight=sample_weight))

    def _labelled(self, X: Any, target: str) -> tuple[pa.Table, ndarray]:
        """The rows of ``X`` that have a value in the column ``target``, and those values."""
        fitted, classifies = self._fitted(), is_classifier(self)
        reader = Reader(fitted.schema, X, permitted_threads(self.n_jobs), target)
        if not (pairs := list(reader.labelled(classifies))):
            raise ValueError(f"No row has a value in the column {target!r}.")
        y = np.concatenate([values for _, values in pairs])
        table = pa.concat_tables(table for table, _ in pairs)
        return table, spelled_like(y, fitted.targets.labels) if classifies else y

    def _apply(self, method: Callable[..., ndarray], X: Any, **options: Any) -> Any:
        """``method`` takes the fitted value and a matrix of features."""
        fitted = self._fitted()
        function = functools.partial(method, fitted, n_jobs=self.n_jobs, **options)
        return fitted.apply(function, X, self.n_jobs)
