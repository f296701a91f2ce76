"""How many threads may be used, and a way to share independent work among them."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def share_out(
    function: Callable[[Any], Any],
    parts: Sequence[Any],
    threads: int,
    failed: threading.Event | None = None,
) -> list[Any]:
    """``function`` of each of some independent parts. Long parts should watch ``failed``."""
    if threads == 1 or len(parts) < 2:
        return [function(part) for part in parts]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, parts))
    except BaseException:
        if failed:
            failed.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
