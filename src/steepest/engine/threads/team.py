"""The threads of one fit, and how many of them are worth using right now."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Self

import numpy as np

from ...support.threads import current_core, leave_core
from .barrier import BARRIER_SIZE, CANCELLED

# Python regains control, and so hears Ctrl-C, after each slice of this many seconds.
_SHORTEST_SLICE, _LONGEST_SLICE = 0.002, 0.04
# In multiplications: the slice that is taken before the pace is known, and a call so short that a
# helper would hardly have woken by its end.
_FIRST_SLICE_WORK, _WORTH_WAKING = 20_000_000, 2_000_000
# Helpers are slow for their first few milliseconds of work, and gain a little even after that.
# A trial ignores that time, unless they take this many times as long as they should.
_WARM_UP, _STILL_TO_GAIN, _HOPELESS = 0.003, 0.9, 2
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
        self._pace: dict[int, float] = {}  # Seconds a row, for each count that is not on trial.
        self._best = self._current = self._trials = 0
        self._credit = self._warmth = 0.0
        self._seconds = _SHORTEST_SLICE
        self._helpers: list[_Helper] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._helpers:
            self._helpers.pop().stop()

    def run(self, work: Callable[..., int], rows: int, report: Callable[[int], None]) -> None:
        """Call ``work(position, stop, barrier, thread, threads)`` until ``rows`` are done."""
        position = 0
        if rows <= self._few_rows or not self._best:
            # Too short to time, or the first call, which loads the code.
            position = self._call(work, 0, min(rows, self._first_slice), 1)
            self._best = self._best or 1
            report(position)
        while position < rows:
            threads = self._choose()
            if threads != self._current:
                self._current, self._warmth, self._seconds = threads, 0.0, _SHORTEST_SLICE
            pace = self._pace.get(self._best)
            stop = position + (int(self._seconds / pace) + 1 if pace else self._first_slice)
            if rows - stop < (stop - position) / 2:
                stop = rows  # A scrap would be mostly overhead, and give a false pace.
            started = time.perf_counter()
            reached = self._call(work, position, stop, threads)
            self._learn(reached - position, time.perf_counter() - started)
            position = reached
            report(position)

    def _choose(self) -> int:
        if self._current and self._current not in self._pace:
            return self._current  # Its trial goes on.
        if self._credit <= 0 or len(self._counts) == 1:
            return self._best
        self._credit -= _SHORTEST_SLICE / 10
        self._trials += 1
        rivals = [count for count in self._counts if count != self._best]
        rival = rivals[-self._trials % len(rivals)]
        self._pace.pop(rival, None)
        return rival

    def _learn(self, rows: int, seconds: float) -> None:
        threads, pace = self._current, seconds / rows
        others = [each for count, each in self._pace.items() if count != threads]
        rivals_pace = min(others, default=pace)
        budget = _TRIAL_BUDGET_AT_FULL if threads == self._counts[-1] else _TRIAL_BUDGET
        self._credit = min(self._credit + budget * seconds, _SHORTEST_SLICE / 10)
        self._credit -= rows * max(0.0, pace - rivals_pace)

        hopeless = self._warmth > 0 and pace > _HOPELESS * rivals_pace
        cold = threads > 1 and self._warmth < _WARM_UP and not hopeless
        self._warmth += rows * rivals_pace
        if cold:
            return
        if threads in self._pace:
            self._pace[threads] = (pace + self._pace[threads]) / 2
            self._seconds = min(2 * self._seconds, _LONGEST_SLICE)
        else:
            self._pace[threads] = pace * (_STILL_TO_GAIN if threads > self._best else 1)
        self._best = min(self._pace, key=self._pace.__getitem__)

    def _call(self, work: Callable[..., int], position: int, stop: int, threads: int) -> int:
        barrier = np.zeros(BARRIER_SIZE, np.int64)
        try:
            core = current_core() if threads > 1 else None
            for thread in range(1, threads):
                if thread > len(self._helpers):
                    self._helpers.append(_Helper())
                task = core, work, position, stop, barrier, thread, threads
                self._helpers[thread - 1].tasks.put(task)
            # All threads meet after the last wave, so the helpers' work is done when ours is.
            return work(position, stop, barrier, 0, threads)
        except BaseException:
            barrier[CANCELLED] = 1  # Ctrl-C came before we joined them.
            raise


class _Helper:
    """A plain thread, since an executor refuses work once the main thread has ended."""

    def __init__(self) -> None:
        self.tasks: SimpleQueue[tuple | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while task := self.tasks.get():
            callers_core, work, *arguments = task
            leave_core(callers_core)
            work(*arguments)

    def stop(self) -> None:
        self.tasks.put(None)
        self._thread.join()
