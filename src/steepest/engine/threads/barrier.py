"""The barrier at which a step's threads wait for each other, by spinning."""

import sys

from llvmlite import ir
from numpy import ndarray

from ..vectors.compiler import compiled
from ..vectors.host import IS_X86
from ..vectors.kernels import kernel
from ..vectors.values import INT32, INT64, Array, Value, builder, declare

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
