"""What the networks are to predict, and by which loss."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ...engine import LOSSES, Objective
from ...support.memory import require_memory
from ...tables import Batch
from ...training.targets import ALL_WEIGHTS_ZERO, Classes, Extremes, Numbers, Tally, Targets
from ..settings import Settings
from .members import Task
from .scores import MOST_SCORES

MOST_CLASSES = 2000
_FARTHEST_SIGNAL = 5.0


class Goal(NamedTuple):
    targets: Targets
    task: Task
    mean_weight: float
    floor: float = -np.inf  # No prediction lies below it.
    class_weights: Any = None
    commonest: Any = None  # The classes that get scores.

    @property
    def score_count(self) -> int:
        return 1 if self.commonest is None else len(self.commonest)

    def columns(self, batch: Batch) -> ndarray:
        """Each row's target and weight, as the engine takes them."""
        targets: Any = self.targets
        weights = batch.weights / self.mean_weight  # So that float32 can hold them.
        class_weights = [self.class_weights] if isinstance(targets, Classes) else []
        return np.column_stack(targets.encode(batch.y, weights, *class_weights))

    def signals(self, encoded: ndarray) -> ndarray:
        """The targets as numbers of moderate size, for choosing columns, knots and scores."""
        if self.commonest is None:
            return encoded[:, None].clip(-_FARTHEST_SIGNAL, 4 * _FARTHEST_SIGNAL)
        return (encoded[:, None] == self.commonest).astype(np.float32)


def goal_of(facts: Tally | Extremes, y: ndarray, weights: ndarray, settings: Settings) -> Goal:
    """``facts`` covers all the training rows, and ``y`` and ``weights`` may be a sample."""
    if isinstance(facts, Tally):
        return _of_classes(facts, weights, settings)
    loss, kept = settings.loss, weights > 0
    y, weights = y[kept], weights[kept]
    targets, _ = Numbers.scaled_for(facts, y, None, loss)
    encoded = targets.encode(y, None)[0].ravel()
    if loss == "squared_error" and encoded.std():  # The styles' rates suit a variance of one.
        targets = Numbers(targets.scaling._replace(scale=targets.scaling.scale * encoded.std()))
        encoded = encoded / encoded.std()
    prior = np.average(encoded, weights=weights)
    if LOSSES[loss].link == "exp":
        prior = np.log(prior + 1e-6)
    elif loss != "squared_error":
        prior = np.quantile(encoded, settings.quantile if loss == "quantile" else 0.5)
    task = Task(Objective(loss, settings.loss_parameter), np.array([prior]))
    floor = 0.0 if facts.survey.low.min() >= 0 else -np.inf
    return Goal(targets, task, weights.mean(), floor)


def _of_classes(tally: Tally, weights: ndarray, settings: Settings) -> Goal:
    classes, rows = Classes.of(tally), len(weights)
    if len(classes.labels) > MOST_CLASSES:
        raise ValueError(
            f"The target has {len(classes.labels):,} classes, and the limit is {MOST_CLASSES:,}. "
            "If it is a quantity, train a regression. If not, merge its rarest classes."
        )
    require_memory(
        4 * 8 * rows * classes.outputs, f"Scoring {rows:,} rows in {classes.outputs:,} classes"
    )
    class_weights = classes.weights(settings.class_weight, tally)
    mass = tally.weights * (1 if class_weights is None else class_weights)
    if not mass.any():
        raise ValueError(ALL_WEIGHTS_ZERO)
    logits = np.log(mass / mass.sum() + 1e-6)
    task = Task(Objective(classes.loss), np.diff(logits) if classes.is_binary else logits)
    mean_weight = weights.mean() * mass.sum() / tally.weights.sum() or 1
    commonest = np.argsort(-tally.weights, kind="stable")[: min(classes.outputs, MOST_SCORES)]
    return Goal(classes, task, mean_weight, class_weights=class_weights, commonest=commonest)
