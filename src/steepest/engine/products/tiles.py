"""The two inner loops of a dense product. Both compute out = epilogue(start + left·right).

    left   (rows, depth)     either axis may be the contiguous one
    right  (depth, columns)
    start  (rows, columns)   a stride of zero repeats one row, such as a bias; it may be ``out``
    out    (rows, columns)

``left`` and ``right`` hold floats, or pairs of bfloat16 along the depth. Each sum is taken in the
order of depth, so both loops give the same result. They round rows up to a multiple of
``ROW_GROUP`` and columns up to whole vectors; the layout leaves room for that.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..vectors import (
    Array,
    Value,
    Variable,
    cases,
    integer,
    loop,
    maximum,
    real,
    routine,
    strips,
    where,
)
from ..vectors.bfloat16 import add_pair_products
from ..vectors.host import VECTOR_REGISTERS
from .zeros import nonzero_words, set_bits

ROW_GROUP = 4
# A tile's heights, by its width in vectors. The last takes the rows that are left over. Its sums,
# a row of ``right`` and an entry of ``left`` must all fit in registers.
_TILE_HEIGHTS = (
    {1: (8, 4), 2: (8, 4), 3: (8, 4)} if VECTOR_REGISTERS == 32 else {1: (8, 4), 2: (6, 2), 3: (4,)}
)
_DEEP = 64  # In a shallower product, a tile that takes most registers is slow to load and store.
# The most vectors of one row that are summed at once. Sixteen registers hold them and the factor.
WIDEST_STRIP = 13


class Epilogue(NamedTuple):
    """What happens to sums as they leave the registers.

    Going forward, ``slopes`` has no rows, and each sum is raised to at least ``floor``. A floor of
    zero is a ReLU. Going backward, each sum is multiplied by its entry in ``slopes``.

    A ReLU layer stores no slopes, so it passes its values instead, with a positive ``fixed_slope``.
    That is the slope wherever the value is positive.
    """

    floor: Value
    slopes: Array | None = None  # None in a program that never goes backward.
    fixed_slope: Value | None = None

    def only_if(self, condition: Value) -> "Epilogue":
        """For a product taken in slabs of depth, of which only the last is finished."""
        slopes = self.slopes and self.slopes[: where(condition, self.slopes.rows, 0)]
        return Epilogue(where(condition, self.floor, real(-math.inf)), slopes, self.fixed_slope)

    def from_column(self, column: Value) -> "Epilogue":
        return self._replace(slopes=self.slopes and self.slopes[:, column:])


@contextmanager
def accumulating(
    start: Array,
    out: Array,
    epilogue: Epilogue,
    corner: tuple[Value, Value],
    rows: int,
    strip: range,
) -> Iterator[list[list[Variable]]]:
    """Hold a tile of ``start`` in registers while the caller adds to it, then write it out."""

    def rows_of(matrix: Array) -> list[Array]:
        tile = matrix[corner[0] :, corner[1] :]
        return [tile[row] for row in range(rows)]

    sums = [[Variable(row.vector(j)) for j in strip] for row in rows_of(start)]
    yield sums
    totals, outs = [[total.value for total in row] for row in sums], rows_of(out)
    floor, slopes, fixed_slope = epilogue
    zeros = out.zeros()
    for backward in cases(slopes.rows > 0, (False, True)) if slopes else (False,):
        if backward:
            assert slopes and fixed_slope is not None
            fixed, slope_rows = zeros.like(fixed_slope), rows_of(slopes)
            is_fixed = fixed > zeros
        else:
            least = zeros.like(floor)
        for i in range(rows):
            for j, total in zip(strip, totals[i], strict=True):
                if backward:
                    slope = slope_rows[i].vector(j)
                    outs[i][j] = total * where(is_fixed & (slope > zeros), fixed, slope)
                else:
                    outs[i][j] = maximum(total, least)


def add_multiple(sums: list[Variable], number: Value, vectors: list[Value]) -> None:
    """sums += number·vectors"""
    factor = vectors[0].like(number)
    for total, vector in zip(sums, vectors, strict=True):
        if factor.is_float:
            total.value += factor * vector
        else:
            total.value = add_pair_products(total.value, factor, vector)


@routine
def multiply_by_tiles(
    left: Array, right: Array, start: Array, out: Array, epilogue: Epilogue
) -> None:
    """Several rows at a time, so that each vector of ``right`` is loaded once for them all."""
    for column, strip in strips(out, widest=max(_TILE_HEIGHTS)):
        heights, done = _TILE_HEIGHTS[len(strip)], integer(0)
        for height in heights:
            stop = out.rows if height == heights[-1] else out.rows // height * height
            if height * len(strip) > 16:
                stop = where(right.rows < _DEEP, 0, stop)
            for top in loop(done, stop, height):
                with accumulating(start, out, epilogue, (top, column), height, strip) as sums:
                    left_rows = [left[top:][row] for row in range(height)]
                    for k in loop(0, right.rows):
                        right_row = right[k, column:]
                        vectors = [right_row.vector(j) for j in strip]
                        for left_row, row_sums in zip(left_rows, sums, strict=True):
                            add_multiple(row_sums, left_row[k], vectors)
            done = stop


@routine
def multiply_by_rows(
    left: Array, right: Array, start: Array, out: Array, epilogue: Epilogue
) -> None:
    """One row at a time, which lets it skip the zeros in ``left``. At most ``WORD_BITS`` deep."""
    words = nonzero_words(left[: out.rows, : right.rows])
    for column, strip in strips(out, WIDEST_STRIP):
        for i in loop(0, out.rows):
            with accumulating(start, out, epilogue, (i, column), 1, strip) as (sums,):
                for k in set_bits(words[i]):
                    right_row = right[k, column:]
                    add_multiple(sums, left[i, k], [right_row.vector(j) for j in strip])
