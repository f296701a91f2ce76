"""Sums and copies of matrices. They round columns up to whole vectors."""

from ..vectors import Array, Value, Variable, loop, routine, strips, vectors, where


@routine
def sum_rows(matrix: Array, out: Array) -> None:
    """out[0] = the sum of the matrix's rows."""
    for column, strip in strips(matrix, widest=4):
        sums = [Variable(matrix.zeros()) for _ in strip]
        for row in loop(0, matrix.rows):
            for j, total in zip(strip, sums, strict=True):
                total.value += matrix[row, column:].vector(j)
        for j, total in zip(strip, sums, strict=True):
            out[0, column + j] = total.value


def total(numbers: Array) -> Value:
    """The sum of a short one-dimensional array, in float64."""
    sums = Variable(numbers.zeros())
    for first in loop(0, numbers.rows, numbers.lanes):
        inside = sums.value.lane_numbers() < numbers.rows - first
        sums.value += where(inside, numbers.vector(first), 0)
    return sums.value.sum()


@routine
def add(left: Array, right: Array, out: Array) -> None:
    for row, column in vectors(out):
        out[row, column] = left.vector(row, column) + right.vector(row, column)


@routine
def copy(matrix: Array, out: Array) -> None:
    for row, column in vectors(out):
        out[row, column] = matrix.vector(row, column)
