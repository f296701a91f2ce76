"""The recipe: how ``effort`` and the number of images decide the network and its training."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..engine import Optimiser
from ..estimators.parameters import RULES, either, one_of
from ..network import Network
from ..support.threads import permitted_threads
from ..training.state import Recipe
from ..training.targets import Classes
from .warps import Warps

# At an effort of 1. More effort makes the layers wider as well as the training longer.
_WIDTH, _EPOCHS = 384, 13
_WIDTH_POWER, _EPOCHS_POWER = 0.29, 0.77
# A small set needs smaller batches and more epochs, to take enough steps.
_BATCH, _LEAST_BATCH, _LEAST_BATCHES = 256, 16, 20
_LEAST_STEPS, _MOST_EPOCHS = 3000, 200
_RATES = {"adamw": 0.004, "adam": 0.003, "sgd": 0.1, "lbfgs": 0.001}
_OPTIMISERS = {
    "adamw": Optimiser("adam", 0.9, 0.97, weight_decay=0.05),
    "adam": Optimiser("adam", 0.9, 0.97),
    "sgd": Optimiser("nesterov", 0.9),
    "lbfgs": Optimiser("descent"),
}
_LBFGS_ITERATIONS, _LABEL_SMOOTHING = 100, 0.1
_LEFT_TO_THE_RECIPE = ("hidden_layer_sizes", "learning_rate_init", "max_iter")
_RULES = {name: either(RULES[name], one_of([None])) for name in _LEFT_TO_THE_RECIPE} | {
    "batch_size": either(RULES["max_iter"], one_of([None])),
    "dropout": RULES["input_dropout"],
    "loss": one_of(["log_loss", "logistic"]),
    "solver": one_of(_OPTIMISERS),
}


class Settings(NamedTuple):
    """``ImageClassifier``'s parameters. None leaves the choice to the recipe."""

    effort: float = 1.0
    warps: Any = "auto"
    image_shape: Any = None
    hidden_layer_sizes: Any = None
    activation: Any = "relu"
    loss: str = "log_loss"
    solver: str = "adamw"
    learning_rate_init: float | None = None
    batch_size: int | None = None
    max_iter: int | None = None
    alpha: float = 0.0
    dropout: float = 0.0
    input_dropout: float = 0.0
    class_weight: Any = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    @property
    def width(self) -> int:
        """Of the first hidden layer, unless the layers are given."""
        return 64 * max(1, round(_WIDTH * self.effort**_WIDTH_POWER / 64))

    def network(self, inputs: int, classes: Classes, rng: np.random.RandomState) -> Network:
        hidden = self.hidden_layer_sizes
        hidden = (self.width, self.width // 2) if hidden is None else np.ravel(hidden).tolist()
        loss = "logistic" if self.loss == "logistic" else classes.loss
        sizes = [inputs, *hidden, classes.outputs]
        return Network(sizes, self.activation, loss, seed=rng, dtype="float32", n_jobs=self.n_jobs)

    def recipe(self, network: Network, images: int) -> Recipe:
        batch = min(images, self.batch_size or min(_BATCH, images // _LEAST_BATCHES + _LEAST_BATCH))
        if not self.batch_size and batch > _LEAST_BATCH:
            batch -= batch % _LEAST_BATCH
        full_batch = self.solver == "lbfgs"
        epochs = np.clip(_LEAST_STEPS * min(batch, _BATCH) / images, _EPOCHS, _MOST_EPOCHS)
        epochs = (_LBFGS_ITERATIONS if full_batch else epochs) * self.effort**_EPOCHS_POWER
        dropout = (self.input_dropout, *[self.dropout] * len(network.activations))
        return Recipe(
            network.objective._replace(
                smoothing=0.0 if self.loss == "logistic" else _LABEL_SMOOTHING,
                l2=self.alpha,
                dropout=() if full_batch else dropout,
            ),
            _OPTIMISERS[self.solver],
            batch_rows=batch,
            rate=self.learning_rate_init
            or _RATES[self.solver] * min(1, _WIDTH / self.width) ** 0.5,
            epochs=self.max_iter or math.ceil(epochs),
            schedule="constant" if full_batch else "one_cycle",
            tol=1e-4 if full_batch else 0.0,
            threads=permitted_threads(self.n_jobs),
            precision="mixed",
            full_batch=full_batch,
        )


def check_settings(settings: Settings) -> None:
    """Raise for a bad value, before any image is read."""
    for name, value in settings._asdict().items():
        if (rule := _RULES.get(name) or RULES.get(name)) and not rule[0](value):
            raise ValueError(f"The {name!r} parameter must be {rule[1]}. Got {value!r} instead.")
    if settings.warps != "auto" and any(Warps.parse(settings.warps)) and settings.solver == "lbfgs":
        raise ValueError("L-BFGS needs the same images at every step, so it cannot use warps.")
