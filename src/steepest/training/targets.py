"""Labels and sample weights: check them, count them, and code them for the engine."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from ..engine import Survey, survey


def checked_weights(sample_weight: Any, rows: int, name: str = "sample_weight") -> ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name=name)
    if weights.shape != (rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, but row {weights.argmin()}'s is.")
    return weights


ALL_WEIGHTS_ZERO = "Every row has a weight of zero. At least one must be a non-zero number."


def survey_numbers(y: ndarray, weights: ndarray | None) -> Survey:
    y = y.reshape(len(y), -1).astype(float, copy=False)
    if not np.isfinite(y).all():
        raise ValueError("Input y contains NaN or infinity.")
    return survey(y, weights)


class Tally(NamedTuple):
    """The labels in some rows, and the weight of each. A label matrix has none."""

    labels: ndarray
    weights: ndarray
    columns: int

    @classmethod
    def of(cls, y: ndarray, weights: ndarray | None) -> "Tally":
        if y.ndim == 2:
            if not np.isin(y, (0, 1)).all():
                raise ValueError(
                    "A 2-D y must hold only 0 and 1: multioutput labels are not supported."
                )
            return cls(np.zeros(0), np.zeros(0), y.shape[1])
        try:
            labels = np.unique(y)
        except TypeError as error:
            raise ValueError(
                f"y has missing labels, or mixes text and numbers ({error})."
            ) from error
        return cls(labels, np.bincount(labels.searchsorted(y), weights, len(labels)), 0)

    def merged(self, other: "Tally") -> "Tally":
        labels = np.concatenate([self.labels, other.labels])
        return Tally.of(labels, np.concatenate([self.weights, other.weights]))._replace(
            columns=self.columns
        )


class Classes:
    """What a classifier's outputs stand for."""

    def __init__(self, labels: ndarray, multilabel: bool = False) -> None:
        self.labels, self.multilabel = labels, multilabel
        # Two classes need one logistic unit. One class gets a softmax of one, which is always 1.
        self.is_binary = len(labels) == 2 and not multilabel
        self.outputs = 1 if self.is_binary else len(labels)

    @classmethod
    def of(cls, tally: Tally, declared: Iterable[Any] | None = None) -> "Classes":
        if tally.columns:
            return cls(np.arange(tally.columns), multilabel=True)
        labels = tally.labels if declared is None else np.unique(np.asarray(declared))
        if labels.dtype.kind not in "biuU":
            check_classification_targets(labels.repeat(3))  # Repeated, or it suspects a regression.
        return cls(labels)

    @property
    def loss(self) -> str:
        return "logistic" if self.multilabel or self.is_binary else "softmax"

    def numbers(self, y: ndarray) -> ndarray:
        """Each label's position; or, if multilabel, the matrix as it is."""
        if y.shape[1:] != ((self.outputs,) if self.multilabel else ()):
            raise ValueError(f"y has shape {y.shape}, unlike the labels that were trained on.")
        if self.multilabel:
            return y
        try:
            numbers = self.labels.searchsorted(y)
            known = self.labels.take(numbers, mode="clip") == y
        except TypeError:
            known = np.zeros(len(y), bool)
        if not known.all():
            strangers = list(dict.fromkeys(y[~known].tolist()))[:5]
            raise ValueError(f"y has labels {strangers} that are not in classes_, {self.labels}.")
        return numbers

    def targets(self, numbers: ndarray) -> ndarray:
        if self.multilabel:
            return numbers
        # A lone output's target is a probability, not a class number.
        return numbers[:, None] if len(self.labels) > 1 else np.ones((len(numbers), 1))

    def weights(self, class_weight: Any, tally: Tally) -> Any:
        """``class_weight``, resolved against the whole training set, for ``weigh``."""
        if class_weight is None or self.multilabel:
            return class_weight
        if class_weight == "balanced":
            present = tally.weights > 0
            weights = np.ones(len(self.labels))
            balanced = tally.weights.sum() / present.sum() / tally.weights[present]
            weights[self.numbers(tally.labels[present])] = balanced
            return weights
        named, known = set(class_weight), set(self.labels.tolist())
        weights = compute_class_weight(class_weight, classes=self.labels, y=self.labels)
        if (named - known and known - named) or not weights.min() >= 0:
            raise ValueError(
                f"class_weight must give classes of y non-negative weights: {class_weight}."
            )
        return weights

    def weigh(self, numbers: ndarray, resolved: Any, weights: ndarray | None) -> ndarray | None:
        if resolved is None:
            return weights
        factors = compute_sample_weight(resolved, numbers) if self.multilabel else resolved[numbers]
        return factors if weights is None else factors * weights

    def decide(self, outputs: ndarray) -> ndarray:
        """Class numbers from the network's probabilities."""
        if self.multilabel:
            return (outputs > 0.5).astype(int)
        return (outputs[:, 0] > 0.5).astype(int) if self.is_binary else outputs.argmax(axis=1)
