"""Full-batch training by SciPy's L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995)."""

import functools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.optimize
from numpy import ndarray
from threadpoolctl import ThreadpoolController

from ..network import Network
from .guard import DivergenceError
from .sources import Source
from .state import Hooks, Recipe, State
from .stopping import NO_LOWER_STEP, end_epoch, keep_best

_blas = functools.cache(ThreadpoolController)
_limiting = threading.Lock()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """SciPy's small products gain nothing from threads, whose spinning would slow the engine's."""
    if not _limiting.acquire(blocking=False):  # Another fit has set the limit, and will lift it.
        yield
        return
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


def run_lbfgs(
    network: Network, source: Source, state: State, recipe: Recipe, hooks: Hooks, max_fun: int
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

    options: Any = {"maxiter": recipe.epochs, "maxfun": max_fun, "gtol": recipe.tol}
    try:
        with _one_blas_thread(), np.errstate(over="ignore"):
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
        keep_best(network, state)
    if not math.isfinite(result.fun):
        raise DivergenceError("The loss is not finite. Scale the inputs and targets.")
    if not state.epoch:  # The start was already a minimum, but a curve needs a point.
        end_epoch(network, state, recipe, hooks, float(result.fun))
    if result.status == 0:
        state.stopped = "Converged: the gradient or the fall in cost is too small to follow."
    elif not state.stopped and result.status != 1:
        state.stopped = NO_LOWER_STEP
