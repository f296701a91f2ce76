"""Mini-batch training."""

import functools
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..engine import Workspace
from ..network import Network
from .guard import DivergenceError, Guard
from .schedules import PLANNED
from .sources import Source
from .state import Hooks, Recipe, State
from .stopping import RATE_CUT, end_epoch, restore_best

# Short epochs go to the engine several at a time, up to so many multiplications, or about 30 ms.
# Ctrl-C loses the record of a call's epochs. A row counts as more than it is, to bound their order.
_WORK_IN_A_CALL, _LEAST_WORK_A_ROW = 2_000_000_000, 10_000


def run_epochs(
    network: Network,
    source: Source,
    state: State,
    recipe: Recipe,
    hooks: Hooks,
    until: int,
    loop: Callable[..., None] | None = None,
) -> None:
    """Train until epoch ``until``, or a stop. ``loop`` takes the steps elsewhere than here.

    After Ctrl-C the network is the best so far. After divergence it is as it was.
    """
    guard, undo = Guard(network, source, state, recipe), state.mark()
    train = loop or functools.partial(_run, source)
    try:
        try:
            train(network, state, recipe, hooks, until, guard)
        finally:
            restore_best(network, state)
        guard.check_result(final=until == recipe.epochs)
    except DivergenceError:
        network.parameters = guard.start
        undo()
        raise


def _run(
    source: Source,
    network: Network,
    state: State,
    recipe: Recipe,
    hooks: Hooks,
    until: int,
    guard: Guard,
) -> None:
    workspace = state.workspace(network, recipe, source.density)
    workspace.load(network.parameters)
    watched = bool(hooks.validate or hooks.after_epoch)
    epoch_work = source.rows * max(network.parameters.size, _LEAST_WORK_A_ROW)
    room = 1 if watched or not source.in_memory else _WORK_IN_A_CALL // epoch_work
    try:
        with workspace.team:
            while state.epoch < until and not state.stopped:
                # Patience cannot run out sooner than this, so no epoch in between needs a look.
                sure = recipe.patience + 1 - state.stale_epochs
                epochs = max(1, int(min(until - state.epoch, sure, room)))
                for loss in _train(workspace, source, state, recipe, hooks, epochs).tolist():
                    guard.check(loss)
                    if watched:
                        workspace.store(network.parameters)
                    end_epoch(network, state, recipe, hooks, loss)
                    if hooks.after_epoch:  # A callback may have edited the weights.
                        workspace.load(network.parameters)
    finally:
        workspace.store(network.parameters)


def _train(
    workspace: Workspace, source: Source, state: State, recipe: Recipe, hooks: Hooks, epochs: int
) -> ndarray:
    losses, done = np.zeros(epochs), 0

    def report(position: int) -> None:
        if hooks.within_epoch:
            hooks.within_epoch(state.epoch + (done + position) / source.rows)

    for examples, orders in source.visit(state, recipe, epochs):
        rows = orders.shape[1]
        rates = step_rates(state, recipe, epochs, done, done + rows, source.rows)
        seed = state.dropout_seed
        losses += rows * workspace.train(examples, orders, rates, state.rule_steps, seed, report)
        state.steps += rates.size
        state.rule_steps += rates.size
        done += rows
    state.rows_seen += epochs * source.rows
    return losses / source.rows


def step_rates(
    state: State, recipe: Recipe, epochs: int, first: int, last: int, rows: int
) -> ndarray:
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
