"""Targets that are classes."""

from collections.abc import Iterable
from typing import Any, NamedTuple, final

import numpy as np
from numpy import ndarray


class Tally(NamedTuple):
    """The labels in some rows, and the weight of each. A multilabel matrix has only ``columns``."""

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
            labels, counts = np.unique(y, return_counts=True)
        except TypeError as error:
            raise ValueError(
                f"y has missing labels, or mixes text and numbers ({error})."
            ) from error
        if weights is not None:
            counts = np.bincount(labels.searchsorted(y), weights, len(labels))
        return cls(labels, counts, 0)

    def merged(self, other: "Tally") -> "Tally":
        labels = np.concatenate([self.labels, other.labels])
        weights = np.concatenate([self.weights, other.weights])
        return Tally.of(labels, weights)._replace(columns=self.columns)


@final
class Classes:
    """An output for each label; or, for two labels, one output for the second."""

    def __init__(self, labels: ndarray, multilabel: bool = False) -> None:
        self.labels, self.multilabel = labels, multilabel
        self.is_binary = len(labels) == 2 and not multilabel
        # One class gets a softmax of one output, which is always 1.
        self.outputs = 1 if self.is_binary else len(labels)
        self.loss = "logistic" if multilabel or self.is_binary else "softmax"

    @classmethod
    def of(cls, tally: Tally, declared: Iterable[Any] | None = None) -> "Classes":
        if tally.columns:
            return cls(np.arange(tally.columns), multilabel=True)
        labels = tally.labels if declared is None else np.unique(np.asarray(declared))
        is_text = labels.dtype.kind == "O" and isinstance(labels[0], str)
        if labels.dtype.kind not in "biuU" and not is_text:
            from sklearn.utils.multiclass import check_classification_targets

            check_classification_targets(labels.repeat(3))  # Repeated, or it suspects a regression.
        return cls(labels)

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

    def weights(self, class_weight: Any, tally: Tally) -> Any:
        """A weight for each class, from ``class_weight`` and the whole training set."""
        if class_weight is None or self.multilabel:
            return class_weight
        if class_weight == "balanced":
            present = tally.weights > 0
            weights = np.ones(len(self.labels))
            balanced = tally.weights.sum() / present.sum() / tally.weights[present]
            weights[self.numbers(tally.labels[present])] = balanced
            return weights
        if isinstance(class_weight, dict):
            named, known = set(class_weight), self.labels.tolist()
            weights = np.array([class_weight.get(label, 1) for label in known], float)
            if (named <= set(known) or named >= set(known)) and weights.min() >= 0:
                return weights
        raise ValueError(
            f"class_weight must give classes of y non-negative weights: {class_weight}."
        )

    def encode(
        self, y: ndarray, weights: ndarray | None, class_weights: Any = None
    ) -> tuple[ndarray, ndarray | None]:
        """The engine's matrix of targets, and the rows' weights times those of their classes."""
        numbers = self.numbers(y)
        if class_weights is not None:
            weights = self._row_weights(numbers, class_weights) * (
                1 if weights is None else weights
            )
        if self.multilabel:
            return numbers, weights
        # A lone output's target is a probability, not a class number.
        return numbers[:, None] if len(self.labels) > 1 else np.ones((len(y), 1)), weights

    def _row_weights(self, numbers: ndarray, class_weights: Any) -> ndarray:
        if not self.multilabel:
            return class_weights[numbers]
        from sklearn.utils.class_weight import compute_sample_weight

        return compute_sample_weight(class_weights, numbers)

    def decode(self, outputs: ndarray) -> ndarray:
        """A probability for each label, from the outputs of a network or a mean of several."""
        if self.is_binary:
            second = outputs.clip(1e-7, 1 - 1e-7)  # float32 rounds the surest rows to 0 or 1.
            return np.hstack([1 - second, second])
        return outputs if self.multilabel else outputs / outputs.sum(axis=1, keepdims=True)

    def decide(self, outputs: ndarray) -> ndarray:
        """Class numbers from a network's outputs."""
        if self.multilabel:
            return (outputs > 0.5).astype(int)
        return (outputs[:, 0] > 0.5).astype(int) if self.is_binary else outputs.argmax(axis=1)

    def score(self, y: ndarray, outputs: ndarray, weights: ndarray | None) -> float:
        """The accuracy of a network's outputs."""
        right = self.decide(outputs) == self.numbers(y)
        return float(np.average(right.reshape(len(y), -1).all(axis=1), weights=weights))
