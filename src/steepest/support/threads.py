"""How many threads may be used, and a way to share independent work among them."""

import collections
import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any


def permitted_threads(n_jobs: int | None) -> int:
    """``n_jobs`` as scikit-learn counts, within the container's and OMP_NUM_THREADS's limits."""
    if n_jobs == 1:
        return 1
    cores = _cores(os.getpid())
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, cores)
    # joblib sets this in its workers, which is what keeps a parallel search from oversubscribing.
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdigit() and int(limit):
        cores = min(cores, int(limit))
    return max(1, cores + 1 + (n_jobs or -1))


@functools.cache
def _cores(_process: int) -> int:
    import joblib

    return joblib.cpu_count()


@functools.cache
def _c_library() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)


def current_core() -> int | None:
    """The core that this thread is on. None except on Linux."""
    return _c_library().sched_getcpu() if sys.platform == "linux" else None


def keep_off_core(core: int | None, helper: threading.Thread) -> None:
    """Confine a helper to the cores that this thread may use, but for one.

    Linux may wake a thread on its waker's core, and keep the two there while they wait for each
    other. It does so when a BLAS thread is idling, by spinning, on the other core.
    """
    if core is not None and helper.native_id:
        # There may be no other core, or moving may be forbidden, or the helper may have ended.
        with contextlib.suppress(OSError):
            os.sched_setaffinity(helper.native_id, os.sched_getaffinity(0) - {core})


def leave_core(core: int | None) -> None:
    """Move this thread off a core, but leave it, and any threads that it starts, free to return."""
    if core is not None and core == current_core():
        permitted = os.sched_getaffinity(0)
        keep_off_core(core, threading.current_thread())
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, permitted)


def idle_cores() -> int:
    """How many of the machine's cores have nothing to run right now. All, if that is unknown."""
    try:
        file = os.open("/proc/loadavg", os.O_RDONLY)
    except OSError:
        return _machine_cores()
    try:
        return _machine_cores() - int(os.read(file, 100).split()[3].partition(b"/")[0])
    finally:
        os.close(file)


@functools.cache
def _machine_cores() -> int:
    return os.cpu_count() or 1


def share_out(
    function: Callable[[Any], Any],
    parts: Sequence[Any],
    threads: int,
    failed: threading.Event | None = None,
) -> list[Any]:
    """``function`` of each of some independent parts, on this thread and ``threads - 1`` more.

    The first error sets ``failed``, which long parts should watch, and is raised once all stop.
    """
    if threads == 1 or len(parts) < 2:
        return [function(part) for part in parts]
    waiting, results = collections.deque(enumerate(parts)), [None] * len(parts)
    errors: list[BaseException] = []

    def abandon(error: BaseException) -> None:
        errors.append(error)
        waiting.clear()
        if failed:
            failed.set()

    def work(callers_core: int | None) -> None:
        leave_core(callers_core)
        while True:
            try:
                place, part = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = function(part)
            except BaseException as error:
                abandon(error)

    # Plain threads, since an executor refuses work once the main thread has ended.
    helpers = []
    try:
        for _ in range(min(threads, len(parts)) - 1):
            helper = threading.Thread(target=work, args=(current_core(),))
            helper.start()
            helpers.append(helper)
        work(None)
        for helper in helpers:
            helper.join()
    except BaseException as error:  # Ctrl-C, while this thread was not inside a part.
        abandon(error)
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[0]
    return results
