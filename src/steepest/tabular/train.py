"""Train a tabular model. docs/tabular-models.md explains the steps."""

import dataclasses
import warnings
from collections.abc import Callable

import numpy as np

from ..support.blas import one_blas_thread
from ..support.randomness import random_stream
from ..support.storage import PathLike
from ..support.threads import permitted_threads
from ..tables import Batch, TrainingTable
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.interruption import Interrupted
from ..training.targets import Classes, Extremes, Targets, check_possible
from .fitted import ColumnNote, FittedTable, History
from .held_out import HeldOut, SecondOpinion, score_with_error
from .learning.arranging import Arrangement, Census, arrange
from .learning.bagging import Bagging
from .learning.contest import Contest
from .learning.goal import Goal, goal_of
from .learning.problem import Problem, pose
from .learning.spreads import learn_spread
from .model import importance
from .model.bag import Member
from .model.explaining import Reference
from .model.features import owners_of
from .model.ranges import Ranges
from .second_opinion import second_opinion
from .settings import Settings

RECIPE = "tabular 2"
_REFERENCE_ROWS, _LATEST_ROWS = 2000, 10


def train(
    table: TrainingTable,
    settings: Settings,
    checkpoint: PathLike | None = None,
    ready: Callable[[dict[str, ColumnNote], Targets], None] | None = None,
) -> tuple[FittedTable, HeldOut]:
    """``ready`` is called once the columns and targets are known, just before training."""
    with one_blas_thread():
        threads = permitted_threads(settings.n_jobs)
        rng, saver = _start(table, settings, checkpoint)
        arrangement, census = arrange(table, rng)
        batch, rows = arrangement.batch, arrangement.splits[-1].train
        goal = goal_of(census.targets, batch.y[rows], batch.weights[rows], settings)
        if table.validation and not table.classifies:
            check_possible(Extremes.of(table.validation.y, None), settings.loss)
        problem = pose(arrangement, table.schema, goal, census.rows, threads)
        blank = _without_members(table, problem, census, goal)
        if ready:
            ready(blank.columns, goal.targets)
        bagging = Bagging(problem, settings, rng, threads)
        try:
            bagging.run(settings.verbose, saver)
            contest = Contest(problem, bagging.families, arrangement)
            members = contest.winners(settings.effort, rng, threads)
            notes = _with_disuse(blank.notes, problem, members)
            fitted = dataclasses.replace(blank, members=members, notes=notes)
            held_out = _held_out(fitted, contest, problem, arrangement, goal, settings)
            if table.has_time and not table.classifies:
                _warn_of_late_change(fitted, batch)
            history = History(*bagging.curves(), held_out.score, held_out.score_error)
            fitted = dataclasses.replace(fitted, history=history)
            return _with_extras(fitted, held_out, problem, rng), held_out
        except KeyboardInterrupt:
            if members := bagging.best_so_far():
                so_far = dataclasses.replace(
                    blank, members=members, history=History(*bagging.curves())
                )
                raise Interrupted(so_far) from None
            raise


def _start(
    table: TrainingTable, settings: Settings, checkpoint: PathLike | None
) -> tuple[np.random.RandomState, Checkpoint | None]:
    rng = random_stream(settings.random_state)
    if checkpoint is None:
        return rng, None
    start = () if settings.random_state is None else tuple(rng.get_state())
    digest = fingerprint(table.fingerprint(), *start)
    if settings.random_state is None:  # A resumed run must deal the same folds.
        rng = np.random.RandomState(int(digest[:8], 16))
    return rng, Checkpoint(checkpoint, digest, settings._asdict(), RECIPE)


def _without_members(
    table: TrainingTable, problem: Problem, census: Census, goal: Goal
) -> FittedTable:
    used, notes = {feature.column for feature in problem.features}, {}
    for name in table.schema.names:
        gaps = f"{census.gaps[name]:,} missing" if census.gaps[name] and name in used else ""
        notes[name] = "; ".join(
            filter(None, [problem.notes.get(name), gaps, table.notes.get(name)])
        )
    codings, features = problem.codings, problem.features
    # A sample may have missed a gap that the census saw.
    had_gaps = np.repeat([census.gaps[f.column] > 0 for f in features], [f.width for f in features])
    ranges = Ranges.around(features, codings.low, codings.high, had_gaps)
    ranges = ranges._replace(high=np.minimum(ranges.high, problem.horizon))
    schema = table.schema.without(set(table.schema.names) - used)
    return FittedTable(
        schema, notes, features, ranges, [], goal.targets, goal.floor, History([], [])
    )


def _with_disuse(notes: dict[str, str], problem: Problem, members: list[Member]) -> dict[str, str]:
    """The notes, saying which seasons and drifting columns the blend has done without."""
    risky = np.setdiff1d(problem.views[0], problem.views[-1])
    if any(np.isin(member.coding.sources, risky).any() for member in members):
        return notes
    names, notes = list(notes), dict(notes)
    owners = np.asarray(owners_of(problem.features, names))
    for owner in np.unique(owners[risky]):
        what = "its drift or season is " if owner in owners[problem.views[-1]] else ""
        note = f"{what}not used, since it did not clearly help on later rows"
        notes[names[owner]] = "; ".join(filter(None, [notes[names[owner]], note]))
    return notes


def _warn_of_late_change(fitted: FittedTable, batch: Batch) -> None:
    """A change in the very last rows has no later rows to prove it, and so is not learned."""
    assert batch.time is not None
    counted = np.flatnonzero(batch.weights)
    recent = batch.take(counted[batch.time[counted].argsort(kind="stable")[-_REFERENCE_ROWS:]])
    errors = recent.y.astype(float) - fitted.predict(recent.table)
    latest, usual = errors[-_LATEST_ROWS:], 3 * np.median(abs(errors))
    if latest.min() > usual or latest.max() < -usual:
        warnings.warn(
            f"The latest {len(latest)} targets all lie far {'above' if latest[0] > 0 else 'below'} "
            f"the model's predictions, by about {abs(latest.mean()):.3g}. If that change lasts, "
            "the predictions and the score will not hold: train again when there are more rows.",
            stacklevel=2,
        )


def _held_out(
    fitted: FittedTable,
    contest: Contest,
    problem: Problem,
    arrangement: Arrangement,
    goal: Goal,
    settings: Settings,
) -> HeldOut:
    question, everything = arrangement.question, arrangement.batch
    rows, outputs = contest.blender.honest_outputs()
    batch, units = everything.take(rows), arrangement.units[rows]
    prediction = fitted.presented(outputs)
    score = score_with_error(fitted.targets, batch.y, prediction, batch.weights, units)

    def importance_on_one_fold() -> dict[str, float]:
        """Only one fold's members can be measured on rows that none of them saw."""
        _, number = max((len(fold.split.held), n) for n, fold in enumerate(problem.folds))
        fold, members = problem.folds[number], contest.members_of_fold(number)
        held = fold.split.held
        held = held[importance.rows_to_use(len(held), len(fitted.schema.used))]
        return fitted.importance_to(members, fold.matrix(held), everything.y[held])

    def for_another_question() -> SecondOpinion | None:
        if question != "rows":
            return None
        with one_blas_thread():
            return second_opinion(everything, fitted.schema, goal, settings)

    return HeldOut(
        batch.table.select([column.name for column in fitted.schema.used]),
        batch.y,
        batch.weights,
        prediction,
        units,
        *score,
        question,
        rows,
        len(everything.y if question == "time" and not arrangement.long_table else rows),
        importance_on_one_fold,
        for_another_question,
    )


def _with_extras(
    fitted: FittedTable, held_out: HeldOut, problem: Problem, rng: np.random.RandomState
) -> FittedTable:
    """What explanations and intervals need."""
    whole, spread = problem.folds[-1], None
    sample = whole.matrix(rng.permutation(whole.split.train)[:_REFERENCE_ROWS])
    reference = Reference.of(fitted.members, sample[:, :-2])
    if not isinstance(fitted.targets, Classes):
        spread = learn_spread(whole, problem.codings.rules["places"], held_out, rng)
    return dataclasses.replace(fitted, reference=reference, spread=spread)
