"""Find the non-zeros of a dense matrix, as bits, so that a product can skip the rest."""

from collections.abc import Iterator

from llvmlite import ir
from numba.core import cgutils

from ..vectors.kernels import Variable, cases, kernel, loop
from ..vectors.values import FLOAT64, INT64, Array, Value, builder, integer, minimum, where

WORD = 64
MOST_ROWS = 512
_SAMPLED_LINES = 4


def _is_transposed(matrix: Array) -> Value:
    return matrix.strides[1] > matrix.itemsize


def _lane_bits(vector: Value) -> Value:
    """An integer with a bit set for each lane that is not zero. NaN counts as not zero."""
    emit = builder.get()
    flags = emit.fcmp_unordered("!=", vector.ir, vector.like(0).ir)
    return Value(emit.zext(emit.bitcast(flags, ir.IntType(vector.lanes)), INT64))


@kernel
def nonzero_share(matrix: Array) -> Value:
    """An estimate, from a few lines in whichever direction is contiguous."""
    across = _is_transposed(matrix)
    lines, length = (where(across, matrix.shape[1 - axis], matrix.shape[axis]) for axis in (0, 1))
    stride = where(across, matrix.strides[1], matrix.strides[0])
    contiguous = Array(matrix.data, matrix.element, [lines, length], [stride])
    lines, count = minimum(lines, _SAMPLED_LINES), Variable(integer(0))
    for line in loop(0, lines):
        for entry in loop(0, length, matrix.lanes):
            bits = _lane_bits(contiguous.vector(line, entry))
            count.value += Value(builder.get().ctpop(bits.ir))
    return count.value.astype(FLOAT64) / (lines * length)


def nonzero_words(matrix: Array, rows: Value, depth: Value) -> Array:
    """For each of at most ``MOST_ROWS`` rows, a word whose bit k says that entry k is not zero."""
    stack = cgutils.alloca_once(builder.get(), INT64, size=MOST_ROWS)
    words = Array(stack, INT64, [rows], [integer(8)])
    for transposed in cases(where(_is_transposed(matrix), 1, 0), (0, 1)):
        if transposed:
            # Each lane builds a word, in halves as wide as a float32 lane.
            lines = Array(matrix.data, matrix.element, [depth, rows], matrix.strides[::-1])
            for top in loop(0, rows, matrix.lanes):
                halves = []
                for first in (0, 32):
                    half = Variable(matrix.zeros().lane_numbers() * 0)
                    count = minimum(depth - first, 32)
                    for back in loop(0, count):
                        x = lines.vector(count - back + (first - 1), top)
                        half.value = half.value * 2 + where(x.equals(0), 0, half.value.like(1))
                    halves.append(half.value.astype(INT64) & 0xFFFFFFFF)
                words[top] = halves[0] ^ halves[1] << 32
        else:
            for row in loop(0, rows):
                word = Variable(integer(0))
                for k in loop(0, depth, matrix.lanes):
                    word.value ^= _lane_bits(matrix.vector(row, k)) << k
                words[row] = word.value & integer(-1) >> WORD - depth
    return words


def set_bits(word: Value) -> Iterator[Value]:
    """A ``loop`` over the positions of a word's ones, lowest first."""
    emit, left = builder.get(), Variable(word)
    for _ in loop(0, Value(emit.ctpop(word.ir))):
        yield Value(emit.cttz(left.value.ir, cgutils.true_bit))
        left.value &= left.value - 1
