"""A network's starting weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

Init = str | float | Callable[[np.random.RandomState, tuple[int, int]], Any]


def initialise(
    weights: list[ndarray],
    biases: list[ndarray],
    activations: list[str],
    init: Any,
    seed: int | np.random.RandomState | None,
) -> None:
    """Fill arrays that are zero. "glorot" draws just what scikit-learn does."""
    if isinstance(init, str) and init not in ("glorot", "he", "zeros"):
        raise ValueError(f"Unknown init {init!r}. Choose from glorot, he, zeros.")
    if init == "zeros":
        return
    rng = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    for layer, activation in enumerate(activations):
        inputs, outputs = weights[layer].shape
        shape = inputs, outputs
        if callable(init):
            weights[layer] = init(rng, shape)
        elif init == "glorot":
            bound = math.sqrt((2 if activation == "logistic" else 6) / (inputs + outputs))
            weights[layer] = rng.uniform(-bound, bound, shape)
            biases[layer][:] = rng.uniform(-bound, bound, outputs)
        else:
            spread = math.sqrt(2 / inputs) if init == "he" else init
            weights[layer] = spread * rng.standard_normal(shape)
