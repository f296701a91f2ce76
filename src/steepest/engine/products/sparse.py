"""The first layer's two products, for sparse rows.

Row i's entries are ``values[starts[i]:stops[i]]``, in the columns that ``columns`` gives.
"""

from ..vectors.kernels import kernel, loop, strips, when
from ..vectors.values import Array, Value
from .dense import WIDEST_STRIP, accumulating


@kernel
def multiply_sparse(
    values: Array,
    columns: Array,
    starts: Array,
    stops: Array,
    weights: Array,
    bias: Array,
    out: Array,
) -> None:
    """out = bias + X·weights."""
    for strip in strips(out, WIDEST_STRIP):
        for row in loop(0, out.shape[0]):
            with accumulating(bias, None, out, [row], strip) as (sums,):
                for entry in loop(starts[row], stops[row]):
                    x, k = values[entry], columns[entry]
                    for j, total in zip(strip, sums, strict=True):
                        total.value += x * weights.vector(k, j)


@kernel
def add_sparse_gradient(
    values: Array,
    columns: Array,
    starts: Array,
    stops: Array,
    deltas: Array,
    first_column: Value,
    out: Array,
) -> None:
    """out += Xᵀ·deltas, for the columns of X from ``first_column`` on."""
    for strip in strips(out, WIDEST_STRIP):
        for row in loop(0, deltas.shape[0]):
            start, stop = starts[row], stops[row]
            with when(start < stop):
                delta = [deltas.vector(row, j) for j in strip]
                for entry in loop(start, stop):
                    x, k = values[entry], columns[entry] - first_column
                    for j, vector in zip(strip, delta, strict=True):
                        out[k, j] = out.vector(k, j) + x * vector
