"""A quicker ``RandomState.shuffle``. NumPy's takes a sixth of a small network's epoch."""

import numpy as np
from numba.core import cgutils
from numpy import ndarray

from .vectors import (
    INT64,
    Array,
    Value,
    Variable,
    entry_point,
    integer,
    kernel,
    loop,
    loop_while,
    minimum,
)
from .vectors.values import builder

_FEW = 3000  # NumPy is as quick for so few.


@kernel
def _swap_from_end(order: Array, draws: Array) -> Value:
    """Fisher and Yates's swaps, until the draws run out. Returns how many entries are unsettled.

    As in NumPy, a draw is cut to as many bits as the place has, and is rejected if it exceeds the
    place. Here a rejected draw swaps the entry with itself, since a branch would be mispredicted.
    """
    place, used = Variable(order.rows - 1), Variable(integer(0))
    for _ in loop_while(lambda: used.value < draws.rows):
        mask = integer(-1) >> Value(builder.get().ctlz(place.value.ir, cgutils.true_bit))
        # The place keeps its number of bits for at least so many draws.
        stop = minimum(used.value + place.value - (mask >> 1), draws.rows)
        for draw in loop(used.value, stop):
            last, drawn = place.value, draws[draw].astype(INT64) & mask
            other = minimum(drawn, last)
            order[last], order[other] = order[other], order[last]
            place.value = last - (drawn <= last)
        used.value = stop
    return place.value + 1


@entry_point
def _settle(order: ndarray, draws: ndarray) -> int:
    return int(_swap_from_end(order, draws))


def shuffle(order: ndarray, rng: np.random.RandomState) -> None:
    """Shuffle int64 numbers in place, with the result and the draws of ``rng.shuffle``."""
    while _FEW < len(order) < 2**31:
        # Each place takes one draw at least, so none of these is left over.
        draws = rng.randint(2**32, size=len(order) - 1, dtype=np.uint32)
        order = order[: _settle(order.dtype)(order, draws)]
    rng.shuffle(order)
