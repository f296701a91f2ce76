"""The barrier at which a step's threads wait for each other, by spinning."""

import sys

from llvmlite import ir

from ..vectors import INT32, INT64, Array, Value, Variable, integer, loop_while, routine, when
from ..vectors.host import IS_X86
from ..vectors.values import builder, declare

# A barrier is an int64 array of this size. Its two counters have a cache line each.
BARRIER_SIZE, ARRIVALS, CANCELLED = 32, 8, 24
# Yielding at once would hand a whole time slice to any busy neighbour.
_SPINS_BEFORE_YIELDING = 2000


def _increment(counters: Array, index: int) -> Value:
    """Returns the count from before."""
    return Value(builder.get().atomic_rmw("add", counters.address(index), INT64(1), "acq_rel"))


def _read(counters: Array, index: int) -> Value:
    return Value(builder.get().load_atomic(counters.address(index), "acquire", 8, typ=INT64))


def is_cancelled(barrier: Array) -> Value:
    return _read(barrier, CANCELLED) > 0


@routine
def wait_for_all(barrier: Array, threads: Value) -> None:
    """Return once every thread has arrived, or the barrier is cancelled."""
    with when(threads > 1):
        everyone = (_increment(barrier, ARRIVALS) // threads + 1) * threads
        spins = Variable(integer(0))
        for _ in loop_while(lambda: (_read(barrier, ARRIVALS) < everyone) & ~is_cancelled(barrier)):
            spins.value += 1
            if IS_X86:
                declare("llvm.x86.sse2.pause", ir.VoidType())
            with when(spins.value > _SPINS_BEFORE_YIELDING):
                declare("SwitchToThread" if sys.platform == "win32" else "sched_yield", INT32)
