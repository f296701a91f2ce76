"""Choose the warps by a race between small networks, which are judged on held-out images.

A warp helps only if it leaves the class as it is. Shifts ruin a set in which position is the
class, and flips one in which direction is. So each kind of warp first runs alone against none.
The kinds that win then run together, at several strengths.
"""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples
from ..network import Network
from ..support.threads import share_out
from ..training import holdout
from ..training.run import train_network
from ..training.state import Recipe, State
from ..training.targets import Classes
from .held_out import copy_numbers
from .pixels import height_width_channels
from .settings import Settings
from .source import ImageSet, WarpedSource
from .warps import GRADED, Warps

# Warps of strength 1 for an image that is 28 pixels across. They suit handwriting.
_STANDARD, _STANDARD_SIDE = Warps(1.2, 10, 0.1, 0.7, True, True), 28
_STRENGTH_ALONE, _STRENGTHS = 0.5, (0.25, 0.5, 1, 1.4)
_STRENGTH_POWER = 0.07  # Strength grows as the effort to this power: more training suits more.
# The race is the real training in miniature: as many epochs, on fewer images and one narrow layer.
_TRAINING_IMAGES, _HELD_OUT_IMAGES, _HELD_OUT_SHARE = 3600, 3000, 0.3
_EPOCHS, _EPOCHS_POWER = 12, 0.6  # For that many images at an effort of 1.
_WIDTH, _BATCH, _RATE = 96, 128, 0.01
_LEAST_HELD_OUT = 10
# The share of a short run that ends unwarped. A longer run gets a smaller share, with the same sum
# of learning rates: enough to undo the blur between classes, but too little to memorise images.
_PLAIN_END = 0.3


class _Race(NamedTuple):
    """What all candidates share: the images, the starting weights and the order of the images."""

    images: ImageSet
    training: ndarray
    held_out: Examples
    classes: Classes
    start: Network
    recipe: Recipe
    seed: int

    def errors(self, warps: Warps, abandoned: threading.Event) -> ndarray:
        """Each held-out image's Brier score, which is far steadier than right or wrong."""
        network, state = self.start.copy(), State(np.random.RandomState(self.seed))
        state.begin_fit(self.recipe)
        source = WarpedSource(self.images, self.training, warps)
        train_network(network, source, state, self.recipe, callback=lambda _: abandoned.is_set())
        held_out = self.held_out
        gaps = self.classes.decode(network.measure(held_out, network.objective)[0]).astype(float)
        gaps[np.arange(len(gaps)), held_out.targets[:, 0].astype(int)] -= 1
        return np.square(gaps).sum(axis=1) * (held_out.weights if len(held_out.weights) else 1)

    def run(self, candidates: list[Warps], threads: int) -> dict[Warps, ndarray]:
        abandoned = threading.Event()
        errors = share_out(
            lambda warps: self.errors(warps, abandoned), candidates, threads, abandoned
        )
        return dict(zip(candidates, errors, strict=True))


def _beats(errors: ndarray, rivals: ndarray) -> bool:
    """By more than the standard error of the difference."""
    gains = rivals - errors
    return bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


def choose_warps(
    images: ImageSet, classes: Classes, settings: Settings, recipe: Recipe, seed: int
) -> Warps:
    """The gentlest warps, or none, that no others clearly beat. ``recipe`` is the real run's."""
    race = _set_up(images, classes, settings, recipe, seed)
    if race is None:
        return Warps()
    height, width, _ = height_width_channels(images.shape)
    size = math.sqrt(height * width) / _STANDARD_SIDE
    standard = _STANDARD._replace(shift=_STANDARD.shift * size, elastic=_STANDARD.elastic * size)
    standard = standard.times(settings.effort**_STRENGTH_POWER)
    amounts = {name: amount for name, amount in standard._asdict().items() if amount}
    alone = {name: Warps(**{name: amounts[name]}).times(_STRENGTH_ALONE) for name in amounts}
    errors = race.run([Warps(), *alone.values()], recipe.threads)

    winners = [name for name, warps in alone.items() if _beats(errors[warps], errors[Warps()])]
    together = Warps(**{name: amounts[name] for name in winners})
    finalists = list(dict.fromkeys([Warps(), *map(together.times, _STRENGTHS)]))
    errors |= race.run([warps for warps in finalists if warps not in errors], recipe.threads)
    best = min((errors[warps] for warps in finalists), key=np.mean)
    chosen = next(warps for warps in finalists if not _beats(best, errors[warps]))

    # If the race weakened any warp, then moving pixels can blur the classes of this set. That may
    # pay on the race's few images and yet hurt on all of them, so a larger set ends unwarped.
    weakened = any(getattr(chosen, name) < getattr(standard, name) for name in GRADED)
    if any(chosen) and weakened and len(images.rows) > _TRAINING_IMAGES + _HELD_OUT_IMAGES:
        share = _PLAIN_END * min(1, math.sqrt(_EPOCHS / recipe.epochs))
        return chosen._replace(plain_end=round(share, 2))
    return chosen


def _set_up(
    images: ImageSet, classes: Classes, settings: Settings, recipe: Recipe, seed: int
) -> _Race | None:
    """None if there is nothing to warp, or too little to judge by."""
    if min(height_width_channels(images.shape)[:2]) == 1 or len(classes.labels) == 1:
        return None
    rng = np.random.RandomState(seed)
    sample = rng.permutation(len(images.rows))[: _TRAINING_IMAGES + _HELD_OUT_IMAGES]
    share = max(_HELD_OUT_SHARE, 1 - _TRAINING_IMAGES / len(sample))
    numbers, copies = images.targets[sample, 0].astype(int), copy_numbers(images.rows[sample])
    training, held_out = (sample[part] for part in holdout.deal(share, numbers, copies, rng))
    if len(held_out) < _LEAST_HELD_OUT:
        return None
    most_epochs = _EPOCHS * settings.effort**_EPOCHS_POWER * _TRAINING_IMAGES / len(training)
    batch = min(_BATCH, recipe.batch_rows)
    miniature = Settings(
        hidden_layer_sizes=_WIDTH,
        learning_rate_init=_RATE * math.sqrt(batch / _BATCH),
        batch_size=batch,
        max_iter=min(recipe.epochs, math.ceil(most_epochs)),
        n_jobs=1,
    )
    start = miniature.network(images.rows.shape[1], classes, rng)
    recipe = miniature.recipe(start, len(training))
    return _Race(images, training, images.examples(held_out), classes, start, recipe, seed)
