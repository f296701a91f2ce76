"""Warn of a parameter that the others leave without effect."""

import warnings
from collections.abc import Callable
from typing import Any

from ..estimators.parameters import Rule
from .settings import follows_schedule


def _when(test: Callable[[Any], bool], condition: str, *names: str) -> dict[str, Rule]:
    return dict.fromkeys(names, (test, condition))


_IN_EFFECT = {
    **_when(
        lambda mlp: mlp.solver != "lbfgs",
        'solver is "adam" or "sgd"',
        "batch_size",
        "shuffle",
        "learning_rate_init",
        "dropout",
        "input_dropout",
        "weight_decay",
        "precision",
    ),
    **_when(lambda mlp: mlp.solver == "sgd", 'solver="sgd"', "momentum", "nesterovs_momentum"),
    **_when(lambda mlp: mlp.solver == "adam", 'solver="adam"', "beta_1", "beta_2", "epsilon"),
    **_when(lambda mlp: mlp.solver == "lbfgs", 'solver="lbfgs"', "max_fun"),
    **_when(follows_schedule, 'solver is "sgd", or "adam" without "invscaling"', "learning_rate"),
    **_when(
        lambda mlp: mlp.learning_rate == "invscaling" and mlp.solver == "sgd",
        'learning_rate="invscaling" and solver="sgd"',
        "power_t",
    ),
    **_when(
        lambda mlp: mlp.early_stopping, "early_stopping=True", "validation_fraction", "monitor"
    ),
    **_when(
        lambda mlp: mlp.solver != "lbfgs" or mlp.early_stopping,
        'early_stopping=True, or solver is "adam" or "sgd"',
        "n_iter_no_change",
    ),
    **_when(lambda mlp: mlp.loss == "huber", 'loss="huber"', "huber_delta"),
    **_when(lambda mlp: mlp.loss == "quantile", 'loss="quantile"', "quantile"),
}


def warn_of_idle(mlp: Any, changed: list[str]) -> None:
    for name in changed:
        if name in _IN_EFFECT and not _IN_EFFECT[name][0](mlp):
            value, condition = getattr(mlp, name), _IN_EFFECT[name][1]
            warnings.warn(f"{name}={value!r} has no effect unless {condition}.", stacklevel=4)
