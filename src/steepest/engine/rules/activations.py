"""Activations. Each gives its value at z and, beside it, its slope there."""

from ..vectors.elementary import expm1, normal_distribution, sigmoid
from ..vectors.kernels import cases, choose, kernel, vectors
from ..vectors.values import Array, Value, where

LEAK = 0.01


def identity(z: Value) -> tuple[Value, Value]:
    return z, z.like(1)


def logistic(z: Value) -> tuple[Value, Value]:
    a = sigmoid(z)
    return a, a * (1 - a)


def tanh(z: Value) -> tuple[Value, Value]:
    grown = expm1(2 * z)
    a = grown / (grown + 2)
    return a, 1 - a * a


def relu(z: Value) -> tuple[Value, Value]:
    slope = where(z > 0, z.like(1), 0)
    return z * slope, slope  # LLVM would turn a maximum into a masked store, which is slow.


def leaky_relu(z: Value) -> tuple[Value, Value]:
    slope = where(z > 0, z.like(1), LEAK)
    return z * slope, slope


def gelu(z: Value) -> tuple[Value, Value]:
    cumulative, density = normal_distribution(z)
    return z * cumulative, cumulative + z * density


def silu(z: Value) -> tuple[Value, Value]:
    gate = sigmoid(z)
    a = z * gate
    return a, gate + a * (1 - gate)


ACTIVATIONS = {
    rule.__name__: rule for rule in (identity, logistic, tanh, relu, leaky_relu, gelu, silu)
}


@kernel
def activate(activation: Value, values: Array, slopes: Array) -> None:
    """Replace each z in ``values`` by its activation. Keep the slopes, if there is room."""
    for rule in choose(activation, ACTIVATIONS):
        for keep_slopes in cases(where(slopes.shape[0] > 0, 1, 0), (0, 1)):
            for row, column in vectors(values):
                values[row, column], slope = rule(values.vector(row, column))
                if keep_slopes:
                    slopes[row, column] = slope
