"""Train one network by any solver, with a display and checkpoints."""

from collections.abc import Callable
from contextlib import ExitStack

from ..network import Network
from .checkpoint import Checkpoint
from .cluster import ClusterSource
from .epochs import run_epochs
from .sources import Source
from .state import Epoch, Hooks, Recipe, State, Validation


def train_network(
    network: Network,
    source: Source,
    state: State,
    recipe: Recipe,
    *,
    validate: Callable[[], Validation] | None = None,
    callback: Callable[[Epoch], object] | None = None,
    checkpoint: Checkpoint | None = None,
    verbose: bool = False,
    until: int | None = None,
) -> None:
    """Continue ``state`` until the recipe ends, or until epoch ``until``.

    The caller has begun the fit, and has restored ``state`` from ``checkpoint`` if it exists.
    """
    after_epoch, within_epoch = [callback] if callback else [], None
    if checkpoint:
        after_epoch.append(
            lambda epoch: checkpoint.offer(
                [(network, state)], last=bool(state.stopped) or epoch.number == epoch.total
            )
        )
    with ExitStack() as stack:
        if verbose:
            from ..support.progress import Display

            display = stack.enter_context(Display(recipe.epochs))
            after_epoch.append(display)
            within_epoch = display.advance
        hooks = Hooks(validate, tuple(after_epoch), within_epoch)
        if recipe.full_batch:
            from .lbfgs import run_lbfgs

            run_lbfgs(network, source, state, recipe, hooks)
        else:
            loop = source.train if isinstance(source, ClusterSource) else None
            run_epochs(network, source, state, recipe, hooks, until or recipe.epochs, loop)
