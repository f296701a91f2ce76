"""Train a ``Network`` on all rows at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import Optimiser
from ..network import Network
from .descent import run_descent
from .lbfgs import run_lbfgs
from .sources import ArraySource
from .state import Epoch, Hooks, Recipe, State


@dataclass(frozen=True, repr=False)
class Minimum:
    costs: np.ndarray  # At the start, then after each iteration.
    reason: str  # Why it stopped, and what to change.

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1

    @property
    def converged(self) -> bool:
        return self.reason.startswith("Converged")

    def __repr__(self) -> str:
        first, last = self.costs[0], self.costs[-1]
        return f"Cost {first:.4g} to {last:.4g} in {self.iterations} iterations. {self.reason}"


def minimize(
    net: Network,
    X: Any,
    Y: ArrayLike,
    method: str = "lbfgs",
    max_iter: int = 200,
    learning_rate: float | None = None,
    tol: float = 1e-6,
    callback: Callable[[Epoch], object] | None = None,
) -> Minimum:
    """Lower ``net.cost(X, Y)`` by changing ``net``.

    ``method`` is "lbfgs" or "descent". Descent steps at ``learning_rate`` or, without one, searches
    for a good step. Both stop when no entry of the gradient exceeds ``tol``, or when ``callback``,
    called after each iteration, returns True.

    >>> net = Network([1, 1], loss="squared_error")
    >>> minimize(net, [[0], [1], [2]], [1, 3, 5]).converged
    True
    >>> net.parameters.round(3)
    array([2., 1.])
    """
    if method not in ("lbfgs", "descent"):
        raise ValueError(f'Unknown method {method!r}. Choose "lbfgs" or "descent".')
    if learning_rate is not None and (method == "lbfgs" or not learning_rate > 0):
        raise ValueError('learning_rate must be positive, and is for method="descent" alone.')
    if max_iter < 1:
        raise ValueError(f"max_iter must be at least 1; got {max_iter}.")
    examples = net.examples(X, Y)
    source = ArraySource(examples, np.arange(len(examples.targets)))
    state = State(np.random.RandomState(0), losses=[net.cost(X, Y)])
    rate = learning_rate or 1.0
    recipe = Recipe(net.objective, Optimiser("report"), source.rows, rate, max_iter, tol=tol)
    hooks = Hooks(after_epoch=(callback,) if callback else ())
    if method == "lbfgs":
        run_lbfgs(net, source, state, recipe._replace(max_fun=100 * max_iter), hooks, least_fall=0)
    else:
        run_descent(net, source, state, recipe, hooks, search=learning_rate is None)
    reason = state.stopped or f"Reached max_iter={max_iter}: raise it to go on."
    return Minimum(np.array(state.losses), reason)
