"""``MLPRegressor``."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from ..engine import LOSSES, Examples, Objective, Reader, Survey, examples, is_sparse
from ..training import scaling
from ..training.scaling import Scaling
from ..training.targets import survey_numbers
from .mlp import BaseMLP, steps_in_batches


class MLPRegressor(RegressorMixin, BaseMLP):
    """A fully connected network for numbers, with scikit-learn's parameters and these besides.

    >>> X = np.random.RandomState(0).rand(200, 3)
    >>> y = 1e6 + 5e4 * X[:, 0]  # Any unit, at any offset.
    >>> MLPRegressor(solver="lbfgs", random_state=0).fit(X, y).score(X, y) > 0.99
    True

    Parameters
    ----------
    loss : "squared_error", "poisson", "absolute_error", "huber" or "quantile".
    scale : rescale the columns if any of them needs it, and standardise the target.
        ``loss_curve_``, ``tol``, ``alpha`` and ``huber_delta`` are then in those units.
    huber_delta : where the Huber loss turns from squared to absolute.
    quantile : the level that the quantile loss aims at.
    activation, learning_rate, dropout, input_dropout, weight_decay, monitor, n_jobs :
        as for ``MLPClassifier``.
    """

    _LOSSES = ("squared_error", "poisson", "absolute_error", "huber", "quantile")
    _PLAIN_TARGETS = "biuf"
    loss: str
    huber_delta: float
    quantile: float
    _target_columns: Survey

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        scale: bool = True,
        dropout: Any = 0.0,
        input_dropout: float = 0.0,
        weight_decay: float = 0.0,
        monitor: Any = "loss",
        n_jobs: int | None = None,
        huber_delta: float = 1.0,
        quantile: float = 0.5,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    @available_if(steps_in_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> ndarray:
        """A number for each row, or a row of them if ``y`` had several columns."""

        def numbers(rows: Any) -> ndarray:
            outputs = self._model.predict(rows, self.n_jobs)
            if outputs.dtype != rows.dtype and self._model.targets.fits_float32:
                outputs = outputs.astype(rows.dtype)
            return outputs.ravel() if outputs.shape[1] == 1 else outputs

        return self._apply(numbers, X)

    def input_gradient(self, X: Any, output: int = 0) -> ndarray:
        """The gradient, in each row's raw inputs, of the prediction (its column ``output``)."""

        def gradient(rows: Any) -> ndarray:
            model, slopes = self._model, np.zeros((rows.shape[0], self.n_outputs_))
            slopes[:, output] = model.targets.scale[output]
            if model.network.link == "exp":
                slopes[:, output] = model.predict(rows, self.n_jobs)[:, output]
            return model.input_gradient(rows, slopes)

        return self._apply(gradient, X)

    def _tidy_targets(self, y: Any) -> ndarray:
        y = np.asarray(y.toarray() if is_sparse(y) else y, float)
        return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

    _describe_targets = staticmethod(survey_numbers)

    def _learn_targets(
        self, facts: Survey, fresh: bool, incremental: bool, classes: Any
    ) -> tuple[str, Scaling]:
        if self.loss == "poisson" and facts.low.min() < 0:
            raise ValueError(
                f"The Poisson loss takes no negative y, but one is {facts.low.min():g}."
            )
        continues = incremental and not fresh and len(facts.mean) == self.n_outputs_
        self._target_columns = self._target_columns.merged(facts) if continues else facts
        return self.loss, scaling.for_targets(self._target_columns, LOSSES[self.loss].link)

    def _are_familiar_targets(self, y: ndarray) -> bool:
        possible = y.size == len(y) * self.n_outputs_ and (self.loss != "poisson" or y.min() >= 0)
        return possible and self._target_columns.covers(y)

    def _objective(self) -> Objective:
        parameter = self.huber_delta if self.loss == "huber" else self.quantile
        return Objective(self.loss, parameter, scale=1 / self.n_outputs_)

    def _encoder(self) -> Callable[[Any, ndarray, ndarray | None], Examples]:
        return functools.partial(_encode, self._model.reader, self._model.targets)

    def _score_outputs(self, outputs: ndarray, y: ndarray, weights: ndarray | None) -> float:
        if not np.isfinite(outputs).all():
            return -np.inf
        return _r2(y.reshape(outputs.shape), self._model.in_target_units(outputs), weights)


def _r2(true: ndarray, predicted: ndarray, weights: ndarray | None) -> float:
    """scikit-learn's ``r2_score`` without its checks, which take longer than a small epoch."""
    errors = np.average((true - predicted) ** 2, axis=0, weights=weights)
    spreads = np.average((true - np.average(true, 0, weights)) ** 2, axis=0, weights=weights)
    unexplained = np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0)
    return float(1 - unexplained.mean())


def _encode(
    reader: Reader, scales: Scaling, X: Any, y: ndarray, weights: ndarray | None
) -> Examples:
    targets = y.reshape(len(y), -1)
    if targets.shape[1] != len(scales.scale):
        raise ValueError(
            f"y has {targets.shape[1]} columns, but the model has {len(scales.scale)}."
        )
    return examples(
        reader.rows(X), (targets - scales.offset) / scales.scale, weights, targets.shape[1]
    )
