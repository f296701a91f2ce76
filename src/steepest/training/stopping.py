"""Record each epoch, keep the best, and decide when to stop. Every solver ends its epochs here."""

from ..network import Network
from .state import Epoch, Hooks, Recipe, State

_SMALLEST_RATE, RATE_CUT = 1e-6, 5
# On a small table an epoch is a step or two. Patience must not run out before learning begins.
_STEPS_OF_GRACE = 100
CONVERGED = "Converged: the gradient is too small to follow."
NO_LOWER_STEP = "No step lowers the cost any more, within rounding."


def end_epoch(network: Network, state: State, recipe: Recipe, hooks: Hooks, loss: float) -> None:
    """``network`` must hold the current weights if there are any hooks."""
    state.epoch += 1
    state.losses.append(loss)
    validation = hooks.validate() if hooks.validate else None
    if validation:
        state.validation_losses.append(validation.loss)
        state.validation_scores.append(validation.score)

    watched, candidate = -loss, None
    if validation and validation.parameters is not None:
        watched, candidate = validation.watched, validation.parameters
    elif validation and recipe.early_stopping:
        watched, candidate = validation.watched, network.parameters
    state.stale_epochs = 0 if watched >= state.best.score + recipe.tol else state.stale_epochs + 1
    state.best = state.best.or_better(watched, state.epoch, candidate)
    in_grace = recipe.early_stopping and 0 < state.steps < _STEPS_OF_GRACE
    if state.stale_epochs > recipe.patience and not in_grace:
        if (
            recipe.schedule == "adaptive"
            and recipe.rate / RATE_CUT**state.rate_cuts > _SMALLEST_RATE
        ):
            state.rate_cuts, state.stale_epochs = state.rate_cuts + 1, 0
        else:
            what = "Validation" if recipe.early_stopping else "Training loss"
            state.stopped = (
                f"{what} did not improve by tol={recipe.tol:g} in {state.stale_epochs} epochs."
            )

    for callback in hooks.after_epoch:
        measures = validation[:2] if validation else (None, None)
        if callback(Epoch(state.epoch, recipe.epochs, loss, *measures)):
            state.stopped = "A callback asked to stop."


def restore_best(network: Network, state: State) -> None:
    if state.kept_best and state.best.parameters is not None:
        network.parameters = state.best.parameters
