"""``MLPRegressor``."""

from typing import Any, Self

from numpy import ndarray
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from ..estimators.base import fitted_attribute
from .estimator import BaseMLP, steps_in_batches
from .fitted import FittedMLP


class MLPRegressor(RegressorMixin, BaseMLP):
    """A fully connected network for numbers, with scikit-learn's parameters and these besides.

    >>> import numpy as np
    >>> X = np.random.RandomState(0).rand(200, 3)
    >>> y = 1e6 + 5e4 * X[:, 0]  # Any unit, at any offset.
    >>> MLPRegressor(solver="lbfgs", random_state=0).fit(X, y).score(X, y) > 0.99
    True

    Parameters
    ----------
    loss : "squared_error", "poisson", "absolute_error", "huber" or "quantile".
    scale : rescale the columns if any of them needs it, and the target.
        ``loss_curve_``, ``tol``, ``alpha`` and ``huber_delta`` are then in those units.
    huber_delta : where the Huber loss turns from squared to absolute.
    quantile : the level that the quantile loss aims at.
    activation, learning_rate, dropout, input_dropout, weight_decay, monitor, n_jobs, precision :
        as for ``MLPClassifier``.
    """

    CLASSIFIES, LOSSES = False, ("squared_error", "poisson", "absolute_error", "huber", "quantile")
    loss: str

    target_scaling_ = fitted_attribute("targets.scaling", "The offset and scale of each target.")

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
        precision: str = "full",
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
        return self._apply(FittedMLP.predict, X)

    def input_gradient(self, X: Any, output: int = 0) -> ndarray:
        """The gradient, in each row's raw inputs, of the prediction (its column ``output``)."""
        return self._apply(lambda fitted, rows, jobs: fitted.input_gradient(rows, output, jobs), X)
