"""The product of two dense matrices. `tiles` gives the shape and meaning of its arrays."""

from ..vectors import (
    Array,
    Value,
    Variable,
    cases,
    either,
    integer,
    loop,
    minimum,
    real,
    routine,
    when,
    where,
)
from .tiles import Epilogue, multiply_by_rows, multiply_by_tiles
from .zeros import WORD_BITS, nonzero_share

# A tile's strip of ``right`` stays in the first-level cache if it is no deeper than this.
_TILE_DEPTH = 128
# Skipping zeros pays in products at least this deep, with at most this share of non-zeros.
_SKIPPING_DEPTH, _SKIPPING_SHARE = 16, 0.76
# Each non-zero has a cost of its own, so a narrow row allows only this share for each vector.
_SHARE_A_VECTOR = 0.11
# A row needs this many vectors to hide latency. Then it also beats a tile that is half empty.
_NARROWEST_ROW, _FEWEST_TILED_ROWS = 4, 3


def multiply(left: Array, right: Array, start: Array, out: Array, epilogue: Epilogue) -> None:
    """out = epilogue(start + left·right), for at most ``zeros.MOST_ROWS`` rows.

    Images and ReLU layers are mostly zeros. Skipping those changes the time but not the sums.
    """
    # With strides that are known only at run time, one compiled copy serves a transpose too.
    strides: list[Value | int] = [integer(stride) for stride in left.strides]
    _multiply(Array(left.data, left.element, left.shape, strides), right, start, out, epilogue)


@routine
def _multiply(left: Array, right: Array, start: Array, out: Array, epilogue: Epilogue) -> None:
    depth, skipping = right.rows, _is_worth_skipping(left[: out.rows, : right.rows], out)
    slabs = (depth + (_TILE_DEPTH - 1)) // _TILE_DEPTH
    slab = where(skipping, WORD_BITS, (depth + slabs - 1) // slabs)
    for first in loop(0, depth, slab):
        last = minimum(first + slab, depth)
        operands = left[:, first:last], right[first:last], either(first > 0, out, start), out
        finish = epilogue.only_if(last.equals(depth))
        for by_rows in cases(skipping, (False, True)):
            (multiply_by_rows if by_rows else multiply_by_tiles)(*operands, finish)


def _is_worth_skipping(left: Array, out: Array) -> Value:
    vectors = (out.columns + (out.lanes - 1)) // out.lanes
    is_wide = vectors >= _NARROWEST_ROW
    worth = Variable(is_wide & (out.rows < _FEWEST_TILED_ROWS))
    with when(is_wide & ~worth.value & (left.columns >= _SKIPPING_DEPTH)):
        worth.value = nonzero_share(left) < minimum(
            real(vectors) * _SHARE_A_VECTOR, _SKIPPING_SHARE
        )
    return worth.value
