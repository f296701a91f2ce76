"""``MLPClassifier``."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy import ndarray
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from ..engine import Examples, Objective, Reader, examples, is_sparse
from ..training.scaling import Scaling
from ..training.targets import Classes, Tally
from .mlp import BaseMLP, steps_in_batches

_SIGNS = np.array([-1, 1], np.float32)
_TINY = 1e-30  # A probability below this has lost digits that its logit still holds.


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
    loss : "log_loss", or "logistic" for one output against the rest for each class.
    class_weight : None, "balanced", or a dict from label to weight.
    label_smoothing : the share of each target that is spread evenly over the classes.
    """

    _LOSSES = ("log_loss", "logistic")
    _PLAIN_TARGETS = "biuU"
    loss: str
    class_weight: Any
    label_smoothing: float
    _classes: Classes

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
        loss: str = "log_loss",
        class_weight: Any = None,
        label_smoothing: float = 0.0,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def classes_(self) -> ndarray:
        self._fitted()
        return self._classes.labels

    @available_if(steps_in_batches)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs ``classes``: every label."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if classes is not None and self.__sklearn_is_fitted__():
            known = self._classes.labels
            if not (np.array_equal(classes, known) or np.array_equal(np.unique(classes), known)):
                raise ValueError(f"classes={classes} is not the same as before: {known}.")
        if self.class_weight == "balanced":
            raise ValueError(
                'One batch cannot tell class_weight="balanced": give a dict of weights.'
            )
        return self._partial_fit(X, y, sample_weight, classes)

    def predict(self, X: Any) -> ndarray:
        """The likeliest label of each row; if multilabel, a 0 or 1 for each label."""

        def labels(rows: Any) -> ndarray:
            numbers = self._classes.decide(self._model.predict(rows, self.n_jobs))
            return numbers if self._classes.multilabel else self._classes.labels[numbers]

        return self._apply(labels, X)

    def predict_proba(self, X: Any) -> ndarray:
        """A probability for each entry of ``classes_``."""
        return self._apply(self._probabilities, X)

    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithm of ``predict_proba``, finite however confident the network is."""
        return self._apply(self._log_probabilities, X)

    def input_gradient(self, X: Any, output: int | None = None) -> ndarray:
        """The gradient, in each row's raw inputs, of column ``output`` of ``predict_proba``.

        By default that is the second of two classes, and otherwise each row's likeliest.
        """

        def gradient(rows: Any) -> ndarray:
            p, classes = self._probabilities(rows), self._classes
            chosen = (1 if classes.is_binary else p.argmax(1)) if output is None else output
            mask = np.zeros_like(p)
            mask[np.arange(len(p)), chosen] = 1
            if classes.multilabel:
                return self._model.input_gradient(rows, mask * p * (1 - p))
            slopes = (mask * p).sum(1, keepdims=True) * (mask - p)
            if self._is_one_against_rest():
                slopes *= expit(-self._logits(rows))
            return self._model.input_gradient(rows, slopes[:, -classes.outputs :])

        return self._apply(gradient, X)

    def _is_one_against_rest(self) -> bool:
        return self._model.network.loss != self._classes.loss

    def _logits(self, rows: Any) -> ndarray:
        """One for each class."""
        logits = self._model.predict(rows, self.n_jobs, "identity")
        return logits * _SIGNS if self._classes.is_binary else logits

    def _probabilities(self, rows: Any) -> ndarray:
        if self._classes.is_binary:
            return expit(self._logits(rows))
        if self._is_one_against_rest():
            return softmax(log_expit(self._logits(rows)), axis=1)
        return self._model.predict(rows, self.n_jobs)

    def _log_probabilities(self, rows: Any) -> ndarray:
        probabilities = self._probabilities(rows)
        if probabilities.min() > _TINY:
            return np.log(probabilities)
        logits = self._logits(rows)
        if self._model.network.link == "logistic":
            logits = log_expit(logits)
        exact = logits if self._classes.loss == "logistic" else log_softmax(logits, axis=1)
        return np.log(probabilities, out=exact, where=probabilities > _TINY)

    def _tidy_targets(self, y: Any) -> ndarray:
        y = y.toarray() if is_sparse(y) else y
        return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

    _describe_targets = staticmethod(Tally.of)

    def _learn_targets(
        self, facts: Tally, fresh: bool, incremental: bool, classes: Any
    ) -> tuple[str, Scaling]:
        if fresh:
            self._classes = Classes.of(facts, classes)
        elif not (
            incremental or facts.columns or np.array_equal(facts.labels, self._classes.labels)
        ):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self._classes.labels}, `y` has {facts.labels}"
            )
        self._class_weights = self._classes.weights(self.class_weight, facts)
        against_rest = self.loss == "logistic" and self._classes.outputs > 1
        loss = "logistic" if against_rest else self._classes.loss
        return loss, Scaling.none(self._classes.outputs)

    def _are_familiar_targets(self, y: ndarray) -> bool:
        return y.ndim == 1

    def _objective(self) -> Objective:
        return Objective(self._model.network.loss, smoothing=self.label_smoothing)

    def _encoder(self) -> Callable[[Any, ndarray, ndarray | None], Examples]:
        return functools.partial(_encode, self._model.reader, self._classes, self._class_weights)

    def _strata(self, examples: Examples) -> ndarray | None:
        return None if self._classes.multilabel else examples.targets[:, 0].astype(int)

    def _score_outputs(self, outputs: ndarray, y: ndarray, weights: ndarray | None) -> float:
        right = self._classes.decide(outputs) == self._classes.numbers(y)
        return float(np.average(right.reshape(len(y), -1).all(axis=1), weights=weights))


def _encode(
    reader: Reader,
    classes: Classes,
    class_weights: Any,
    X: Any,
    y: ndarray,
    weights: ndarray | None,
) -> Examples:
    numbers = classes.numbers(y)
    weights = classes.weigh(numbers, class_weights, weights)
    return examples(reader.rows(X), classes.targets(numbers), weights, classes.outputs)
