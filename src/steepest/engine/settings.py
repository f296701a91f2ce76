"""What the engine is asked to compute: the network's shape, its objective and its update rule."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .rules.losses import LOSSES
from .rules.updates import RULES
from .vectors import code_of


class Shape(NamedTuple):
    sizes: tuple[int, ...]
    activations: tuple[str, ...]  # One for each layer of weights.

    @property
    def parameter_count(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.sizes))

    def up_to(self, layer: int) -> "Shape":
        """The first layers alone. Their parameters lead the flat vector."""
        return Shape(self.sizes[: layer + 1], self.activations[:layer])

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of a flat vector: for each layer, its weights with its biases as a last row."""
        layers, start = [], 0
        for inputs, outputs in pairwise(self.sizes):
            stop = start + (inputs + 1) * outputs
            layers.append(flat[start:stop].reshape(inputs + 1, outputs))
            start = stop
        return layers


class Objective(NamedTuple):
    """(scale·Σ weight·loss + ½·l2·ΣW²) / Σ weight, over a batch."""

    loss: str
    parameter: float = 0.0  # Huber's delta, the quantile, or Tweedie's power.
    scale: float = 1.0
    smoothing: float = 0.0
    l2: float = 0.0
    dropout: tuple[float, ...] = ()  # For the input, then for each hidden layer.

    def write(self, job: np.void, outputs: int) -> None:
        job["loss"], job["loss_parameter"] = code_of(self.loss, LOSSES), self.parameter
        job["loss_scale"], job["smoothing"], job["l2"] = self.scale, self.smoothing, self.l2
        job["smoothing_floor"] = self.smoothing / (outputs if self.loss == "softmax" else 2)


class Optimiser(NamedTuple):
    rule: str
    beta_1: float = 0.0  # Also the momentum.
    beta_2: float = 0.0
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    rate_factors: tuple[tuple[float, float], ...] = ()  # For each layer's weights and biases.
    # For sparse inputs, the length of each group whose weights are trained as increments, without
    # an L2 penalty. See `step.increments`.
    input_groups: tuple[int, ...] = ()

    def write(self, job: np.void, dtype: np.dtype) -> None:
        job["rule"], job["weight_decay"] = code_of(self.rule, RULES), self.weight_decay
        job["beta_1"], job["beta_2"] = self.beta_1, self.beta_2
        # The engine takes a subnormal number for zero, and Adam would then divide zero by zero.
        job["epsilon"] = max(self.epsilon, float(np.finfo(dtype).tiny))
