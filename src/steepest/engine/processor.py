"""Instructions that are not arithmetic: the threads' barrier and the floating-point mode."""

import sys

from llvmlite import ir
from numba.core import cgutils
from numpy import ndarray

from .compiler import compiled
from .host import IS_ARM, IS_X86
from .kernels import kernel
from .values import INT32, INT64, Array, Value, builder, declare, integer

# A barrier is an int64 array of this size. Its two counters have a cache line each.
BARRIER_SIZE, ARRIVALS, CANCELLED = 32, 8, 24
# Yielding at once would hand a whole time slice to any busy neighbour.
_SPINS_BEFORE_YIELDING = 2000


@kernel
def _increment(counters: Array, index: Value) -> Value:
    """Returns the count from before."""
    counter = counters.address(index, INT64)
    return Value(builder.get().atomic_rmw("add", counter, INT64(1), "acq_rel"))


@kernel
def _read(counters: Array, index: Value) -> Value:
    return Value(builder.get().load_atomic(counters.address(index, INT64), "acquire", align=8))


@kernel
def _pause() -> None:
    if IS_X86:
        declare("llvm.x86.sse2.pause", ir.VoidType())


@kernel
def _yield_core() -> None:
    declare("SwitchToThread" if sys.platform == "win32" else "sched_yield", INT32)


@compiled
def meet(barrier: ndarray, threads: int) -> bool:
    """Wait until all threads have arrived. False if the call was cancelled."""
    if threads == 1:
        return True
    arrivals = (_increment(barrier, ARRIVALS) // threads + 1) * threads
    spins = 0
    while _read(barrier, ARRIVALS) < arrivals:
        spins += 1
        if spins < _SPINS_BEFORE_YIELDING:
            _pause()
        elif _read(barrier, CANCELLED):
            return False
        else:
            _yield_core()
    return True


def _get_mode() -> Value:
    if IS_X86:
        slot = cgutils.alloca_once(builder.get(), INT32)
        declare("llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
        return Value(builder.get().load(slot))
    return Value(declare("llvm.aarch64.get.fpcr", INT64)) if IS_ARM else integer(0)


def _set_mode(mode: Value) -> None:
    if IS_X86:
        slot = cgutils.alloca_once_value(builder.get(), mode.astype(INT32).ir)
        declare("llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)
    elif IS_ARM:
        declare("llvm.aarch64.set.fpcr", ir.VoidType(), mode.astype(INT64).ir)


@kernel
def flush_subnormals() -> Value:
    """Treat subnormal numbers, which are very slow, as zero. Returns the mode to restore."""
    mode = _get_mode()
    flags = 0x8040 if IS_X86 else 1 << 24  # x86's FTZ and DAZ bits; Arm's FZ bit.
    _set_mode(mode ^ (mode & flags) ^ flags)
    return mode


@kernel
def restore_mode(mode: Value) -> None:
    _set_mode(mode)
