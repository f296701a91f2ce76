"""Hold BLAS to one thread while any fit is running.

A fit's own threads share its work. BLAS's would compete with them, and could change last bits.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)
_running: list[None] = []
_limits: list[Any] = []


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap, only the last to end lifts it."""
    _running.append(None)
    _limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        _running.pop()
        with contextlib.suppress(IndexError):
            while not _running:
                _limits.pop().restore_original_limits()
