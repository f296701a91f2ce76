"""The processor's floating-point mode, which decides how subnormal numbers are treated."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir
from numba.core import cgutils

from .host import IS_ARM, IS_X86
from .values import INT32, INT64, Value, builder, declare, integer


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


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """Treat subnormal numbers, which are very slow, as zero."""
    mode = _get_mode()
    _set_mode(mode | (0x8040 if IS_X86 else 1 << 24))  # x86's FTZ and DAZ bits; Arm's FZ bit.
    yield
    _set_mode(mode)
