"""Train every style on every fold, side by side, and blend them into a bag."""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import joblib
import numpy as np
from numpy import ndarray

from ..support.threads import share_out
from ..training.checkpoint import Checkpoint
from ..training.scaling import Scaling
from ..training.state import Epoch
from .bag import Bag, Member, blend
from .coding import Coding
from .folds import Fold
from .members import STYLES, Trainee

# Beyond this many rows, epochs fall with the root of the rows: each teaches more.
_ROWS_AT_FULL_EPOCHS, _LEAST_EPOCHS = 10_000, 3
_ROUNDS = 16


class _Abandoned(Exception):
    """Another thread failed, or was interrupted."""


def epochs_for(rows: int, effort: float) -> int:
    share = min(1.0, math.sqrt(_ROWS_AT_FULL_EPOCHS / rows))
    return math.ceil(effort * max(_LEAST_EPOCHS, share * STYLES[0].epochs))


class Bagging:
    def __init__(
        self,
        codings: list[Coding],
        folds: Sequence[Sequence[Fold]],
        loss: str,
        prior: ndarray,
        epochs: int,
        rng: np.random.RandomState,
        threads: int,
    ) -> None:
        """``folds`` has a list for each style. ``epochs`` is the first style's."""
        self._codings, self._epochs = codings, epochs
        # Networks that read chunks take turns, so that only one chunk is in memory.
        self._together = (
            min(threads, len(STYLES) * len(folds[0])) if folds[0][0].source.in_memory else 1
        )
        self._by_style = [
            [
                Trainee.start(
                    style,
                    coding,
                    loss,
                    prior,
                    math.ceil(epochs * style.epochs / STYLES[0].epochs),
                    rng.randint(2**31),
                    threads // self._together,
                    source,
                    (examples, held),
                )
                for source, examples, held in style_folds
            ]
            for style, coding, style_folds in zip(STYLES, codings, folds, strict=True)
        ]
        self._trainees = list(itertools.chain(*self._by_style))
        self.first_fold = folds[0][0].held

    def run(self, verbose: bool, checkpoint: Checkpoint | None) -> None:
        """If anyone is watching, all networks advance together, in rounds."""
        if checkpoint:
            checkpoint.restore(self._runs())
        stops = [self._epochs]
        if verbose or checkpoint:
            stops = sorted(
                {1, *(math.ceil(self._epochs * n / _ROUNDS) for n in range(1, _ROUNDS + 1))}
            )
        with ExitStack() as stack:
            display = None
            if verbose:
                from ..support.progress import Display

                display = stack.enter_context(Display(self._epochs, "Epoch"))
            for stop in (stop for stop in stops if stop > self._trainees[0].state.epoch):
                self._advance(stop / self._epochs, display.advance if display else None)
                if checkpoint:
                    checkpoint.offer(self._runs(), last=stop == self._epochs)
                if display:
                    losses, validation_losses = self.curves()
                    display(Epoch(stop, self._epochs, losses[-1], validation_losses[-1], None))

    def _runs(self) -> list[Any]:
        return [(trainee.network, trainee.state) for trainee in self._trainees]

    def _advance(self, progress: float, show: Callable[[float], None] | None) -> None:
        if type(joblib.parallel.get_active_backend()[0]).__name__.startswith("Dask"):
            tasks = (joblib.delayed(Trainee.train)(trainee, progress) for trainee in self._trainees)
            for trainee, result in zip(self._trainees, joblib.Parallel(-1)(tasks), strict=True):
                trainee.network, trainee.state = result
            return
        failed = threading.Event()
        done = [trainee.state.epoch / trainee.recipe.epochs for trainee in self._trainees]

        def train(number: int) -> None:
            def within_epoch(epochs: float) -> None:
                if failed.is_set():
                    raise _Abandoned
                done[number] = epochs / self._trainees[number].recipe.epochs
                if show:
                    show(self._epochs * sum(done) / len(done))

            self._trainees[number].train(progress, within_epoch)

        share_out(train, range(len(self._trainees)), self._together, failed)

    def best_so_far(self, scales: Scaling) -> Bag:
        """After Ctrl-C, which leaves no time to blend: each network's best, if it has one yet."""
        members = [
            Member(
                trainee.network.with_parameters(trainee.state.best.parameters), coding, 1.0, fold
            )
            for coding, trainees in enumerate(self._by_style)
            for fold, trainee in enumerate(trainees)
            if trainee.state.best.parameters is not None
        ]
        return Bag(self._codings, members, scales)

    def curves(self) -> tuple[list[float], list[float]]:
        """The first style's training and validation losses, averaged over its folds."""
        states = [trainee.state for trainee in self._by_style[0] if trainee.state.validation_losses]
        losses, validation_losses = (
            [sum(epoch) / len(epoch) for epoch in zip(*each, strict=False)]
            for each in ([s.losses for s in states], [s.validation_losses for s in states])
        )
        return losses, validation_losses

    def finish(self, scales: Scaling) -> tuple[Bag, ndarray]:
        """The bag, and the outputs for each held-out row from networks that never saw it."""
        examples = self._trainees[0].validation[0]
        targets, outputs = examples.targets, self._trainees[0].network.sizes[-1]
        if targets.shape[1] < outputs:
            targets = targets == np.arange(outputs)
        candidates, groups = [], []
        for coding, trainees in enumerate(self._by_style):
            for snapshots in zip(*(trainee.snapshots() for trainee in trainees), strict=True):
                candidate = np.zeros(targets.shape)
                for trainee, parameters in zip(trainees, snapshots, strict=True):
                    candidate[trainee.validation[1]] = trainee.held_out_outputs(parameters)[0]
                candidates.append(candidate)
                groups.append((coding, trainees, snapshots))
        shares = blend(candidates, targets, examples.weights)
        members = []
        for share, (coding, trainees, snapshots) in zip(shares.tolist(), groups, strict=True):
            for fold, trainee in enumerate(trainees if share else []):
                network = trainee.network.with_parameters(snapshots[fold])
                members.append(Member(network, coding, share, fold))
        blended = np.tensordot(shares, candidates, 1)
        return Bag(self._codings, members, scales), blended * scales.scale + scales.offset
