"""Activations. Each gives its value at z and, beside it, its slope there."""

from ..vectors import Array, Value, choose, maximum, routine, vectors, where
from ..vectors.elementary import expm1, normal_distribution, sigmoid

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
    """Networks use it so much that products apply it themselves: see `products.tiles.Epilogue`."""
    return maximum(z, 0), where(z > 0, z.like(1), 0)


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


@routine
def activate(activation: Value, values: Array, slopes: Array | None) -> None:
    """Apply an activation, given by its code.

    values  (rows, units)  z on entry, and f(z) on return
    slopes  (rows, units)  receives f′(z); None when only predicting
    """
    for rule in choose(activation, ACTIVATIONS):
        for row, column in vectors(values):
            values[row, column], slope = rule(values.vector(row, column))
            if slopes:
                slopes[row, column] = slope
