"""Train a network on images. Nothing here changes an estimator, or imports scikit-learn."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Reader, examples
from ..mlp.fitted import FittedMLP
from ..support.randomness import random_stream
from ..support.storage import PathLike
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.interruption import Interrupted
from ..training.run import train_network
from ..training.scaling import Scaling
from ..training.state import Recipe, State, Validation
from ..training.targets import ALL_WEIGHTS_ZERO, Classes, Tally
from .fitted import FittedImages
from .pixels import as_stack
from .race import choose_warps
from .settings import Settings
from .source import ImageSet, WarpedSource
from .units import Units
from .warps import Warps

_RECIPE = "images 2"
_SAMPLE_IMAGES = 2000
# The network sees images of about this Euclidean length, whatever their size and contrast.
_LENGTH = 10.0


class Labelled(NamedTuple):
    images: ndarray  # A stack, or flat rows.
    labels: ndarray
    weights: ndarray | None = None


def train(
    data: Labelled,
    settings: Settings,
    *,
    validation: Labelled | None = None,
    checkpoint: PathLike | None = None,
    ready: Callable[[FittedImages, Recipe], None] | None = None,
) -> FittedImages:
    """``validation`` is measured after each epoch, but does not affect training.

    ``ready`` is called once the warps have been chosen, just before training.
    """
    state = State(random_stream(settings.random_state))
    fitted, images = _prepare(data, settings, state)
    network = fitted.mlp.network
    recipe = settings.recipe(network, len(images.rows))
    validate = _validator(fitted, validation, recipe) if validation else None
    state.begin_fit(recipe)
    saving = _checkpoint(checkpoint, data, settings) if checkpoint else None
    if saving:
        saving.restore([(network, state)])
    if "warps" not in state.extras:
        warps = _warps(images, fitted.targets, settings, recipe, state.rng.randint(2**31))
        state.extras["warps"] = np.array(warps, float)
    fitted.warps = Warps.parse(dict(zip(Warps._fields, state.extras["warps"], strict=True)))
    if ready:
        ready(fitted, recipe)

    source = WarpedSource(images, np.arange(len(images.rows)), fitted.warps)
    try:
        train_network(
            network,
            source,
            state,
            recipe,
            validate=validate,
            checkpoint=saving,
            verbose=settings.verbose,
        )
    except KeyboardInterrupt:
        if not (state.steps or state.epoch):
            raise
        raise Interrupted(fitted) from None
    finally:
        fitted.mlp.iterations, network.n_jobs = state.epoch, None
        state.forget_moments()
    return fitted


def _prepare(data: Labelled, settings: Settings, state: State) -> tuple[FittedImages, ImageSet]:
    """An untrained model, and the images with their targets and scaling."""
    stack, labels = as_stack(data.images, settings.image_shape), data.labels
    if labels.shape != (len(stack),):
        raise ValueError(
            f"There are {len(stack):,} images, but the labels' shape is {labels.shape}."
        )
    if data.weights is not None and not data.weights.any():
        raise ValueError(ALL_WEIGHTS_ZERO)
    rows, shape = stack.reshape(len(stack), -1), stack.shape[1:]
    units, divisor = Units.of(rows, np.asarray(data.images[:1]).dtype.kind in "iu")
    tally = Tally.of(labels, data.weights)
    classes = Classes.of(tally)
    targets, weights = classes.encode(
        labels, data.weights, classes.weights(settings.class_weight, tally)
    )
    mean, scale = _centre_and_scale(rows)
    reader = Reader(len(mean), np.dtype(np.float32), mean, scale)
    images = ImageSet(rows, shape, reader, targets, weights, classes.outputs)

    scaling = Scaling(mean / divisor, np.full(len(mean), scale / divisor))
    mlp = FittedMLP(settings.network(len(mean), classes, state.rng), scaling, classes, state)
    return FittedImages(mlp, shape, units), images


def _centre_and_scale(rows: ndarray) -> tuple[ndarray, float]:
    """The mean image, and one scale for all pixels, so that any background trains alike."""
    sample = rows[:: len(rows) // _SAMPLE_IMAGES + 1]
    mean = sample.mean(axis=0, dtype=float)
    lengths = np.array([np.sqrt(np.square(row - mean).sum()) for row in sample])
    return mean, (float(np.median(lengths[lengths > 0])) / _LENGTH if lengths.any() else 1.0)


def _warps(
    images: ImageSet, classes: Classes, settings: Settings, recipe: Recipe, seed: int
) -> Warps:
    if settings.warps != "auto":
        return Warps.parse(settings.warps)
    return Warps() if recipe.full_batch else choose_warps(images, classes, settings, recipe, seed)


def _validator(fitted: FittedImages, data: Labelled, recipe: Recipe) -> Callable[[], Validation]:
    classes, mlp = fitted.targets, fitted.mlp
    rows = mlp.rows(fitted.rows(data.images))
    given = examples(rows, *classes.encode(data.labels, data.weights), classes.outputs)

    def validate() -> Validation:
        outputs, loss = mlp.network.measure(given, recipe.objective)
        return Validation(loss, classes.score(data.labels, outputs, data.weights), -loss)

    return validate


def _checkpoint(path: PathLike, data: Labelled, settings: Settings) -> Checkpoint:
    if settings.solver == "lbfgs":
        raise ValueError("L-BFGS cannot use a checkpoint, because SciPy keeps its state.")
    parameters: dict[str, Any] = settings._asdict()
    return Checkpoint(path, fingerprint(*data), parameters, _RECIPE)
