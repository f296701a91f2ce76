"""bfloat16 numbers, held two to a 32-bit integer: the first in its low half.

A bfloat16 is the upper half of a float32. Where the processor lacks the instructions, they are
emulated to the bit. That is slow, and serves only to test mixed precision on any machine.
"""

from llvmlite import ir

from .host import HAS_BFLOAT16
from .values import FLOAT32, INT32, Value, builder, declare, shuffle, where

_INT16 = ir.IntType(16)


class _BFloat(ir.Type):
    """LLVM has this type, but llvmlite does not."""

    def _to_string(self) -> str:
        return "bfloat"


_BFLOATS = ir.VectorType(_BFloat(), 32)


def _reinterpret(vector: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.get().bitcast(vector, kind)


def _round(first: Value, second: Value) -> Value:
    """Two float32 vectors end to end, rounded to nearest even, as 16-bit integers."""
    assert first.lanes
    if HAS_BFLOAT16:
        rounded = declare("llvm.x86.avx512bf16.cvtne2ps2bf16.512", _BFLOATS, second.ir, first.ir)
        return Value(_reinterpret(rounded, ir.VectorType(_INT16, 32)))
    both = shuffle(first, second, list(range(2 * first.lanes)))
    bits = where(abs(both) < 2.0**-126, 0, both).view(INT32)
    rounded = where(both.equals(both), bits + 0x7FFF + (bits >> 16 & 1), 0x7FC00000)
    return (rounded >> 16).astype(_INT16)


def _as_pairs(halves: Value) -> Value:
    assert halves.lanes
    return Value(_reinterpret(halves.ir, ir.VectorType(INT32, halves.lanes // 2)))


def pair_neighbours(first: Value, second: Value) -> Value:
    """Pairs of consecutive lanes: those of ``first``, and then those of ``second``."""
    return _as_pairs(_round(first, second))


def pair_across(first: Value, second: Value) -> Value:
    """Pair i holds lane i of ``first`` and lane i of ``second``."""
    assert first.lanes
    halves = _round(first, second)
    order = [lane + side for lane in range(first.lanes) for side in (0, first.lanes)]
    return _as_pairs(shuffle(halves, halves, order))


def add_pair_products(total: Value, left: Value, right: Value) -> Value:
    """Add to each float32 lane the dot product of its pairs in ``left`` and ``right``."""
    if HAS_BFLOAT16:
        pairs = (_reinterpret(vector.ir, _BFLOATS) for vector in (left, right))
        return Value(declare("llvm.x86.avx512bf16.dpbf16ps.512", total.type, total.ir, *pairs))
    total += (left >> 16 << 16).view(FLOAT32) * (right >> 16 << 16).view(FLOAT32)
    return total + (left << 16).view(FLOAT32) * (right << 16).view(FLOAT32)
