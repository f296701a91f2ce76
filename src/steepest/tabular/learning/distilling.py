"""Teach one network to predict as the dozens of one style do, so that the model is small and quick.

The student starts as a few of its teachers side by side. It then learns their mean output on
made-up rows, which lie between neighbouring real ones, as new rows will. A few real rows, with
their real targets, are mixed in.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.linalg import block_diag

from ...engine import Objective, examples
from ...network import Network
from ...training.epochs import run_epochs
from ...training.sources import ArraySource
from ...training.state import Hooks, Recipe, State
from ..model import bag
from ..model.bag import Member
from ..model.coding import Coding
from .members import BATCH, Task, blank_network, optimiser_for
from .problem import Problem
from .styles import Style

_MADE_UP_A_ROW, _LEAST_MADE_UP, _MOST_MADE_UP, _MOST_CELLS = 6, 10_000, 200_000, 1 << 24
_EPOCHS, _RATE = 4, 0.05
_NEIGHBOURS, _ROWS_COMPARED = 5, 700
_ROWS_A_LESSON = 1024
_WIDENING, _ROWS_A_COPY = 2, 500
_ROBUST_LOSSES, _HEAVIEST = ("absolute_error", "huber", "quantile"), 20


def distil(
    teachers: list[list[Member]],
    style: Style,
    problem: Problem,
    effort: float,
    seed: int,
    within_epoch: Callable[[float], None],
) -> Member:
    """``teachers`` has the snapshots of each network, with their shares."""
    rng, share = np.random.default_rng(seed), sum(m.share for own in teachers for m in own)
    columns = np.unique(np.concatenate([own[0].coding.rules["source"] for own in teachers]))
    rows, codings = problem.folds[-1].split.train, problem.codings
    coding = codings.for_network(columns, rows, style.has_knots)
    # The larger a style's share, the more its student's mistakes matter.
    copies = 1 + min(round(_WIDENING * share * effort ** (1 / 3)), problem.rows // _ROWS_A_COPY)
    founders = [max(own, key=lambda member: member.share) for own in teachers[:copies]]
    student = _side_by_side(founders, coding, style, problem.task)
    outputs = student.sizes[-1]
    usual = np.clip(_MADE_UP_A_ROW * len(rows), _LEAST_MADE_UP, _MOST_MADE_UP)
    count = math.ceil(min(usual * effort * (0.5 + share), _MOST_CELLS / max(len(columns), outputs)))

    # Only the columns in use are made up, so each coding must be told where those now lie.
    real = problem.folds[-1].matrix(rng.permutation(rows)[:count])[:, [*columns, -2, -1]]
    made_up = _made_up_rows(real[:, :-2], _narrowed(codings.smooth(columns), columns), count, rng)
    lessons = _lessons(teachers, columns, made_up, rng, within_epoch)
    objective, real = problem.task.objective, real[: count // _MADE_UP_A_ROW]
    if objective.loss in _ROBUST_LOSSES:
        # Lessons have no outliers, but real targets would pull a squared loss toward their mean.
        objective, real = Objective("squared_error"), real[:0]
    truth = real[:, [-2]] if outputs == 1 else real[:, [-2]] == np.arange(outputs)
    coded = examples(
        _narrowed(coding, columns).rows(np.vstack([made_up, real[:, :-2]])),
        np.vstack([lessons, truth.astype(lessons.dtype)]),
        np.append(np.ones(count), real[:, -1].clip(max=_HEAVIEST)),
        outputs,
    )
    optimiser = optimiser_for(student, coding, weight_decay=0)
    recipe = Recipe(objective, optimiser, BATCH, _RATE, _EPOCHS, "one_cycle", precision="mixed")
    source = ArraySource(coded, np.arange(count + len(real)))
    state = State(np.random.RandomState(seed))
    run_epochs(student, source, state, recipe, Hooks(within_epoch=within_epoch), _EPOCHS)
    return Member(coding, student, share)


def _narrowed(coding: Coding, columns: ndarray) -> Coding:
    """The same coding, for a matrix that has only these columns."""
    rules = coding.rules.copy()
    rules["source"] = columns.searchsorted(rules["source"])
    return Coding(rules, coding.knots)


def _side_by_side(members: list[Member], coding: Coding, style: Style, task: Task) -> Network:
    """One wide network, whose logits are about the mean of the members'."""
    hidden = tuple(len(members) * width for width in style.hidden)
    wide, networks = (
        blank_network(coding, hidden, style.activation, task),
        [m.network for m in members],
    )
    _, *middle, last = zip(*(network.weights for network in networks), strict=True)
    *biases, last_biases = zip(*(network.biases for network in networks), strict=True)
    wide.weights = [
        np.hstack([_first_weights(member, coding) for member in members]),
        *(block_diag(*layers) for layers in middle),
        np.vstack(last) / len(members),
    ]
    wide.biases = [*map(np.concatenate, biases), np.mean(last_biases, axis=0)]
    return wide


def _first_weights(member: Member, coding: Coding) -> ndarray:
    """The member's first layer, restated for a coding with other knots and perhaps more columns."""
    old, weights = member.coding, member.network.weights[0]
    restated = np.zeros((coding.width, weights.shape[1]))
    rules, all_knots = (
        coding.rules["source"].searchsorted(old.rules["source"]),
        coding.knots_by_rule(),
    )
    for rule, own, old_knots in zip(
        rules, np.split(weights, old.starts[1:]), old.knots_by_rule(), strict=True
    ):
        if len(old_knots):
            position = np.interp(all_knots[rule], old_knots, np.arange(len(old_knots)))
            below = np.minimum(position.astype(int), len(old_knots) - 2)
            between = own[below] + (position - below)[:, None] * (own[below + 1] - own[below])
            own = np.vstack([between, own[len(old_knots) :]])
        restated[coding.starts[rule] :][: len(own)] = own
    return restated


def _made_up_rows(real: ndarray, smooth: Coding, count: int, rng: np.random.Generator) -> ndarray:
    """Move a row by part of the gap between two of its neighbours, and swap some levels."""
    neighbours, origins = _neighbours(real, smooth), np.arange(count) % len(real)
    one, other = real[neighbours[origins, rng.integers(neighbours.shape[1], size=(2, count))]]
    reach, rows = rng.random((count, 1)) ** 2, real[origins]
    is_level = smooth.rules["places"] > 0
    with np.errstate(over="ignore", invalid="ignore"):
        moves = reach * (one - other)
    moves[~np.isfinite(moves) | is_level] = 0
    swapped = rng.random((count, int(is_level.sum()))) < 0.6 * reach
    rows[:, is_level] = np.where(swapped, one[:, is_level], rows[:, is_level])
    return rows + moves


def _neighbours(real: ndarray, smooth: Coding) -> ndarray:
    """Each row's nearest others within a random block of the rows, which are already shuffled."""
    count, found = min(_NEIGHBOURS, len(real) - 1), []
    for block in np.array_split(np.arange(len(real)), math.ceil(len(real) / _ROWS_COMPARED)):
        points = smooth.sparse(real[block]).toarray()
        distances = np.square(points).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(distances, np.inf)
        nearest = []
        for _ in range(max(count, 1)):
            nearest.append(distances.argmin(axis=1))
            distances[np.arange(len(block)), nearest[-1]] = np.inf
        found.append(block[np.column_stack(nearest)])
    return np.concatenate(found)


def _lessons(
    teachers: list[list[Member]],
    columns: ndarray,
    rows: ndarray,
    rng: np.random.Generator,
    watch: Callable[[float], None],
) -> ndarray:
    """The teachers' mean output. To save time, each lesson asks one snapshot of each network."""
    codings = [_narrowed(own[0].coding, columns) for own in teachers]
    shares = np.cumsum([member.share for member in teachers[0]])
    lessons = []
    for start in range(0, len(rows), _ROWS_A_LESSON):
        watch(0)
        draws = (rng.permutation(len(teachers)) + rng.random()) / len(teachers) * shares[-1]
        asked = [
            Member(coding, own[snapshot].network)
            for coding, own, snapshot in zip(
                codings, teachers, shares.searchsorted(draws), strict=True
            )
        ]
        lessons.append(bag.predict(asked, rows[start : start + _ROWS_A_LESSON]).astype(np.float32))
    return np.concatenate(lessons)
