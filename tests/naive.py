"""The engine's slow, obvious twin, in float64 NumPy."""

import numpy as np
from scipy.special import expit, log_softmax, ndtr, softmax, xlogy

ACTIVATIONS = {
    "identity": (lambda z: z, lambda z: np.ones_like(z)),
    "logistic": (expit, lambda z: expit(z) * expit(-z)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
    "leaky_relu": (lambda z: np.maximum(z, 0.01 * z), lambda z: np.where(z > 0, 1, 0.01)),
    "gelu": (
        lambda z: z * ndtr(z),
        lambda z: ndtr(z) + z * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5,
    ),
    "silu": (lambda z: z * expit(z), lambda z: expit(z) * (1 + z * expit(-z))),
}
LOSSES = {
    "softmax": (lambda z, y, _: -y * log_softmax(z, 1), lambda z, y, _: softmax(z, 1) - y),
    "logistic": (lambda z, y, _: np.logaddexp(0, z) - y * z, lambda z, y, _: expit(z) - y),
    "squared_error": (lambda z, y, _: (z - y) ** 2 / 2, lambda z, y, _: z - y),
    "absolute_error": (lambda z, y, _: abs(z - y), lambda z, y, _: np.sign(z - y)),
    "huber": (
        lambda z, y, d: np.where(abs(z - y) < d, (z - y) ** 2 / 2, d * (abs(z - y) - d / 2)),
        lambda z, y, d: np.clip(z - y, -d, d),
    ),
    "quantile": (
        lambda z, y, q: np.maximum(q * (y - z), (q - 1) * (y - z)),
        lambda z, y, q: (z > y) - q,
    ),
    "poisson": (lambda z, y, _: xlogy(y, y) - y * z - y + np.exp(z), lambda z, y, _: np.exp(z) - y),
    "tweedie": (
        lambda z, y, p: (
            y ** (2 - p) / (1 - p) / (2 - p)
            - y * np.exp((1 - p) * z) / (1 - p)
            + np.exp((2 - p) * z) / (2 - p)
        ),
        lambda z, y, p: np.exp((1 - p) * z) * (np.exp(z) - y),
    ),
}


def _mix(bits):
    bits = np.asarray(bits, np.uint64) % 2**32
    bits = (bits ^ bits >> 16) * 0x85EBCA6B % 2**32
    bits = (bits ^ bits >> 13) * 0xC2B2AE35 % 2**32
    return bits ^ bits >> 16


def dropout_factors(rate, layer, first_row, shape):
    rows = first_row + np.arange(shape[0], dtype=np.uint64)[:, None]
    keys = _mix(_mix(_mix(rows >> 32) ^ rows) + layer)
    chance = _mix(np.arange(shape[1], dtype=np.uint64) * 0x9E3779B9 + keys) >> 1
    return (chance >= int(rate * 2**31)) / (1 - rate)


def bfloat16(x):
    """Rounded to 8 significant bits, with ties to even."""
    mantissa, exponent = np.frexp(x.astype(float))
    return np.ldexp(np.rint(mantissa * 256) / 256, exponent)


def bfloat16_product(left, right):
    """Each pair of terms is added later one first, and the sum is rounded to float32 each time."""
    left, right = bfloat16(left), bfloat16(right)
    total = np.zeros((len(left), right.shape[1]), np.float32)
    for k in sorted(range(len(right)), key=lambda k: k ^ 1):
        total = (total + np.outer(left[:, k], right[k])).astype(np.float32)
    return total


def cost_and_gradient(shape, parameters, X, Y, objective, weights=None, first_row=0):
    layers = shape.split(parameters.astype(float))
    weights = np.ones(len(X)) if weights is None else weights
    rates = (*objective.dropout, *[0] * len(shape.sizes))
    a, slopes = [X * dropout_factors(rates[0], 0, first_row, X.shape)], [None]
    for number, (layer, name) in enumerate(zip(layers, shape.activations, strict=True), start=1):
        z = a[-1] @ layer[:-1] + layer[-1]
        kept = dropout_factors(rates[number], number, first_row, z.shape)
        a.append(ACTIVATIONS[name][0](z) * kept)
        slopes.append(ACTIVATIONS[name][1](z) * kept)

    classes = Y.shape[1] if objective.loss == "softmax" else 2
    Y = Y * (1 - objective.smoothing) + objective.smoothing / classes
    cost, delta = (
        objective.scale * weights[:, None] * rule(a[-1], Y, objective.parameter)
        for rule in LOSSES[objective.loss]
    )
    cost, parts = cost.sum(), []
    for number in reversed(range(len(layers))):
        W = layers[number][:-1]
        cost += objective.l2 / 2 * (W**2).sum()
        parts = [(a[number].T @ delta + objective.l2 * W).ravel(), delta.sum(0), *parts]
        delta = delta @ W.T * slopes[number] if number else None
    return cost / weights.sum(), np.concatenate(parts) / weights.sum()


def step(optimiser, rate, count, gradient, m, v):
    """The amount to subtract. Updates the moments in place."""
    b1, b2 = optimiser.beta_1, optimiser.beta_2
    if optimiser.rule == "adam":
        m[...], v[...] = b1 * m + (1 - b1) * gradient, b2 * v + (1 - b2) * gradient**2
        return rate * (1 - b2**count) ** 0.5 / (1 - b1**count) * m / (v**0.5 + optimiser.epsilon)
    m[...] = b1 * m + rate * gradient
    steps = {"descent": rate * gradient, "momentum": m, "nesterov": b1 * m + rate * gradient}
    return steps[optimiser.rule]


def train(shape, parameters, X, Y, objective, optimiser, batch, orders, rates, weights, seed):
    """The final parameters, and each epoch's loss."""
    parameters, rates = parameters.astype(float), iter(rates.ravel())
    m, v, decays = np.zeros((3, len(parameters)))
    for layer in shape.split(decays):
        layer[:-1] = optimiser.weight_decay
    losses, count = np.zeros(len(orders)), 0
    for epoch, order in enumerate(orders):
        for rows in np.split(order, range(batch, len(order), batch)):
            count, rate = count + 1, next(rates)
            cost, gradient = cost_and_gradient(
                shape, parameters, X[rows], Y[rows], objective, weights[rows], seed + count * batch
            )
            losses[epoch] += cost * len(rows) / len(order)
            parameters = parameters * (1 - rate * decays) - step(
                optimiser, rate, count, gradient, m, v
            )
    return parameters, losses
