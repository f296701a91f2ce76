"""What ``MLPClassifier`` and ``MLPRegressor`` share."""

import functools
import operator
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from ..estimators.base import NetworkEstimator, fitted_attribute
from ..estimators.parameters import check_parameters, defaults, one_of
from ..support.storage import PathLike
from ..training.dataset import by_chunks, is_large
from ..training.schedules import PLANNED
from ..training.state import Epoch
from .fitted import FittedMLP
from .idle import warn_of_idle
from .raw_weights import BIASES, WEIGHTS
from .settings import Settings
from .train import Saving, train, train_one_epoch
from .validation import checked_dataset, checked_matrix, plain_matrix


@functools.cache
def _parameter_getter(kind: type) -> Callable[[Any], tuple]:
    return operator.attrgetter(*defaults(kind))


def steps_in_batches(mlp: Any) -> bool:
    if mlp.solver == "lbfgs":
        raise AttributeError('partial_fit needs solver="adam" or "sgd".')
    return True


class BaseMLP(NetworkEstimator):
    """Checks a user's input, hands it to ``train``, and shows the ``FittedMLP`` that comes back."""

    CLASSIFIES: bool
    LOSSES: tuple[str, ...]
    early_stopping: bool
    max_iter: int
    monitor: Any
    n_jobs: int | None
    solver: str
    warm_start: bool
    fitted_: FittedMLP

    n_features_in_ = fitted_attribute("reader.width")
    n_iter_ = fitted_attribute("iterations")
    n_outputs_ = fitted_attribute("targets.outputs")
    out_activation_ = fitted_attribute("network.link")
    t_ = fitted_attribute(
        "state.rows_seen", "How many rows training has seen, counting each visit."
    )
    input_scaling_ = fitted_attribute("inputs", "The offset and scale chosen for each column.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def feature_names_in_(self) -> ndarray:
        if (names := self._fitted().names) is None:
            raise AttributeError("The columns had no names in training.")
        return np.array(names, object)

    @property
    def n_layers_(self) -> int:
        return len(self._fitted().network.sizes)

    @property
    def coefs_(self) -> list[ndarray]:
        """Each layer's weights, for raw inputs and outputs. Edits take effect."""
        return self._fitted().raw_weights.lend(WEIGHTS)

    @coefs_.setter
    def coefs_(self, weights: list[ndarray]) -> None:
        self.coefs_[:] = weights

    @property
    def intercepts_(self) -> list[ndarray]:
        """Each layer's biases, for raw inputs and outputs. Edits take effect."""
        return self._fitted().raw_weights.lend(BIASES)

    @intercepts_.setter
    def intercepts_(self, biases: list[ndarray]) -> None:
        self.intercepts_[:] = biases

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1] if self.loss_curve_ else np.nan

    @property
    def best_loss_(self) -> float | None:
        """None after early stopping, as in scikit-learn."""
        return None if self._fitted().state.kept_best else min(self.loss_curve_, default=np.inf)

    @property
    def best_validation_score_(self) -> float | None:
        return max(self._fitted().state.validation_scores, default=None)

    @property
    def best_iteration_(self) -> int | None:
        """The epoch of the last fit, from 1, whose weights early stopping kept."""
        state = self._fitted().state
        return state.best.epoch if state.kept_best else None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        callback: Callable[[Epoch], object] | None = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on ``X`` and ``y``.

        ``X`` is an array, a sparse matrix, a data frame, a memory map or a Dask array.
        ``X_val`` and ``y_val`` are measured after each epoch, and take the place of a split.
        ``callback`` gets an ``Epoch`` after each one, and stops the fit by returning True.
        ``checkpoint`` names a file to save progress to, and to resume from if it exists.
        """
        settings = self._settings()
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both.")
        if checkpoint is not None and self.solver == "lbfgs":
            raise ValueError(
                'A checkpoint needs solver="adam" or "sgd": SciPy keeps L-BFGS\'s state.'
            )
        old = vars(self).get("fitted_") if self.warm_start else None
        data, names = checked_dataset(self, X, y, sample_weight, old)
        validation = None
        if X_val is not None:
            validation, given = checked_dataset(self, X_val, y_val, sample_weight_val, None)
            if None not in (names, given) and given != names:
                raise ValueError("X_val must have the columns of X, in the same order.")

        def call_back(fitted: FittedMLP, epoch: Epoch) -> object:
            with self._showing(fitted):
                return callback and callback(epoch)

        self._adopt(
            lambda: train(
                data,
                names,
                settings,
                old,
                validation=validation,
                scorer=None if self.monitor in ("loss", "score") else self._monitored,
                callback=call_back if callback else None,
                saving=None if checkpoint is None else Saving(checkpoint, self.get_params()),
            )
        )
        self.__dict__.pop("_last_batch", None)
        planned = not settings.recipe.full_batch and settings.recipe.schedule in PLANNED
        if not (self.fitted_.state.stopped or planned):
            limit = "max_iter" if self.n_iter_ == self.max_iter else "max_fun"
            warnings.warn(
                f"Maximum iterations reached ({limit}={getattr(self, limit)}), and the "
                "optimization hasn't converged yet.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def hidden_activations(self, X: Any, layer: int = -1) -> ndarray:
        """A hidden layer's activations, as features. The first is 0; the last, -1."""
        return self._apply(lambda fitted, rows, n_jobs: fitted.hidden(rows, layer, n_jobs), X)

    def _settings(self) -> Settings:
        warn_of_idle(self, check_parameters(self, loss=one_of(self.LOSSES)))
        return Settings.of(self, self.CLASSIFIES)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        # Batches are often tiny, so parameters are checked only when they have changed.
        kind: Any = type(self)
        parameters, last = _parameter_getter(kind)(self), vars(self).get("_last_batch")
        unchanged = last is not None and all(map(operator.is_, parameters, last[0]))
        settings, old = (
            last[1] if last and unchanged else self._settings(),
            vars(self).get("fitted_"),
        )
        data, names = checked_dataset(self, X, y, sample_weight, old)
        self._adopt(lambda: train_one_epoch(data, names, settings, old, classes, unchanged))
        self._last_batch = parameters, settings
        return self

    def _apply(self, method: Callable[[FittedMLP, Any, int | None], ndarray], X: Any) -> Any:
        fitted = self._fitted()
        if (plain := plain_matrix(X, fitted)) is not None:
            return method(fitted, plain, self.n_jobs)
        if is_large(X):
            return by_chunks(lambda chunk: self._apply(method, chunk), X)
        return method(fitted, checked_matrix(self, X), self.n_jobs)

    @contextmanager
    def _showing(self, fitted: FittedMLP) -> Iterator[None]:
        """Callbacks and scorers look at the estimator, and must see the model in training."""
        before = vars(self).get("fitted_")
        self.fitted_ = fitted
        try:
            yield
        finally:
            del self.fitted_
            if before:
                self.fitted_ = before

    def _monitored(self, fitted: FittedMLP, X: Any, y: ndarray, weights: ndarray | None) -> float:
        from sklearn.metrics import get_scorer

        weighted = {} if weights is None else {"sample_weight": weights}
        with self._showing(fitted), warnings.catch_warnings():
            # The rows lost their column names when they were checked.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return float(get_scorer(self.monitor)(self, X, y, **weighted))
