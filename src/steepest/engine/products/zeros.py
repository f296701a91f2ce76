"""Find the non-zeros of a dense matrix, as bits, so that a product can skip the rest."""

from collections.abc import Iterator

from llvmlite import ir
from numba.core import cgutils

from ..vectors import (
    INT64,
    Array,
    Value,
    Variable,
    cases,
    either,
    integer,
    loop,
    loop_while,
    minimum,
    real,
    stack_array,
    where,
)
from ..vectors.values import builder

WORD_BITS = 64
MOST_ROWS = 512  # The words of this many rows lie on the stack.
_SAMPLED_LINES = 4


def _is_transposed(matrix: Array) -> Value:
    return integer(matrix.strides[1]) > matrix.itemsize


def _lane_bits(vector: Value) -> Value:
    """An integer with a bit set for each lane that is not zero. NaN counts as not zero."""
    emit = builder.get()
    return Value(emit.zext(emit.bitcast((~vector.equals(0)).ir, ir.IntType(vector.lanes)), INT64))


def nonzero_share(matrix: Array) -> Value:
    """An estimate, from a few lines in whichever direction is contiguous."""
    lines = either(_is_transposed(matrix), matrix.T, matrix)
    sampled, count = minimum(lines.rows, _SAMPLED_LINES), Variable(integer(0))
    for line in loop(0, sampled):
        for entry in loop(0, lines.columns, matrix.lanes):
            count.value += Value(builder.get().ctpop(_lane_bits(lines.vector(line, entry)).ir))
    return real(count.value) / (sampled * lines.columns)


def nonzero_words(matrix: Array) -> Array:
    """For each row, a word whose bit k says that entry k is not zero.

    ``matrix`` is at most (MOST_ROWS, WORD_BITS), and either of its axes is contiguous.
    """
    rows, depth = matrix.shape
    words = stack_array(INT64, MOST_ROWS)
    for transposed in cases(_is_transposed(matrix), (False, True)):
        if transposed:
            # Each lane builds one row's word, in two halves as wide as a float32 lane.
            for top in loop(0, rows, matrix.lanes):
                halves = []
                for first in (0, 32):
                    half = Variable(matrix.zeros().lane_numbers() * 0)
                    bit = Variable(half.value.like(1))
                    for k in loop(first, minimum(depth, first + 32)):
                        is_zero = matrix.T.vector(k, top).equals(0)
                        half.value = where(is_zero, half.value, half.value | bit.value)
                        bit.value += bit.value
                    halves.append(half.value.astype(INT64) & 0xFFFFFFFF)
                words[top] = halves[0] | halves[1] << 32
        else:
            for row in loop(0, rows):
                word = Variable(integer(0))
                for k in loop(0, depth, matrix.lanes):
                    word.value |= _lane_bits(matrix.vector(row, k)) << k
                words[row] = word.value & integer(-1) >> WORD_BITS - depth
    return words


def set_bits(word: Value) -> Iterator[Value]:
    """A ``loop`` over the positions of a word's ones, lowest first."""
    left = Variable(word)
    for _ in loop_while(lambda: ~left.value.equals(0)):
        yield Value(builder.get().cttz(left.value.ir, cgutils.true_bit))
        left.value &= left.value - 1
