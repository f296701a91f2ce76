"""A float32 product whose operands are first rounded to bfloat16. Its sums stay in float32.

One instruction multiplies two pairs of bfloat16 that are neighbours in depth. So the operands are
packed, a panel at a time, into 32-bit pairs. The packed matrices are half as deep, and go through
the same loops as any others.
"""

from typing import NamedTuple

from ..vectors import Array, either, loop, minimum, routine
from ..vectors.bfloat16 import pair_across, pair_neighbours
from .dense import multiply
from .tiles import Epilogue
from .transposed import transpose

# The most of ``right`` that is packed at once. With the rest it fits the second-level cache.
PANEL_DEPTH, PANEL_COLUMNS = 256, 512


class Panels(NamedTuple):
    """One thread's room for packed operands. Their entries are pairs."""

    left: Array  # (rows, PANEL_DEPTH / 2)
    left_transposed: Array  # (PANEL_DEPTH / 2, rows)
    right: Array  # (PANEL_DEPTH / 2, PANEL_COLUMNS)
    right_transposed: Array  # (PANEL_COLUMNS, PANEL_DEPTH / 2)


@routine
def _pair_columns(matrix: Array, out: Array) -> None:
    """out[i, k] = (matrix[i, 2k], matrix[i, 2k + 1]). An odd last column is paired with zero."""
    lanes, lane_numbers = matrix.lanes, matrix.zeros().lane_numbers()
    whole = matrix.columns // (2 * lanes) * (2 * lanes)
    for row in loop(0, matrix.rows):
        for column in loop(0, whole, 2 * lanes):
            halves = matrix.vector(row, column), matrix.vector(row, column + lanes)
            out[row, column // 2] = pair_neighbours(*halves)
        for column in loop(whole, matrix.columns, 2 * lanes):
            tails = (
                matrix.masked_vector(lane_numbers < matrix.columns - first, row, first)
                for first in (column, column + lanes)
            )
            out[row, column // 2] = pair_neighbours(*tails)


@routine
def _pair_rows(matrix: Array, out: Array) -> None:
    """out[k, j] = (matrix[2k, j], matrix[2k + 1, j]). An odd last row is paired with zeros."""
    pairs = matrix.rows // 2
    for k in loop(0, pairs):
        for j in loop(0, matrix.columns, matrix.lanes):
            out[k, j] = pair_across(matrix.vector(2 * k, j), matrix.vector(2 * k + 1, j))
    for row in loop(2 * pairs, matrix.rows):
        for j in loop(0, matrix.columns, matrix.lanes):
            out[pairs, j] = pair_across(matrix.vector(row, j), matrix.zeros())


def _pack_left(left: Array, panels: Panels) -> Array:
    if left.has_contiguous_rows:
        _pair_columns(left, panels.left)
        return panels.left
    _pair_rows(left.T, panels.left_transposed)
    return panels.left_transposed.T


def _pack_right(right: Array, panels: Panels) -> Array:
    pairs = (right.rows + 1) // 2
    if right.has_contiguous_rows:
        _pair_rows(right, panels.right)
    else:
        _pair_columns(right.T, panels.right_transposed)
        transpose(panels.right_transposed[: right.columns, :pairs], panels.right)
    return panels.right[:pairs]


@routine
def multiply_mixed(
    left: Array, right: Array, start: Array, out: Array, epilogue: Epilogue, panels: Panels
) -> None:
    """As `dense.multiply`, but ``right`` too may be a transposed view."""
    # The padding of ``right`` is packed too, since its zeros keep the padding of ``out`` zero.
    depth, width = right.rows, (out.columns + (out.lanes - 1)) // out.lanes * out.lanes
    for first in loop(0, depth, PANEL_DEPTH):
        last = minimum(first + PANEL_DEPTH, depth)
        packed_left = _pack_left(left[: out.rows, first:last], panels)
        so_far, finish = either(first > 0, out, start), epilogue.only_if(last.equals(depth))
        for column in loop(0, width, PANEL_COLUMNS):
            columns = slice(column, minimum(column + PANEL_COLUMNS, width))
            packed_right = _pack_right(right[first:last, columns], panels)
            multiply(
                packed_left,
                packed_right,
                so_far[:, columns],
                out[:, columns],
                finish.from_column(column),
            )
