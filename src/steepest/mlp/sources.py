"""The rows that an MLP trains on, and those that it is measured on after each epoch."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import Examples, Objective, Reader, examples, total_weight
from ..training import holdout
from ..training.chunks import ChunkSource
from ..training.cluster import ClusterSource
from ..training.dataset import Dataset
from ..training.scaling import Scaling
from ..training.sources import ArraySource, Source
from ..training.state import Validation
from ..training.targets import ALL_WEIGHTS_ZERO, Classes
from .fitted import FittedMLP
from .preparing import Prepared

# Gives the score of a model on X and y, with their weights.
Scorer = Callable[[FittedMLP, Any, ndarray, ndarray | None], float]


@dataclass(frozen=True)
class Encoder:
    """Turns X, y and weights into examples. It holds no network, so it travels lightly."""

    reader: Reader
    inputs: Scaling
    encode_targets: Callable[[ndarray, ndarray | None], tuple[ndarray, ndarray | None]]

    @classmethod
    def of(cls, prepared: Prepared) -> "Encoder":
        fitted, class_weights = prepared
        encode: Any = fitted.targets.encode
        if class_weights is not None:
            encode = functools.partial(encode, class_weights=class_weights)
        return cls(fitted.reader, fitted.inputs, encode)

    def __call__(self, X: Any, y: ndarray, weights: ndarray | None) -> Examples:
        targets, weights = self.encode_targets(y, weights)
        rows = self.reader.rows(self.inputs.clipped(X))
        return examples(rows, targets, weights, targets.shape[1])


def training_rows(
    prepared: Prepared, data: Dataset, held_fraction: float | None, on_cluster: bool = False
) -> tuple[Source, Dataset | None]:
    """The rows to train on, and those held out from them."""
    encode, state, targets = Encoder.of(prepared), prepared.fitted.state, prepared.fitted.targets
    splits = held_fraction is not None
    if data.large:
        chunks = (ClusterSource if on_cluster else ChunkSource)(data, encode, held_fraction or 0)
        return chunks, Dataset(*data.read(chunks.held_out)) if splits else None
    encoded = encode(*data.arrays)
    weights = encoded.weights if len(encoded.weights) else None
    if weights is not None and not weights.any():
        raise ValueError(ALL_WEIGHTS_ZERO)
    # The same rows keep their split, so that none is trained on and then validated on.
    order, held = state.order, state.held_out
    if state.split_rows != data.rows or splits != (held is not None):
        order, held = np.arange(data.rows), None
        if held_fraction is not None:
            stratified = isinstance(targets, Classes) and not targets.multilabel
            strata = encoded.targets[:, 0].astype(int) if stratified else None
            order, held = holdout.split(data.rows, held_fraction, strata, weights, state.rng)
    if order is None:  # A saved model remembers only the rows that it held out.
        order = np.setdiff1d(np.arange(data.rows), () if held is None else held)
    state.order, state.held_out, state.split_rows = order, held, data.rows
    return ArraySource(encoded, order), None if held is None else Dataset(*data.pick(held))


def validator(
    prepared: Prepared,
    data: Dataset,
    objective: Objective,
    watches_loss: bool,
    scorer: Scorer | None,
) -> Callable[[], Validation]:
    fitted = prepared.fitted
    X, y, weights = data.read([slice(0, data.rows)]) if data.large else data.arrays
    encoded = Encoder.of(prepared)(X, y, weights)
    if not total_weight(encoded):
        raise ValueError(f"In the validation set: {ALL_WEIGHTS_ZERO}")

    def validate() -> Validation:
        outputs, loss = fitted.network.measure(encoded, objective)
        score = (
            scorer(fitted, X, y, weights) if scorer else fitted.targets.score(y, outputs, weights)
        )
        return Validation(loss, score, -loss if watches_loss else score)

    return validate
