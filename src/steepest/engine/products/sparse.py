"""The first layer's two products, for sparse rows."""

from typing import NamedTuple

from ..vectors import Array, Value, loop, routine, strips, when
from .tiles import WIDEST_STRIP, Epilogue, accumulating, add_multiple


class SparseRows(NamedTuple):
    """Row i's entries are ``values[starts[i]:stops[i]]``, in the columns that ``columns`` gives."""

    values: Array
    columns: Array
    starts: Array
    stops: Array


@routine
def multiply_sparse(X: SparseRows, weights: Array, bias: Array, out: Array, floor: Value) -> None:
    """out = max(bias + X·weights, floor)

    weights  (inputs, outputs)
    bias     (1, outputs), with a stride of zero
    out      (rows, outputs)
    """
    for column, strip in strips(out, WIDEST_STRIP):
        for row in loop(0, out.rows):
            with accumulating(bias, out, Epilogue(floor), (row, column), 1, strip) as (sums,):
                for entry in loop(X.starts[row], X.stops[row]):
                    weight_row = weights[X.columns[entry], column:]
                    add_multiple(sums, X.values[entry], [weight_row.vector(j) for j in strip])


@routine
def add_sparse_gradient(X: SparseRows, deltas: Array, first_input: Value, out: Array) -> None:
    """out += Xᵀ·deltas, where ``X`` holds only one block of the inputs.

    deltas  (rows, outputs)
    out     (inputs in the block, outputs); its row 0 belongs to ``first_input``
    """
    for column, strip in strips(out, WIDEST_STRIP):
        for row in loop(0, deltas.rows):
            start, stop = X.starts[row], X.stops[row]
            with when(start < stop):
                delta_row = deltas[row, column:]
                delta = [delta_row.vector(j) for j in strip]
                for entry in loop(start, stop):
                    x = delta[0].like(X.values[entry])
                    out_row = out[X.columns[entry] - first_input, column:]
                    for j, vector in zip(strip, delta, strict=True):
                        out_row[j] = out_row.vector(j) + x * vector
