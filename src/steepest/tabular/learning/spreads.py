"""Learn how large a regression's errors tend to be on each row, from its held-out errors."""

import numpy as np
from numpy import ndarray

from ...engine import Objective
from ..held_out import HeldOut
from ..model.intervals import Spread
from .blending import Blender, members_of
from .codings import Codings
from .folds import NO_ROWS, Fold, Split, deal
from .linear import linear_candidates, merged
from .members import Task

_MOST_ROWS, _MOST_SCORES, _MOST_COLUMNS, _BINS, _FOLDS = 10_000, 4000, 16, 6, 3
_LEAST_ROWS_A_BAND, _MOST_BANDS = 250, 8
_LARGEST_SIZE = 10.0  # Times the mean, so that one wild error does not shape the whole model.


def learn_spread(
    whole: Fold, places: ndarray, held_out: HeldOut, rng: np.random.RandomState
) -> Spread | None:
    """The log of the expected error is a sum of curves: of features, and of the prediction."""
    rows = rng.permutation(np.flatnonzero(held_out.weights))[:_MOST_ROWS]
    if len(rows) < 2:
        return None
    units = held_out.units[rows] if len(np.unique(held_out.units[rows])) >= _FOLDS else rows
    predictions, features = held_out.prediction[rows], whole.matrix(held_out.rows[rows])[:, :-2]
    errors = held_out.y[rows].astype(float) - predictions
    sizes = abs(errors)
    sizes = np.minimum(sizes / (sizes.mean() or 1), _LARGEST_SIZE)
    parts = deal(units, sizes, rng) % _FOLDS
    matrix = np.column_stack([features, predictions, sizes, np.ones(len(rows))])
    everything, signals, places = np.arange(len(rows)), sizes[:, None], np.append(places, 0)
    codings = Codings(matrix, signals, places, np.zeros(len(places), bool), len(rows))
    columns = codings.strongest(np.arange(len(places) - 1), matrix, signals, _MOST_COLUMNS)
    coding = codings.knotted(np.append(columns, len(places) - 1), NO_ROWS, _BINS)

    splits = [
        Split(everything[parts != part], everything[parts == part]) for part in np.unique(parts)
    ]
    no_scores = np.zeros((len(rows), 0))
    folds = [
        Fold(split, matrix, NO_ROWS, no_scores) for split in [*splits, Split(everything, NO_ROWS)]
    ]
    task = Task(Objective("poisson"), np.zeros(1))
    candidates = linear_candidates(coding, folds, task)
    blender = Blender(candidates, folds, task.objective, parts)
    _, expected = blender.honest_outputs()
    member = merged(members_of(candidates, blender.shares(), [len(splits)]))
    # A large size times a large score could otherwise lie far beyond any error that was seen.
    reach = 2 * np.array([errors.min(initial=0), errors.max(initial=0)])
    return Spread(member, *_in_bands(errors, Spread.floored(expected)), reach)


def _in_bands(errors: ndarray, sizes: ndarray) -> tuple[ndarray, ndarray]:
    """The edges and the scores of bands that have equally many rows."""
    count = min(max(len(errors) // _LEAST_ROWS_A_BAND, 1), _MOST_BANDS)
    bands = np.array_split(np.argsort(sizes, kind="stable"), count)
    kept = np.linspace(0, 1, min(len(errors), _MOST_SCORES) // count)
    scores = [np.quantile(errors[band] / sizes[band], kept, method="nearest") for band in bands]
    return sizes[[band[0] for band in bands]][1:], np.array(scores)
