"""One recipe in four libraries.

Each trainer returns a function that trains afresh, and gives the last epoch's loss and a function
that predicts classes. Any compiling has been done by then.
"""

from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Recipe(NamedTuple):
    hidden: tuple[int, ...]
    batch: int
    activation: str = "relu"
    solver: str = "adam"
    rate: float = 1e-3
    dropout: float = 0.0
    epochs: int = 10
    one_cycle: bool = False
    smoothing: float = 0.0
    mixed: bool = False  # Products in bfloat16; weights and optimiser in float32.


def sizes_of(recipe, X, y):
    return (X.shape[1], *recipe.hidden, int(y.max()) + 1 if y.dtype.kind == "i" else 1)


def _estimator(module, recipe, X, y, **options):
    kind = module.MLPClassifier if y.dtype.kind == "i" else module.MLPRegressor
    options |= {"momentum": 0} if recipe.solver == "sgd" else {}
    model = kind(
        hidden_layer_sizes=recipe.hidden,
        activation=recipe.activation,
        solver=recipe.solver,
        batch_size=recipe.batch,
        learning_rate_init=recipe.rate,
        max_iter=recipe.epochs,
        alpha=0,
        n_iter_no_change=recipe.epochs,
        random_state=0,
        **options,
    )
    return lambda: (model.fit(X, y).loss_, model.predict)


def steepest(recipe, X, y):
    import steepest

    schedule = "one_cycle" if recipe.one_cycle else "constant"
    options = {"label_smoothing": recipe.smoothing} if recipe.smoothing else {}
    options |= {"dropout": recipe.dropout, "learning_rate": schedule}
    options |= {"precision": "mixed"} if recipe.mixed else {}
    _estimator(steepest, recipe._replace(epochs=1), X, y, **options)()
    return _estimator(steepest, recipe, X, y, **options)


def sklearn(recipe, X, y):
    """It has no dropout, so there it is timed on less work."""
    from sklearn import neural_network

    return _estimator(neural_network, recipe, X, y)


def _start(recipe, X, y):
    rng, gain = np.random.RandomState(0), 2 if recipe.activation == "logistic" else 6
    return [
        [
            (rng.uniform(-1, 1, shape) * (gain / (i + o)) ** 0.5).astype(X.dtype)
            for shape in ((i, o), o)
        ]
        for i, o in pairwise(sizes_of(recipe, X, y))
    ]


def _rates(recipe, steps):
    progress = (np.arange(recipe.epochs * steps) + 0.5) / (recipe.epochs * steps)
    shape = np.minimum(progress / 0.15, (1 - progress) / 0.85) if recipe.one_cycle else progress**0
    return (recipe.rate * shape).reshape(recipe.epochs, steps)


def torch(recipe, X, y):
    import torch
    from torch.nn import functional

    activation = {"relu": torch.relu, "tanh": torch.tanh, "logistic": torch.sigmoid}[
        recipe.activation
    ]
    inputs, targets = torch.from_numpy(X), torch.from_numpy(y)

    autocast = partial(torch.autocast, "cpu", torch.bfloat16) if recipe.mixed else nullcontext

    def forward(layers, a, dropout=0.0):
        for weights, bias in layers[:-1]:
            a = activation(torch.addmm(bias, a, weights))
            a = functional.dropout(a, dropout) if dropout else a
        return torch.addmm(layers[-1][1], a, layers[-1][0])

    def train():
        torch.manual_seed(0)
        layers = [
            [torch.tensor(p, requires_grad=True) for p in layer] for layer in _start(recipe, X, y)
        ]
        kind = torch.optim.Adam if recipe.solver == "adam" else torch.optim.SGD
        optimiser = kind([p for layer in layers for p in layer], recipe.rate, fused=True)
        for rates in _rates(recipe, -(-len(X) // recipe.batch)).tolist():
            losses = []
            for rate, rows in zip(rates, torch.randperm(len(X)).split(recipe.batch), strict=True):
                with autocast():
                    z = forward(layers, inputs.index_select(0, rows), recipe.dropout)
                z = z.to(inputs.dtype)
                if y.dtype.kind == "i":
                    loss = functional.cross_entropy(
                        z, targets[rows], label_smoothing=recipe.smoothing
                    )
                else:
                    loss = functional.mse_loss(z[:, 0], targets[rows]) / 2
                optimiser.param_groups[0]["lr"] = rate
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.detach())
        mean = float(torch.stack(losses).mean())
        return mean, lambda X: forward(layers, torch.from_numpy(X)).argmax(1).numpy()

    return train


def jax(recipe, X, y):
    """An epoch is one compiled ``lax.scan``. It drops a last, short batch."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", X.dtype == np.float64)
    activation = {"relu": jax.nn.relu, "tanh": jnp.tanh, "logistic": jax.nn.sigmoid}[
        recipe.activation
    ]
    inputs, targets, steps = jnp.asarray(X), jnp.asarray(y), len(X) // recipe.batch

    def product(a, weights):
        if not recipe.mixed:
            return a @ weights
        return (a.astype(jnp.bfloat16) @ weights.astype(jnp.bfloat16)).astype(X.dtype)

    def forward(layers, a, key=None):
        for number, (weights, bias) in enumerate(layers[:-1]):
            a = activation(product(a, weights) + bias)
            if key is not None:
                keep = 1 - recipe.dropout
                a = a * jax.random.bernoulli(jax.random.fold_in(key, number), keep, a.shape) / keep
        return product(a, layers[-1][0]) + layers[-1][1]

    def loss_of(layers, x, t, count):
        key = jax.random.fold_in(jax.random.key(0), count) if recipe.dropout else None
        z = forward(layers, x, key)
        if y.dtype.kind == "i":
            logs = jax.nn.log_softmax(z)
            loss = -jnp.take_along_axis(logs, t[:, None], 1).mean()
            return loss + recipe.smoothing * (-logs.mean() - loss) if recipe.smoothing else loss
        return ((z[:, 0] - t) ** 2).mean() / 2

    @jax.jit
    def epoch(state, inputs, targets, batches, rates):
        def step(state, batch):
            (layers, m, v, count), (rows, rate) = state, batch
            loss, g = jax.value_and_grad(loss_of)(layers, inputs[rows], targets[rows], count)
            if recipe.solver == "adam":
                m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
                v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
                rate = (rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)).astype(X.dtype)
                g = jax.tree.map(lambda m, v: m / (jnp.sqrt(v) + 1e-8), m, v)
            return (jax.tree.map(lambda p, g: p - rate * g, layers, g), m, v, count + 1), loss

        return jax.lax.scan(step, state, (batches, rates))

    def train(epochs=recipe.epochs):
        rng, layers = np.random.default_rng(0), jax.tree.map(jnp.asarray, _start(recipe, X, y))
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = layers, zeros, zeros, jnp.int32(1)
        for rates in _rates(recipe, steps).astype(X.dtype)[:epochs]:
            batches = rng.permutation(len(X))[: steps * recipe.batch].reshape(steps, -1)
            state, losses = epoch(state, inputs, targets, batches, rates)
        return float(losses.mean()), lambda X: np.asarray(forward(state[0], X).argmax(1))

    train(epochs=1)
    return train


TRAINERS = {trainer.__name__: trainer for trainer in (steepest, sklearn, torch, jax)}
