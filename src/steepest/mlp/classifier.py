"""``MLPClassifier``."""

from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ..estimators.base import fitted_attribute
from .estimator import BaseMLP, steps_in_batches
from .fitted import FittedMLP


class MLPClassifier(ClassifierMixin, BaseMLP):
    """A fully connected network for classes, with scikit-learn's parameters and these besides.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)  # Columns from 0.1 to 1,700: no scaler is needed.
    >>> model = MLPClassifier(solver="lbfgs", random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True

    Parameters
    ----------
    activation : also "leaky_relu", "gelu" or "silu", or a name for each hidden layer.
    learning_rate : also "cosine" or "one_cycle", which span ``max_iter`` epochs.
    scale : rescale the columns if any of them needs it.
    dropout, input_dropout : the share of hidden units (one for all layers, or one for each) and of
        inputs that each training row drops.
    weight_decay : decoupled weight decay; with Adam, AdamW.
    monitor : what early stopping watches: "loss", "score", or a scikit-learn scorer or its name.
    n_jobs : threads; None means every permitted core. It never changes the result.
    precision : "full", or "mixed" to multiply float32 layers in bfloat16 wherever that is faster.
    loss : "log_loss", or "logistic" for one output against the rest for each class.
    class_weight : None, "balanced", or a dict from label to weight.
    label_smoothing : the share of each target that is spread evenly over the classes.
    """

    CLASSIFIES, LOSSES = True, ("log_loss", "logistic")
    class_weight: Any

    classes_ = fitted_attribute("targets.labels")

    def __init__(
        self,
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
        loss: str = "log_loss",
        class_weight: Any = None,
        label_smoothing: float = 0.0,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(steps_in_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs ``classes``: every label."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if classes is not None and self.__sklearn_is_fitted__():
            known = self.classes_
            if not (np.array_equal(classes, known) or np.array_equal(np.unique(classes), known)):
                raise ValueError(f"classes={classes} is not the same as before: {known}.")
        if self.class_weight == "balanced":
            raise ValueError(
                'One batch cannot tell class_weight="balanced": give a dict of weights.'
            )
        return self._partial_fit(X, y, sample_weight, classes)

    def predict(self, X: Any) -> ndarray:
        """The likeliest label of each row; if multilabel, a 0 or 1 for each label."""
        return self._apply(_labels, X)

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._apply(FittedMLP.predict, X)

    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithm of ``predict_proba``, finite however confident the network is."""
        return self._apply(FittedMLP.log_probabilities, X)

    def input_gradient(self, X: Any, output: int | None = None) -> ndarray:
        """The gradient, in each row's raw inputs, of column ``output`` of ``predict_proba``.

        By default that is the second of two classes, and otherwise each row's likeliest.
        """
        return self._apply(lambda fitted, rows, jobs: fitted.input_gradient(rows, output, jobs), X)


def _labels(fitted: Any, X: Any, n_jobs: int | None) -> ndarray:
    classes = fitted.targets
    numbers = classes.decide(fitted.outputs(X, n_jobs))
    return numbers if classes.multilabel else classes.labels[numbers]
