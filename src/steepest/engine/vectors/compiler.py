"""How the engine's functions are compiled, and cached on disk."""

import contextlib
import functools
import hashlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import caching, event

from .host import FEATURES, NAME

_ENGINE = Path(__file__).parents[1]
# Compiled code never allocates, so it does without Numba's reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def entry_point(function: Any) -> Callable[..., Any]:
    """Compile a function that Python calls, as ``function(dtype)(*arguments)``, without the GIL.

    A call with other types of arguments names its own ``function(dtype, variant)``.
    """
    # Numba names a cache file after its function, and checks only that function's source. A name of
    # its own for each build keeps stale code out and racing processes apart. The sources are read
    # now, on import, since they may be replaced while this process runs.
    in_engine = Path(function.__code__.co_filename).is_relative_to(_ENGINE)
    build = _fingerprint(_ENGINE if in_engine else _ENGINE.parent)

    @functools.cache
    def for_dtype(dtype: np.dtype, variant: str = "") -> Callable[..., Any]:
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ = f"{function.__name__}_{dtype.name}{variant}_{build}"
        dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(twin)
        with contextlib.suppress(RuntimeError):  # With no writable folder, each process compiles.
            dispatcher._cache = _QuickCache(twin)  # As ``cache=True`` would set Numba's own.
        dispatcher.compile = _interrupts_deferred()(dispatcher.compile)
        return dispatcher

    return for_dtype


class _QuickCache(caching.FunctionCache):
    """Before loading any code, Numba imports all that it could compile, and much of SciPy.

    That takes a fifth of a second. Our code needs none of it, since it never allocates.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, _WithoutRefresh(context))


class _WithoutRefresh:
    """Numba's target context, but for the method that does those imports."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        pass


@functools.cache
def _fingerprint(folder: Path) -> str:
    """A hash of the processor's features, and of every source file that could affect the code."""
    digest = hashlib.sha256((NAME + FEATURES).encode())
    for source in sorted(folder.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


class _OnStart(event.Listener):
    """Calls a function whenever one of Numba's events starts."""

    def __init__(self, function: Callable[[event.Event], None]) -> None:
        self._function = function

    def on_start(self, started: event.Event) -> None:
        self._function(started)

    def on_end(self, ended: event.Event) -> None:
        pass


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Deliver Ctrl-C only between the compiler's passes.

    LLVM calls back into Python. A KeyboardInterrupt that is raised there is lost, and leaves
    Numba to fail later with a RuntimeError.
    """
    handler, pending = signal.getsignal(signal.SIGINT), list[tuple]()
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def deliver(_: object = None) -> None:
        if pending and threading.current_thread() is threading.main_thread():
            handler(*pending.pop())

    signal.signal(signal.SIGINT, lambda *arguments: pending.append(arguments))
    try:
        with event.install_listener("numba:run_pass", _OnStart(deliver)):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


@functools.cache
def _explain_pause_once() -> None:
    print("steepest: compiling for this machine; later runs skip this.", file=sys.stderr)


def _on_compile(started: event.Event) -> None:
    if started.data["dispatcher"].__module__.startswith("steepest."):
        _explain_pause_once()


event.register("numba:compile", _OnStart(_on_compile))
