"""The processor's floating-point mode, which decides how subnormal numbers are treated."""

from llvmlite import ir
from numba.core import cgutils

from .host import IS_ARM, IS_X86
from .kernels import kernel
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
