"""How the engine's functions are compiled, and cached on disk."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event

from .host import FEATURES

# The engine never allocates, so it does without reference counts, which cost more than a tile.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls."""
    return numba.njit(**_INTERNAL)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """``compiled``, but copied into its callers: less to compile, and it may return a view."""
    return numba.njit(inline="always", **_INTERNAL)(function)


def entry_point(function: Any) -> Callable[[np.dtype], Callable[..., Any]]:
    """Compile a function that Python calls, as ``function(dtype)(*arguments)``, without the GIL."""

    @functools.cache
    def for_dtype(dtype: np.dtype) -> Callable[..., Any]:
        # Numba names a cache file after its function, and checks only that function's source.
        # A name of its own for each build keeps stale code out and racing processes apart.
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ = f"{function.__name__}_{dtype.name}_{_fingerprint()}"
        try:
            return numba.njit(nogil=True, cache=True, **_OPTIONS)(twin)
        except RuntimeError:  # No folder is writable, so this process compiles for itself.
            return numba.njit(nogil=True, **_OPTIONS)(twin)

    return for_dtype


@functools.cache
def _fingerprint() -> str:
    digest = hashlib.sha256(FEATURES.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


class _Notice(event.Listener):
    """Explains the pause, the first time that a process finds no cached engine."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("steepest."):
            self.given = True
            print("steepest: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
