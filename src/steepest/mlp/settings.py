"""Translate scikit-learn's parameters into the trainer's terms."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..engine import MOST_ROWS, Objective, Optimiser
from ..network import Network
from ..support.threads import permitted_threads
from ..training.state import Recipe

_AUTO_BATCH = 200


class Settings(NamedTuple):
    hidden: tuple[int, ...]
    activation: str | tuple[str, ...]
    classifies: bool
    loss: str
    class_weight: Any
    scale: bool
    validation_fraction: float
    watches_loss: bool  # In early stopping; else it watches the score.
    random_state: Any
    n_jobs: int | None
    verbose: bool
    recipe: Recipe  # Still without what depends on the data.

    @classmethod
    def of(cls, mlp: Any, classifies: bool) -> "Settings":
        """``mlp`` is an estimator whose parameters have been checked."""
        sizes, activation = mlp.hidden_layer_sizes, mlp.activation
        hidden = (sizes,) if np.isscalar(sizes) else tuple(sizes)
        if not isinstance(activation, str):
            activation = _for_each_layer("activation", activation, len(hidden))
        return cls(
            hidden,
            activation,
            classifies,
            mlp.loss,
            mlp.class_weight if classifies else None,
            mlp.scale,
            mlp.validation_fraction,
            mlp.monitor == "loss",
            mlp.random_state,
            mlp.n_jobs,
            bool(mlp.verbose),
            _recipe(mlp, _objective(mlp, classifies, len(hidden))),
        )

    @property
    def activations(self) -> tuple[str, ...]:
        return _for_each_layer("activation", self.activation, len(self.hidden))

    def recipe_for(self, network: Network, rows: int) -> Recipe:
        # Not cut down to a few rows, so that one workspace serves calls of any length.
        batch_rows = min(self.recipe.batch_rows, max(rows, MOST_ROWS))
        # A regressor's loss is a mean over its outputs, and a classifier's is a sum.
        scale = 1.0 if self.classifies else 1 / network.sizes[-1]
        return _completed(self.recipe, network.loss, scale, batch_rows)


@functools.lru_cache(8)  # A stream asks again for each batch.
def _completed(recipe: Recipe, loss: str, scale: float, batch_rows: int) -> Recipe:
    objective = recipe.objective._replace(loss=loss, scale=scale)
    return recipe._replace(objective=objective, batch_rows=batch_rows)


def follows_schedule(mlp: Any) -> bool:
    """Inverse scaling counts rows, and would bring Adam's small rate to nothing within an epoch."""
    return mlp.solver == "sgd" or (mlp.solver == "adam" and mlp.learning_rate != "invscaling")


def _for_each_layer(name: str, value: Any, layers: int) -> tuple:
    is_single = isinstance(value, str | float | int | np.generic)
    values = (value,) * layers if is_single else tuple(value)
    if len(values) != layers:
        raise ValueError(f"{name} has {len(values)} entries, but there are {layers} hidden layers.")
    return values


def _objective(mlp: Any, classifies: bool, hidden_layers: int) -> Objective:
    dropout = (mlp.input_dropout, *_for_each_layer("dropout", mlp.dropout, hidden_layers))
    objective = Objective(mlp.loss, l2=mlp.alpha, dropout=() if mlp.solver == "lbfgs" else dropout)
    if classifies:
        return objective._replace(smoothing=mlp.label_smoothing)
    return objective._replace(parameter=mlp.huber_delta if mlp.loss == "huber" else mlp.quantile)


def _optimiser(mlp: Any) -> Optimiser:
    if mlp.solver == "adam":
        return Optimiser("adam", mlp.beta_1, mlp.beta_2, mlp.epsilon, mlp.weight_decay)
    rule = "descent" if not mlp.momentum else "nesterov" if mlp.nesterovs_momentum else "momentum"
    return Optimiser(rule, mlp.momentum, weight_decay=mlp.weight_decay)


def _recipe(mlp: Any, objective: Objective) -> Recipe:
    return Recipe(
        objective,
        _optimiser(mlp),
        batch_rows=_AUTO_BATCH if mlp.batch_size == "auto" else int(mlp.batch_size),
        rate=mlp.learning_rate_init,
        epochs=int(mlp.max_iter),
        schedule=mlp.learning_rate if follows_schedule(mlp) else "constant",
        power_t=mlp.power_t,
        shuffle=mlp.shuffle,
        tol=mlp.tol,
        patience=mlp.n_iter_no_change,
        early_stopping=bool(mlp.early_stopping),
        threads=permitted_threads(mlp.n_jobs),
        precision=mlp.precision,
        full_batch=mlp.solver == "lbfgs",
        max_fun=mlp.max_fun,
    )
