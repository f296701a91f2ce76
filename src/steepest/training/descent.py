"""Full-batch steepest descent: θ ← θ − η·∇J."""

import math

import numpy as np

from ..network import Network
from .sources import Source
from .state import Hooks, Recipe, State
from .stopping import CONVERGED, NO_LOWER_STEP, end_epoch

_SUFFICIENT_FALL, _HALVINGS, _EXPLODED = 1e-4, 60, 1e6


def run_descent(
    network: Network, source: Source, state: State, recipe: Recipe, hooks: Hooks, search: bool
) -> None:
    """With ``search``, η doubles at each step and then halves until the cost falls (Armijo)."""
    cost, gradient = source.differentiate(network, recipe.objective)
    rate, first_cost, limit = recipe.rate, cost, _EXPLODED * max(cost, 1)
    diverged = f"Diverged: lower learning_rate, which is {recipe.rate:g}."
    while state.epoch < recipe.epochs and not state.stopped:
        if np.abs(gradient).max() <= recipe.tol:
            state.stopped = CONVERGED
            return
        start, slope = network.parameters.copy(), float(np.square(gradient, dtype=float).sum())
        for _ in range(_HALVINGS if search else 1):
            network.parameters = start - rate * gradient
            new_cost, new_gradient = source.differentiate(network, recipe.objective)
            if new_cost < (cost - _SUFFICIENT_FALL * rate * slope if search else limit):
                break
            rate /= 2
        else:
            network.parameters = start
            state.stopped = NO_LOWER_STEP if search and math.isfinite(cost) else diverged
            return
        cost, gradient, rate = new_cost, new_gradient, 2 * rate if search else rate
        end_epoch(network, state, recipe, hooks, cost)
    if not state.stopped and cost > first_cost:
        state.stopped = diverged
