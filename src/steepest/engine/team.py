"""The threads of one fit, and how many of them are worth using right now."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from .processor import BARRIER_SIZE, CANCELLED

# Python regains control, and so hears Ctrl-C, after each slice of this many seconds.
_SHORTEST_SLICE, _LONGEST_SLICE = 0.002, 0.04
# In multiplications: the slice that is taken before the pace is known, and a call so short that a
# helper would hardly have woken by its end.
_FIRST_SLICE_WORK, _WORTH_WAKING = 20_000_000, 2_000_000
# The share of its time that a fit may lose to trying other thread counts. With all threads at
# work it needs little, since the pace of fewer hardly changes.
_TRIAL_BUDGET, _TRIAL_BUDGET_AT_FULL = 0.05, 0.005


class Team:
    """Runs slices of work, each on the thread count that has lately been quickest.

    The count never changes a result, but it does change the time: threads that wait for each
    other at every step are slower than one if a core is busy or the network is tiny. Helpers
    live only inside a ``with`` block, so a fork or a pickle never meets them.
    """

    def __init__(self, most: int, work_a_row: int) -> None:
        self._first_slice = _FIRST_SLICE_WORK // work_a_row + 1
        self._few_rows = _WORTH_WAKING // work_a_row
        self._counts = sorted({most, *(2**power for power in range(most.bit_length()))})
        self._pace: dict[int, float] = {}  # Seconds a row, by thread count.
        self._best = self._previous = self._trials = 0
        self._credit = 0.0
        self._seconds = _SHORTEST_SLICE
        self._helpers: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helpers:
            self._helpers.shutdown()
            self._helpers = None

    def run(self, work: Callable[..., int], rows: int, report: Callable[[int], None]) -> None:
        """Call ``work(position, stop, barrier, thread, threads)`` until ``rows`` are done."""
        position, first_slice = 0, self._first_slice
        if rows <= self._few_rows:
            position = self._call(work, 0, rows, 1)
            report(position)
        while position < rows:
            if not self._best:  # The first call loads the code, so its time says nothing.
                position, self._best = self._call(work, 0, min(rows, first_slice), 1), 1
                continue
            threads = self._choose()
            same = threads == self._previous
            if not same and rows - position > 4 * first_slice:
                # Waking helpers and filling caches is not their pace, so one wave goes untimed.
                position = self._call(work, position, position + 1, threads)
                if position == rows:
                    return
            self._seconds = min(2 * self._seconds, _LONGEST_SLICE) if same else _SHORTEST_SLICE
            pace = self._pace.get(self._best)
            stop = position + (int(self._seconds / pace) + 1 if pace else first_slice)
            if rows - stop < (stop - position) / 2:
                stop = rows  # A scrap would be mostly overhead, and give a false pace.
            started = time.perf_counter()
            reached = self._call(work, position, stop, threads)
            self._learn(threads, reached - position, time.perf_counter() - started)
            position = reached
            report(position)

    def _choose(self) -> int:
        if self._credit <= 0 or len(self._counts) == 1:
            return self._best
        self._credit -= _SHORTEST_SLICE / 10
        self._trials += 1
        rivals = [count for count in self._counts if count != self._best]
        return rivals[-self._trials % len(rivals)]

    def _learn(self, threads: int, rows: int, seconds: float) -> None:
        others = [pace for count, pace in self._pace.items() if count != threads]
        lost = max(0.0, seconds - rows * min(others)) if others else 0.0
        budget = _TRIAL_BUDGET_AT_FULL if threads == self._counts[-1] else _TRIAL_BUDGET
        self._credit = min(self._credit + budget * seconds, _SHORTEST_SLICE / 10) - lost
        pace = seconds / rows
        self._pace[threads] = (
            (pace + self._pace[threads]) / 2 if threads == self._previous else pace
        )
        self._previous, self._best = threads, min(self._pace, key=self._pace.__getitem__)

    def _call(self, work: Callable[..., int], position: int, stop: int, threads: int) -> int:
        barrier = np.zeros(BARRIER_SIZE, np.int64)
        try:
            for thread in range(1, threads):
                self._helpers = self._helpers or ThreadPoolExecutor(self._counts[-1] - 1)
                self._helpers.submit(work, position, stop, barrier, thread, threads)
            # All threads meet after the last wave, so the helpers' work is done when ours is.
            return work(position, stop, barrier, 0, threads)
        except BaseException:
            barrier[CANCELLED] = 1  # Ctrl-C came before we joined them.
            raise
