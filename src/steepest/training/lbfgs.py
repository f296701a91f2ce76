"""Full-batch training by SciPy's L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995)."""

import math
from typing import Any

import numpy as np
import scipy.optimize
from numpy import ndarray

from ..network import Network
from ..support.blas import one_blas_thread
from .guard import DivergenceError
from .sources import Source
from .state import Hooks, Recipe, State
from .stopping import CONVERGED, NO_LOWER_STEP, end_epoch, restore_best

# SciPy's default, which scikit-learn uses: stop once the cost falls by less than this share.
_LEAST_FALL = 1e7 * float(np.finfo(float).eps)


def run_lbfgs(
    network: Network,
    source: Source,
    state: State,
    recipe: Recipe,
    hooks: Hooks,
    least_fall: float = _LEAST_FALL,
) -> None:
    """An iteration counts as an epoch. It converges when no gradient entry exceeds ``tol``."""
    accepted = network.parameters.copy()
    if not recipe.early_stopping:
        recipe = recipe._replace(patience=math.inf)

    def evaluate(parameters: ndarray) -> tuple[float, ndarray]:
        network.parameters = parameters
        cost, gradient = source.differentiate(network, recipe.objective)
        state.rows_seen += source.rows
        return cost, gradient.astype(float, copy=False)

    def after_iteration(intermediate_result: Any) -> None:
        network.parameters = accepted[:] = intermediate_result.x
        end_epoch(network, state, recipe, hooks, float(intermediate_result.fun))
        if state.stopped:
            raise StopIteration

    options: Any = {
        "maxiter": recipe.epochs,
        "maxfun": recipe.max_fun,
        "gtol": recipe.tol,
        "ftol": least_fall,
    }
    try:
        with one_blas_thread(), np.errstate(over="ignore"):
            result = scipy.optimize.minimize(
                evaluate,
                accepted.astype(float),
                method="L-BFGS-B",
                jac=True,
                callback=after_iteration,
                options=options,
            )
    finally:
        network.parameters = accepted
        restore_best(network, state)
    if not math.isfinite(result.fun):
        raise DivergenceError("The loss is not finite. Scale the inputs and targets.")
    if not state.epoch:  # The start was already a minimum, but a curve needs a point.
        end_epoch(network, state, recipe, hooks, float(result.fun))
    if abs(result.jac).max() <= recipe.tol:
        state.stopped = state.stopped or CONVERGED
    elif not state.stopped and result.status != 1:
        state.stopped = NO_LOWER_STEP
