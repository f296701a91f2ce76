"""Train every style of network on every fold, side by side."""

import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ...support.threads import share_out
from ...training.checkpoint import Checkpoint
from ...training.state import Epoch
from ..model.bag import Member
from ..model.coding import Coding
from ..settings import Settings
from .blending import Candidate
from .folds import Fold
from .members import Trainee, epoch_at
from .problem import Problem
from .styles import SNAPSHOTS, Style, styles_for

# A network reads at most one column for this many rows, within these limits.
_ROWS_A_COLUMN, _LEAST_COLUMNS, _MOST_COLUMNS = 4, 32, 2048
_ROUNDS_WHEN_WATCHED = 16
_OVERFITTED = 1.02


class Abandoned(Exception):
    """Another thread failed, or was interrupted."""


class Family(NamedTuple):
    """The networks of one style that read one set of columns."""

    style: Style
    trainees: list[Trainee]

    def candidates(self, folds: list[Fold]) -> list[Candidate]:
        """One for each snapshot."""
        snapshots = [trainee.snapshots() for trainee in self.trainees]
        return [
            [
                [
                    member
                    for member, each in zip(members, self.trainees, strict=True)
                    if each.fold is fold
                ]
                for fold in folds
            ]
            for members in zip(*snapshots, strict=True)
        ]

    def curves(self) -> tuple[list[float], list[float]]:
        """The training and validation losses, as means over the folds that hold rows out."""
        states = [
            each.state for each in self.trainees if len(each.fold.split.held) and each.state.epoch
        ]
        losses, validation_losses = (
            [sum(epoch) / len(epoch) for epoch in zip(*each, strict=False)]
            for each in ([s.losses for s in states], [s.validation_losses for s in states])
        )
        return losses, validation_losses

    def stop_if_overfitted(self) -> None:
        """Stop about halfway if the last two snapshots are clearly worse than an earlier one."""
        _, losses = self.curves()
        epochs = sorted(map(int, self.trainees[0].state.extras))
        at_snapshots = [losses[epoch - 1] for epoch in epochs]
        if len(epochs) == len(SNAPSHOTS) - 1 and min(at_snapshots[-2:]) > _OVERFITTED * min(
            at_snapshots
        ):
            for trainee in self.trainees:
                trainee.state.stopped = "The held-out loss has risen."
                trainee.state.forget_moments()


def _coding(problem: Problem, style: Style, view: ndarray, fold: Fold) -> Coding:
    rows, codings = fold.split.train, problem.codings
    most = int(np.clip(problem.rows // _ROWS_A_COLUMN, _LEAST_COLUMNS, _MOST_COLUMNS))
    if len(view) > most:
        view = codings.strongest(view, fold.matrix(rows), problem.signals[rows], most)
    return codings.for_network(view, rows, style.has_knots)


class Bagging:
    def __init__(
        self, problem: Problem, settings: Settings, rng: np.random.RandomState, threads: int
    ) -> None:
        styles = styles_for(problem.rows, settings)
        self._epochs, self._may_stop = styles[0].epochs, not settings.max_iter
        folds = [fold for fold in problem.folds for _ in range(fold.split.networks)]
        kinds = [(style, view) for style in styles for view in problem.views]
        # Networks that read chunks take turns, so that only one chunk is in memory.
        self._together = 1 if folds[0].stored else min(threads, len(kinds) * len(folds))

        def start(plan: tuple[Style, ndarray, Fold, int]) -> Trainee:
            style, view, fold, seed = plan
            coding = _coding(problem, style, view, fold)
            return Trainee(style, coding, fold, problem.task, seed, threads // self._together)

        plans = [(*kind, fold, int(rng.randint(2**31))) for kind in kinds for fold in folds]
        self._trainees: list[Trainee] = share_out(start, plans, self._together)
        self.families = [
            Family(style, self._trainees[n * len(folds) : (n + 1) * len(folds)])
            for n, (style, _) in enumerate(kinds)
        ]

    def run(self, verbose: bool, checkpoint: Checkpoint | None) -> None:
        """All networks advance together, in rounds. There are more rounds if anyone is watching."""
        if checkpoint:
            checkpoint.restore(self._runs())
        # A share of zero stands for the first epoch.
        watched = (
            np.linspace(0, 1, _ROUNDS_WHEN_WATCHED + 1).tolist() if verbose or checkpoint else []
        )
        stops = sorted({*SNAPSHOTS, *watched})
        with ExitStack() as stack:
            display = None
            if verbose:
                from ...support.progress import Display

                display = stack.enter_context(Display(self._epochs, "Epoch"))
            for progress in stops:
                before = [trainee.state.epoch for trainee in self._trainees]
                self._advance(progress, display.advance if display else None)
                if before == [trainee.state.epoch for trainee in self._trainees]:
                    continue
                for family in self.families if self._may_stop else ():
                    family.stop_if_overfitted()
                if checkpoint:
                    checkpoint.offer(self._runs(), last=all(map(_is_done, self._trainees)))
                if display and self._trainees[0].state.epoch > before[0]:
                    losses, validation_losses = self.curves()
                    epoch = epoch_at(progress, self._epochs)
                    display(Epoch(epoch, self._epochs, losses[-1], validation_losses[-1], None))

    def curves(self) -> tuple[list[float], list[float]]:
        return self.families[0].curves()

    def _runs(self) -> list[Any]:
        return [(trainee.network, trainee.state) for trainee in self._trainees]

    def _advance(self, progress: float, show: Callable[[float], None] | None) -> None:
        trainees = self._trainees
        joblib = sys.modules.get("joblib")
        if joblib and type(joblib.parallel.get_active_backend()[0]).__name__.startswith("Dask"):
            tasks = (joblib.delayed(Trainee.train)(trainee, progress) for trainee in trainees)
            for trainee, result in zip(trainees, joblib.Parallel(-1)(tasks), strict=True):
                trainee.network, trainee.state = result
            return
        failed = threading.Event()
        done = [1 if _is_done(each) else each.state.epoch / each.recipe.epochs for each in trainees]

        def train(number: int) -> None:
            def within_epoch(epochs: float) -> None:
                if failed.is_set():
                    raise Abandoned
                done[number] = epochs / trainees[number].recipe.epochs
                if show:
                    show(self._epochs * sum(done) / len(done))

            trainees[number].train(progress, within_epoch)

        share_out(train, range(len(trainees)), self._together, failed)

    def best_so_far(self) -> list[Member]:
        """After Ctrl-C, which leaves no time to blend: each network's best, if it has one yet."""
        return [
            trainee.member(trainee.state.best.parameters)
            for trainee in self._trainees
            if trainee.state.best.parameters is not None
        ]


def _is_done(trainee: Trainee) -> bool:
    return bool(trainee.state.stopped) or trainee.state.epoch == trainee.recipe.epochs
