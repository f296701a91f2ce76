"""The threads of one fit."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Self

import numpy as np

from ...support.threads import current_core, keep_off_core
from .barrier import BARRIER_SIZE, CANCELLED
from .pacing import Pacer

# In multiplications: the slice that is taken before the pace is known, and a call so short that a
# helper would hardly have woken by its end.
_FIRST_SLICE_WORK, _WORTH_WAKING = 4_000_000, 2_000_000


class Team:
    """Runs work in slices, each on the thread count that has lately been quickest.

    Helper threads live only inside a ``with`` block, so a fork or a pickle never meets them.
    """

    def __init__(self, most_threads: int, step_rows: int, work_a_row: int) -> None:
        self._first_slice = _FIRST_SLICE_WORK // work_a_row + 1
        self._few_rows = _WORTH_WAKING // work_a_row
        self._pacer, self._is_warm = Pacer(most_threads, step_rows), False
        self._helpers: list[_Helper] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._helpers:
            self._helpers.pop().stop()

    def run(self, work: Callable[..., int], rows: int, report: Callable[[int], None]) -> None:
        """Call ``work(position, stop, barrier, thread, threads)`` until ``rows`` are done."""
        position = 0
        if rows <= self._few_rows or not self._is_warm:
            # Too short to time; or the first call, which loads the code and fills the caches.
            position, self._is_warm = self._call(work, 0, min(rows, self._first_slice), 1), True
            report(position)
        while position < rows:
            threads, length = self._pacer.next_slice()
            length = length or self._first_slice
            # A very short last slice would be mostly overhead, and give a false pace.
            stop = rows if rows - position < 1.5 * length else position + length
            self._start_helpers(threads - 1)
            started = time.perf_counter()
            reached = self._call(work, position, stop, threads)
            self._pacer.record(reached - position, time.perf_counter() - started, rows - reached)
            position = reached
            report(position)

    def _start_helpers(self, count: int) -> None:
        while len(self._helpers) < count:
            self._helpers.append(_Helper())

    def _call(self, work: Callable[..., int], position: int, stop: int, threads: int) -> int:
        barrier = np.zeros(BARRIER_SIZE, np.int64)
        try:
            for thread in range(1, threads):
                self._helpers[thread - 1].submit(work, position, stop, barrier, thread, threads)
            # All threads meet at the end, so the helpers' work is done when ours is.
            return work(position, stop, barrier, 0, threads)
        except BaseException:
            barrier[CANCELLED] = 1  # Ctrl-C came before we joined them.
            raise


class _Helper:
    """A plain thread, since an executor refuses work once the main thread has ended."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple | None] = SimpleQueue()
        self._avoided_core: int | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while task := self._tasks.get():
            work, *arguments = task
            work(*arguments)

    def submit(self, *task: object) -> None:
        if (core := current_core()) != self._avoided_core:
            keep_off_core(core, self._thread)
            self._avoided_core = core
        self._tasks.put(task)

    def stop(self) -> None:
        self._tasks.put(None)
        self._thread.join()
