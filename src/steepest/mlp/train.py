"""Train a multi-layer perceptron. Nothing here changes an estimator."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy import ndarray

from ..support.storage import PathLike
from ..training.checkpoint import FIRST_RECIPE, Checkpoint, fingerprint, saved_recipe
from ..training.cluster import cluster_of
from ..training.dataset import Dataset
from ..training.interruption import Interrupted
from ..training.run import train_network
from ..training.schedules import PLANNED
from ..training.state import Epoch
from ..training.targets import Numbers
from .first_scales import with_first_scales
from .fitted import FittedMLP
from .preparing import Prepared, prepare
from .settings import Settings
from .sources import Scorer, training_rows, validator

_RECIPE, _CLUSTER_RECIPE = "mlp 2", "mlp 2, on a cluster"
# Scales that rest on this many rows are not reviewed for a batch that lies within their range.
_SETTLED_ROWS = 1000


class Saving(NamedTuple):
    path: PathLike
    parameters: dict[str, Any]  # The estimator's, which a resumed fit must share.


def train(
    data: Dataset,
    names: list[str] | None,
    settings: Settings,
    old: FittedMLP | None = None,
    *,
    validation: Dataset | None = None,
    scorer: Scorer | None = None,
    callback: Callable[[FittedMLP, Epoch], object] | None = None,
    saving: Saving | None = None,
) -> FittedMLP:
    """A new model, or one that goes on from ``old``, which is left as it is."""
    prepared, checkpoint = prepare(data, settings, old), None
    # Workers cannot keep the rows' order, so without shuffling the rows come to the client.
    on_cluster = bool(cluster_of(data)) and settings.recipe.shuffle
    if saving:
        kind = _CLUSTER_RECIPE if on_cluster else _RECIPE
        if saved_recipe(saving.path) == FIRST_RECIPE:
            kind, on_cluster = FIRST_RECIPE, False
            if settings.scale:
                prepared = with_first_scales(prepared, data, settings, old)
        any_start = settings.random_state is None and old is None
        digest = _digest([data, validation], None if any_start else prepared.fitted)
        checkpoint = Checkpoint(saving.path, digest, saving.parameters, kind)
    fitted = prepared.fitted
    fitted.names, fitted.network.n_jobs = names, settings.n_jobs
    fitted.state = state = copy.deepcopy(old.state) if old else fitted.state

    splits = settings.recipe.early_stopping and validation is None
    held_fraction = settings.validation_fraction if splits else None
    source, held = training_rows(prepared, data, held_fraction, on_cluster)
    recipe = settings.recipe_for(fitted.network, source.rows)
    state.begin_fit(recipe)
    if checkpoint:
        checkpoint.restore([(fitted.network, state)])
        source, held = training_rows(
            prepared, data, held_fraction, on_cluster
        )  # With the restored split.
    measured, validate = validation or held, None
    if measured:
        validate = validator(prepared, measured, recipe.objective, settings.watches_loss, scorer)

    def after_epoch(epoch: Epoch) -> object:
        assert callback
        fitted.iterations = state.epoch
        fitted.raw_weights.refresh()
        stop = callback(fitted, epoch)
        fitted.raw_weights.fold_edits()
        return stop

    try:
        train_network(
            fitted.network,
            source,
            state,
            recipe,
            validate=validate,
            callback=after_epoch if callback else None,
            checkpoint=checkpoint,
            verbose=settings.verbose,
        )
    except KeyboardInterrupt:
        # Before the first step there is nothing that should take an earlier model's place.
        if state.steps == (old.state.steps if old else 0) and not state.epoch:
            raise
        fitted.raw_weights.refresh()
        raise Interrupted(fitted) from None
    except Exception:
        if old:  # A callback may have shown the failed model's weights in the old one's arrays.
            old.raw_weights.refresh()
        raise
    finally:
        fitted.iterations = state.epoch
        state.release()
    fitted.raw_weights.refresh()
    return fitted


def _digest(datasets: list[Dataset | None], start: FittedMLP | None) -> str:
    digests = [digest for data in datasets if data for digest in data.map(fingerprint)]
    return fingerprint(digests + ([fingerprint(start.network.parameters)] if start else []))


def train_one_epoch(
    data: Dataset,
    names: list[str] | None,
    settings: Settings,
    old: FittedMLP | None,
    classes: Any,
    same_settings: bool,
) -> FittedMLP:
    """Go on with a stream of batches.

    Batches are often tiny, so ``old`` is continued in place and not copied. If training diverges,
    it is put back as it was.
    """
    if old and same_settings and settings.class_weight is None and _is_familiar(old, data):
        prepared = Prepared(old, None)
    else:
        prepared = prepare(data, settings, old, streaming=True, classes=classes)
    fitted = prepared.fitted
    network, state = fitted.edited_network(), fitted.state
    source, _ = training_rows(prepared, data, None)
    recipe = settings.recipe_for(network, source.rows)
    if old is None or state.kept_best:
        state.begin_fit(recipe)
    if recipe.schedule in PLANNED and state.epoch >= recipe.epochs:
        raise ValueError(
            f"The {recipe.schedule} schedule ended after max_iter={recipe.epochs} epochs. "
            'Raise max_iter, or set learning_rate="constant".'
        )
    fitted.names, state.stopped, network.n_jobs = names, "", settings.n_jobs
    try:
        train_network(
            network, source, state, recipe, verbose=settings.verbose, until=state.epoch + 1
        )
    except KeyboardInterrupt:
        fitted.raw_weights.refresh()
        raise Interrupted(fitted) from None
    fitted.raw_weights.refresh()
    fitted.iterations = 1
    return fitted


def _is_familiar(fitted: FittedMLP, data: Dataset) -> bool:
    """Whether the batch lies so well within what was seen that its scales need no review."""
    (X, y, _), inputs, targets = data.arrays, fitted.input_survey, fitted.target_survey
    if type(X) is not ndarray:
        return False
    if not (inputs and inputs.rows >= _SETTLED_ROWS and inputs.covers(X)):
        return False
    if not isinstance(fitted.targets, Numbers):
        return y.ndim == 1
    possible = y.size == len(y) * fitted.targets.outputs and (
        fitted.network.link != "exp" or y.min() >= 0
    )
    return bool(possible and targets and targets.covers(y))
