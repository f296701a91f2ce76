"""Mini-batch training."""

import functools
import math

import numpy as np
from numpy import ndarray

from ..engine.arrays import with_slack
from ..engine.inference import infer
from ..engine.workspace import Workspace
from ..network import Network
from .schedules import PLANNED
from .sources import Source
from .state import Hooks, Recipe, State
from .stopping import RATE_CUT, end_epoch, keep_best

# Short epochs go to the engine several at a time, up to this many rows.
_ROWS_IN_A_CALL = 20_000
# Multiples of the starting weights' loss: one that ends a run at once, and one to end it with.
_HOPELESS, _WORSE_THAN_UNTRAINED = 1e6, 10
_MOST_DRIFT, _EARLY_STEPS = 1e3, 20


class DivergenceError(ValueError):
    """Training made the loss explode."""


def run_epochs(
    network: Network, source: Source, state: State, recipe: Recipe, hooks: Hooks, until: int
) -> None:
    """Train until epoch ``until``, or a stop.

    After Ctrl-C the network is the best so far. After divergence it is as it was.
    """
    guard, undo = _Guard(network, source, recipe, state.losses[:1]), state.mark()
    try:
        _run(network, source, state, recipe, hooks, until, guard)
        suspect = state.steps < _EARLY_STEPS or state.losses[-1] > _WORSE_THAN_UNTRAINED
        guard.check_result(thoroughly=until == recipe.epochs or suspect)
    except DivergenceError:
        network.parameters = guard.start
        undo()
        raise


def _run(
    network: Network,
    source: Source,
    state: State,
    recipe: Recipe,
    hooks: Hooks,
    until: int,
    guard: "_Guard",
) -> None:
    workspace = state.workspace(network, recipe, source.density)
    workspace.load(network.parameters)
    watched = bool(hooks.validate or hooks.after_epoch)
    room = 1 if watched or not source.in_memory else _ROWS_IN_A_CALL // source.rows
    try:
        with workspace.team:
            while state.epoch < until and not state.stopped:
                # Patience cannot run out sooner than this, so no epoch in between needs a look.
                sure = recipe.patience + 1 - state.stale_epochs
                epochs = max(1, int(min(until - state.epoch, sure, room)))
                for loss in _train(workspace, source, state, recipe, hooks, epochs).tolist():
                    guard.check(loss, _HOPELESS)
                    if watched:
                        workspace.store(network.parameters)
                    end_epoch(network, state, recipe, hooks, loss)
                    if hooks.after_epoch:  # A callback may have edited the weights.
                        workspace.load(network.parameters)
    finally:
        workspace.store(network.parameters)
        keep_best(network, state)


def _train(
    workspace: Workspace, source: Source, state: State, recipe: Recipe, hooks: Hooks, epochs: int
) -> ndarray:
    losses, done = np.zeros(epochs), 0

    def report(position: int) -> None:
        if hooks.within_epoch:
            hooks.within_epoch(state.epoch + (done + position) / source.rows)

    for examples, orders in source.visit(state, recipe, epochs):
        rows = orders.shape[1]
        rates = _rates(state, recipe, epochs, done, done + rows, source.rows)
        seed = state.dropout_seed
        losses += rows * workspace.train(examples, orders, rates, state.rule_steps, seed, report)
        state.steps += rates.size
        state.rule_steps += rates.size
        done += rows
    state.rows_seen += epochs * source.rows
    return losses / source.rows


def _rates(state: State, recipe: Recipe, epochs: int, first: int, last: int, rows: int) -> ndarray:
    """The rate of each step that takes rows ``first`` to ``last``, in each of the next epochs."""
    rates = np.empty((epochs, len(range(first, last, recipe.batch_rows))))
    rates.fill(recipe.rate / RATE_CUT**state.rate_cuts)
    if recipe.schedule in PLANNED:
        starts = np.arange(first, last, recipe.batch_rows)
        middles = (starts + np.minimum(starts + recipe.batch_rows, last)) / 2
        done = state.epoch + np.arange(epochs)[:, None] + middles / rows
        rates *= PLANNED[recipe.schedule](done / recipe.epochs)
    elif recipe.schedule == "invscaling":
        rates /= (state.rows_seen + rows * np.arange(epochs)[:, None] + 1) ** recipe.power_t
    return rates


class _Guard:
    """Judges losses against that of the weights that the run began with."""

    def __init__(
        self, network: Network, source: Source, recipe: Recipe, first_loss: list[float]
    ) -> None:
        self._network, self._source, self._recipe = network, source, recipe
        self._first_loss = first_loss  # Empty for a network that is yet to be trained.
        self.start = with_slack(network.parameters)

    def _sampled_loss(self, parameters: ndarray) -> float:
        examples, picks = self._source.sample()
        shape, objective = self._network.shape, self._recipe.objective
        _, total = infer(shape, parameters, examples, "identity", 1, objective, picks)
        weight = examples.weights[picks].sum() if len(examples.weights) else len(picks)
        return total / weight if weight else 0.0

    @functools.cached_property
    def _baseline(self) -> float:
        penalty = self._recipe.objective.l2 * float(np.square(self.start, dtype=float).sum())
        baseline = max(1.0, self._sampled_loss(self.start) + penalty)
        if not self._first_loss:
            return baseline
        # Over many short runs, each may start from weights that are a little more ruined.
        blank = self._sampled_loss(with_slack(np.zeros_like(self.start)))
        return min(baseline, _MOST_DRIFT * max(1.0, blank, *self._first_loss))

    def check(self, loss: float, multiple: float) -> None:
        if not (loss <= multiple or (math.isfinite(loss) and loss <= multiple * self._baseline)):
            raise DivergenceError(
                f"Training diverged: the loss reached {loss:.3g}. "
                f"Lower learning_rate_init, which is {self._recipe.rate:g}."
            )

    def check_result(self, thoroughly: bool) -> None:
        """The last step comes after the last loss, so the weights themselves are tried."""
        if not np.isfinite(self._network.parameters).all():
            self.check(math.nan, _HOPELESS)
        if thoroughly:
            self.check(self._sampled_loss(self._network.parameters), _WORSE_THAN_UNTRAINED)
