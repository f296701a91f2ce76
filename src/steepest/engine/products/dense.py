"""Matrix products and their companions.

Kernels round rows up to whole tiles and columns up to whole vectors. The layout leaves room.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy import ndarray

from ..vectors.compiler import compiled
from ..vectors.host import ROW_GROUP, VECTOR_BYTES
from ..vectors.kernels import Variable, cases, kernel, loop, strips, vectors
from ..vectors.values import Array, Value, integer, shuffle, where
from .zeros import WORD, nonzero_share, nonzero_words, set_bits

# With a register for the factor and one to spare, this many vectors fit in sixteen registers.
WIDEST_STRIP = 13
# Rows of a tile, by its width in vectors. Twelve sums hide a multiply-add's latency.
_TILE_ROWS = {1: (8,), 2: (6, 2), 3: (4,)}
# A tile's strip of the right-hand matrix stays in the first-level cache if it is this deep.
_TILE_DEPTH = 2 * WORD
# Skipping zeros pays in products at least this deep, with at most this share of non-zeros.
_SKIPPING_DEPTH, _SKIPPING_SHARE = 16, 0.76
# A row needs this many vectors to hide latency. Then it also beats a tile that is half empty.
_NARROWEST_ROW, _FEWEST_TILED_ROWS = 4, 3


@contextmanager
def accumulating(
    start: Array, factors: Array | None, out: Array, rows: list[Value], columns: list[Value]
) -> Iterator[list[list[Variable]]]:
    """Hold part of ``start`` in registers while the caller adds to it, then write it out."""
    sums = [[Variable(start.vector(i, j)) for j in columns] for i in rows]
    yield sums
    for scaling in cases(where(factors.shape[0] > 0, 1, 0), (0, 1)) if factors else (0,):
        for i, row_sums in zip(rows, sums, strict=True):
            for j, total in zip(columns, row_sums, strict=True):
                out[i, j] = (
                    total.value * factors.vector(i, j) if factors and scaling else total.value
                )


@kernel
def _by_tiles(left: Array, right: Array, start: Array, factors: Array, out: Array) -> None:
    """Each vector of ``right`` is loaded once for several rows."""
    for columns in strips(out, widest=max(_TILE_ROWS)):
        heights, done = _TILE_ROWS[len(columns)], integer(0)
        for height in heights:
            stop = out.shape[0] if height == heights[-1] else out.shape[0] // height * height
            for top in loop(done, stop, height):
                rows = [top + row for row in range(height)]
                with accumulating(start, factors, out, rows, columns) as sums:
                    for k in loop(0, right.shape[0]):
                        strip = [right.vector(k, j) for j in columns]
                        for i, row_sums in zip(rows, sums, strict=True):
                            x = left[i, k]
                            for total, vector in zip(row_sums, strip, strict=True):
                                total.value += x * vector
            done = stop


@kernel
def _by_rows(left: Array, right: Array, start: Array, factors: Array, out: Array) -> None:
    """One row at a time, which lets it skip the zeros in ``left``. At most a ``WORD`` deep."""
    words = nonzero_words(left, out.shape[0], right.shape[0])
    for columns in strips(out, WIDEST_STRIP):
        for i in loop(0, out.shape[0]):
            with accumulating(start, factors, out, [i], columns) as (sums,):
                for k in set_bits(words[i]):
                    x = left[i, k]
                    for j, total in zip(columns, sums, strict=True):
                        total.value += x * right.vector(k, j)


@compiled
def multiply(left: ndarray, right: ndarray, start: ndarray, factors: ndarray, out: ndarray) -> None:
    """out = start + left·right, then times ``factors`` entry by entry, if there are any.

    Images and ReLU layers are mostly zeros. Skipping those changes the time but not the sums.
    ``out`` has at most ``zeros.MOST_ROWS`` rows. It may be ``factors`` itself in a product at most
    a ``WORD`` deep, which takes one slab.
    """
    depth, width = right.shape
    skipping = width * right.itemsize >= _NARROWEST_ROW * VECTOR_BYTES and (
        len(out) < _FEWEST_TILED_ROWS
        or (depth >= _SKIPPING_DEPTH and nonzero_share(left[: len(out)]) < _SKIPPING_SHARE)
    )
    slabs = (depth + _TILE_DEPTH - 1) // _TILE_DEPTH
    slab = WORD if skipping else (depth + slabs - 1) // slabs
    for first in range(0, depth, slab):
        last = first + slab
        so_far, final_factors = out if first else start, factors[: len(out) * (last >= depth)]
        if skipping:
            _by_rows(left[:, first:last], right[first:last], so_far, final_factors, out)
        else:
            _by_tiles(left[:, first:last], right[first:last], so_far, final_factors, out)


def _lane_sums(vectors: list[Value]) -> Value:
    """A vector whose lane i is the sum of the lanes of ``vectors[i]``."""
    lanes = len(vectors)
    for level in range(lanes.bit_length() - 1):
        upper, lower = _corner_swap(lanes, 1 << level)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle(a, b, upper) + shuffle(a, b, lower) for a, b in pairs]
    return vectors[0]


@kernel
def multiply_flipped(flipped: Array, inputs: Array, bias: Array, out: Array) -> None:
    """out = (inputs·W + bias)ᵀ from Wᵀ, by dot products, which waste no lanes on a narrow W."""
    lanes = inputs.lanes
    for top in loop(0, inputs.shape[0], ROW_GROUP):
        for output in loop(0, flipped.shape[0]):
            sums = [Variable(inputs.zeros()) for _ in range(ROW_GROUP)]
            for k in loop(0, flipped.shape[1], lanes):
                weights = flipped.vector(output, k)
                for row, total in enumerate(sums):
                    total.value += inputs.vector(top + row, k) * weights
            for row in range(0, ROW_GROUP, lanes):
                dots = _lane_sums([total.value for total in sums[row : row + lanes]])
                out[output, top + row] = dots + bias[0, output]


def _corner_swap(lanes: int, size: int) -> tuple[list[int], list[int]]:
    """The shuffles of two rows that swap the off-diagonal corners of squares twice this size."""
    upper = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
    lower = [lanes + lane if lane & size else lane + size for lane in range(lanes)]
    return upper, lower


@kernel
def transpose(matrix: Array, out: Array) -> None:
    """out = matrixᵀ, a square of vectors at a time."""
    lanes = matrix.lanes
    for top in loop(0, matrix.shape[0], lanes):
        for left in loop(0, matrix.shape[1], lanes):
            square = [matrix.vector(top + row, left) for row in range(lanes)]
            for size in (1 << level for level in range(lanes.bit_length() - 1)):
                upper, lower = _corner_swap(lanes, size)
                square = [
                    shuffle(square[row & ~size], square[row | size], lower if row & size else upper)
                    for row in range(lanes)
                ]
            for row, vector in enumerate(square):
                out[left + row, top] = vector


@kernel
def sum_rows(matrix: Array, out: Array) -> None:
    """out[0] = the sum of the matrix's rows."""
    for columns in strips(matrix, widest=4):
        sums = [Variable(matrix.zeros()) for _ in columns]
        for row in loop(0, matrix.shape[0]):
            for column, total in zip(columns, sums, strict=True):
                total.value += matrix.vector(row, column)
        for column, total in zip(columns, sums, strict=True):
            out[0, column] = total.value


@kernel
def add(left: Array, right: Array, out: Array) -> None:
    for row, column in vectors(out):
        out[row, column] = left.vector(row, column) + right.vector(row, column)


@kernel
def copy(matrix: Array, out: Array) -> None:
    for row, column in vectors(out):
        out[row, column] = matrix.vector(row, column)
