"""Translate scikit-learn's parameters into the trainer's terms."""

from typing import Any

import numpy as np

from ..engine import MOST_ROWS, Objective, Optimiser
from ..estimators.parameters import follows_schedule
from ..support.threads import permitted_threads
from ..training.state import Recipe

_AUTO_BATCH = 200


def _for_each_layer(name: str, value: Any, layers: int) -> tuple:
    values = (
        (value,) * layers if isinstance(value, str | float | int | np.generic) else tuple(value)
    )
    if len(values) != layers:
        raise ValueError(f"{name} has {len(values)} entries, but there are {layers} hidden layers.")
    return values


def architecture(mlp: Any) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The hidden layers' sizes and activations."""
    sizes = mlp.hidden_layer_sizes
    hidden = (sizes,) if np.isscalar(sizes) else tuple(sizes)
    return hidden, _for_each_layer("activation", mlp.activation, len(hidden))


def _optimiser(mlp: Any) -> Optimiser:
    if mlp.solver == "adam":
        return Optimiser("adam", mlp.beta_1, mlp.beta_2, mlp.epsilon, mlp.weight_decay)
    rule = "nesterov" if mlp.nesterovs_momentum else "momentum"
    return Optimiser(
        rule if mlp.momentum else "descent", mlp.momentum, weight_decay=mlp.weight_decay
    )


def recipe_of(mlp: Any, objective: Objective, rows: int) -> Recipe:
    dropout = (mlp.input_dropout, *_for_each_layer("dropout", mlp.dropout, mlp.n_layers_ - 2))
    in_batches = mlp.solver != "lbfgs"
    batch = _AUTO_BATCH if mlp.batch_size == "auto" else mlp.batch_size
    return Recipe(
        objective._replace(l2=mlp.alpha, dropout=dropout if in_batches else ()),
        _optimiser(mlp),
        # Not cut down to a few rows, so that one workspace serves calls of any length.
        batch_rows=int(min(batch, max(rows, MOST_ROWS))),
        rate=mlp.learning_rate_init,
        epochs=int(mlp.max_iter),
        schedule=mlp.learning_rate if follows_schedule(mlp) else "constant",
        power_t=mlp.power_t,
        shuffle=mlp.shuffle,
        tol=mlp.tol,
        patience=mlp.n_iter_no_change,
        early_stopping=bool(mlp.early_stopping),
        threads=permitted_threads(mlp.n_jobs),
    )
