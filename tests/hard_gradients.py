"""Hard cases for the gradient checker. Each builder gives f, its true gradient, and a point."""

import math
import zlib

import numpy as np


def relu_net(rng, dtype=float, sizes=(6, 8, 3), rows=20, spread=0.6):
    X = rng.normal(size=(rows, sizes[0])).astype(dtype)
    T = rng.normal(size=(rows, sizes[2])).astype(dtype)
    shapes = {"W1": sizes[:2], "b1": sizes[1], "W2": sizes[1:]}
    point = {
        name: (spread * rng.normal(size=shape)).astype(dtype) for name, shape in shapes.items()
    }

    def forward(p):
        hidden = np.maximum(X @ p["W1"] + p["b1"], 0)
        return hidden, hidden @ p["W2"] - T

    def grad(p):
        hidden, error = forward(p)
        delta = (error @ p["W2"].T) * (hidden > 0) / rows
        return {"W1": X.T @ delta, "b1": delta.sum(0), "W2": hidden.T @ error / rows}

    return lambda p: (forward(p)[1] ** 2).sum() / (2 * rows), grad, point


def deep_net(rng, spread, dtype=float, width=5, depth=6):
    """Small weights and zero biases: the early layers are faint, and kinks lie very near."""
    X, y = rng.normal(size=(3, width)).astype(dtype), rng.normal(size=(3, width)).astype(dtype)
    point = {}
    for n in range(depth):
        point[f"W{n}"] = rng.normal(0, spread, (width, width)).astype(dtype)
        point[f"b{n}"] = np.zeros(width, dtype)

    def layers(p):
        outputs = [X]
        for n in range(depth):
            z = outputs[-1] @ p[f"W{n}"] + p[f"b{n}"]
            outputs.append(z if n == depth - 1 else np.where(z > 0, z, z / 8))
        return outputs

    def grad(p):
        outputs, slopes = layers(p), {}
        delta = outputs[-1] - y
        for n in range(depth)[::-1]:
            slopes |= {f"W{n}": outputs[n].T @ delta, f"b{n}": delta.sum(0)}
            delta = delta @ p[f"W{n}"].T / np.where(outputs[n] > 0, 1, 8).astype(dtype)
        return slopes

    return lambda p: ((layers(p)[-1] - y) ** 2).sum() / 2, grad, point


def float32_relu_net(rng):
    return relu_net(rng, np.float32)


def large_relu_net(rng):
    return relu_net(rng, sizes=(40, 30, 5), rows=100, spread=0.2)


def float32_core_with_float64_penalty(rng):
    A = rng.normal(size=(30, 6)).astype(np.float32)
    return (
        lambda x: float(np.tanh(A @ x.astype(np.float32)).mean()) + 0.01 * x @ x,
        lambda x: (1 - np.tanh(A @ x) ** 2) @ A / 30 + 0.02 * x,
        rng.normal(size=6),
    )


def fine_ripple(rng):
    return (
        lambda x: (x**2 + 1e-5 * np.sin(1e5 * x)).sum(),
        lambda x: 2 * x + np.cos(1e5 * x),
        rng.normal(size=4),
    )


def timestamps(rng):
    return (
        lambda x: np.sin(x - 1.7e9).sum(),
        lambda x: np.cos(x - 1.7e9),
        1.7e9 + rng.normal(size=4),
    )


def printed_to_six_places(rng):
    return lambda x: round(float(np.exp(x).sum()), 6), np.exp, rng.normal(size=5)


def raises_outside_domain(rng):
    return lambda x: sum(map(math.sqrt, x)), lambda x: 0.5 / np.sqrt(x), 10 ** rng.uniform(-9, 0, 5)


def on_the_edge_of_domain(rng):
    x = np.array([0, *rng.uniform(0.5, 1, 3)])
    return lambda x: (np.sqrt(x) ** 4 + x).sum(), lambda x: 2 * x + 1, x


def huge_values(rng):
    return lambda x: np.exp(x).sum(), np.exp, 500 + rng.normal(size=4)


def tiny_values(rng):
    return lambda x: np.exp(x).sum(), np.exp, -500 + rng.normal(size=4)


def tiny_point(rng):
    return lambda x: np.exp(x).sum(), np.exp, 1e-14 * rng.normal(size=4)


def at_the_origin(rng):
    w = rng.normal(size=5)
    return lambda x: np.logaddexp(0, w @ x), lambda x: w / (1 + np.exp(-w @ x)), np.zeros(5)


def ill_conditioned_solve(rng):
    A = 1 / (np.arange(6)[:, None] + np.arange(6) + 1)
    return (
        lambda x: x @ np.linalg.solve(A, x),
        lambda x: 2 * np.linalg.solve(A, x),
        rng.normal(size=6),
    )


def log_determinant(rng):
    return lambda M: np.linalg.slogdet(M)[1], lambda M: np.linalg.inv(M).T, rng.normal(size=(4, 4))


def loose_solver(rng):
    def f(x):
        return np.sin(x).sum() + 1e-5 * (zlib.crc32(x.tobytes()) / 2**31 - 1)

    return f, np.cos, rng.uniform(-1, 1, 5)


def huber_at_its_joint(rng):
    x = np.array([1.0, -1.0, *rng.normal(size=3)])
    return lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5).sum(), lambda x: x.clip(-1, 1), x


def large_lasso(rng):
    centre, x = rng.normal(size=(2, 1000))
    x[::2] = 0
    return (
        lambda x: ((x - centre) ** 2).sum() / 2 + abs(x).sum(),
        lambda x: x - centre + np.sign(x),
        x,
    )


def many_mixed_units(rng):
    unit = 10 ** rng.uniform(-5, 5, 600)
    return (
        lambda x: np.sin(x / unit).sum(),
        lambda x: np.cos(x / unit) / unit,
        unit * rng.uniform(0.3, 1.2, 600),
    )


def beside_a_jump(rng):
    x = np.array([1 + 1e-6, *rng.uniform(0.2, 0.8, 3)])
    return lambda x: (np.floor(x) + x * x).sum(), lambda x: 2 * x, x


def float32_median_regression(rng):
    A, b = rng.normal(size=(2000, 4)).astype(np.float32), rng.normal(size=2000).astype(np.float32)
    x = rng.normal(size=4).astype(np.float32)
    return lambda x: abs(A @ x - b).mean(), lambda x: np.sign(A @ x - b) @ A / len(A), x


def float32_gradient_of_float64(rng):
    return lambda x: np.sin(x).sum(), lambda x: np.cos(x.astype(np.float32)), rng.normal(size=5)


CASES = [
    relu_net,
    float32_relu_net,
    large_relu_net,
    float32_core_with_float64_penalty,
    fine_ripple,
    timestamps,
    printed_to_six_places,
    raises_outside_domain,
    on_the_edge_of_domain,
    huge_values,
    tiny_values,
    tiny_point,
    at_the_origin,
    ill_conditioned_solve,
    log_determinant,
    loose_solver,
    huber_at_its_joint,
    large_lasso,
    many_mixed_units,
    beside_a_jump,
    float32_median_regression,
    float32_gradient_of_float64,
]


def with_steepest_entry_scaled(grad, x, factor):
    """A planted bug."""

    named = isinstance(x, dict)
    slopes = grad(x)["W1"] if named else grad(x)
    factors = np.where(abs(slopes) == abs(slopes).max(), factor, 1).astype(slopes.dtype)
    if named:
        return lambda p: grad(p) | {"W1": factors * grad(p)["W1"]}
    return lambda p: factors * grad(p)
