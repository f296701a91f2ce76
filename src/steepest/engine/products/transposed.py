"""Transposes, and the product of a layer whose weights are stored transposed."""

from ..vectors import Array, Value, Variable, loop, routine, when
from ..vectors.values import shuffle


def _corner_swap(lanes: int, size: int) -> tuple[list[int], list[int]]:
    """The shuffles of two rows that swap the off-diagonal corners of squares twice this size."""
    upper = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
    lower = [lanes + lane if lane & size else lane + size for lane in range(lanes)]
    return upper, lower


@routine
def transpose(matrix: Array, out: Array) -> None:
    """out = matrixᵀ, a square of vectors at a time.

    It reads whole squares. It writes whole vectors, but only one row for each column of ``matrix``.
    """
    lanes = matrix.lanes
    for top in loop(0, matrix.rows, lanes):
        for left in loop(0, matrix.columns, lanes):
            source, target = matrix[top:, left:], out[left:, top:]
            square = [source.vector(row, 0) for row in range(lanes)]
            for size in (1 << level for level in range(lanes.bit_length() - 1)):
                upper, lower = _corner_swap(lanes, size)
                square = [
                    shuffle(square[row & ~size], square[row | size], lower if row & size else upper)
                    for row in range(lanes)
                ]
            for row, vector in enumerate(square):
                with when(source.columns > row):
                    target[row, 0] = vector


def _lane_sums(vectors: list[Value]) -> Value:
    """A vector whose lane i is the sum of the lanes of ``vectors[i]``."""
    lanes = len(vectors)
    for level in range(lanes.bit_length() - 1):
        upper, lower = _corner_swap(lanes, 1 << level)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle(a, b, upper) + shuffle(a, b, lower) for a, b in pairs]
    return vectors[0]


@routine
def multiply_transposed(weights: Array, inputs: Array, bias: Array, out: Array) -> None:
    """out = (inputs·W + bias)ᵀ by dot products, which waste no lanes when W has few columns.

    weights  (outputs, depth)  Wᵀ, with zeros in its padding
    inputs   (rows, depth)
    bias     (1, outputs)
    out      (outputs, rows), with room for a multiple of sixteen rows
    """
    lanes = inputs.lanes
    height = max(8, lanes)  # Enough independent sums to hide a multiply-add's latency.
    for top in loop(0, inputs.rows, height):
        for output in loop(0, weights.rows):
            sums = [Variable(inputs.zeros()) for _ in range(height)]
            for k in loop(0, weights.columns, lanes):
                vector, tile = weights.vector(output, k), inputs[top:, k:]
                for row, total in enumerate(sums):
                    total.value += tile.vector(row, 0) * vector
            for row in range(0, height, lanes):
                dots = _lane_sums([total.value for total in sums[row : row + lanes]])
                out[output, top + row] = dots + bias[0, output]
