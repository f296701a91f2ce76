"""The update of a first layer whose sparse inputs come in groups, one for each column of a table.

A number that is coded by interpolation between knots has two non-zeros. It trains better when coded
as a row of ones up to its knot, and the weights of that code are the increments from knot to knot.
So each step restates the weights as increments, updates those, and sums them again. That gives the
dense code's training at the sparse code's cost.

Each increment is also the product of a free weight and two learned gates, its own and its group's.
Gates let one threshold grow sharp quickly, and let a useless column fade.
"""

import numpy as np
from numpy import ndarray

from ..memory.arena import SLACK, aligned, round_up
from ..rules.updates import State, Step, update
from ..vectors import (
    Array,
    Record,
    Value,
    Variable,
    cases,
    loop,
    maximum,
    real,
    routine,
    vectors,
    when,
    where,
)

# A block's gates are an array of (planes, 2, rows). The middle axis is _OWN or _GROUP.
PLANES = GATES, FIRST_MOMENT, SECOND_MOMENT, SLOPES, ROW_FACTORS = range(5)
_OWN, _GROUP = 0, 1
_RATE_FACTORS = (1.0, 2.0)
_LEAST_GATE = 0.01


def mark_continuations(group_lengths: tuple[int, ...]) -> ndarray:
    """For each input, 1 if it is in the same group as the one before."""
    return np.array([place > 0 for length in group_lengths for place in range(length)], np.int8)


def open_gates(block_heights: list[int], dtype: np.dtype) -> ndarray:
    room = round_up(max(block_heights, default=0), SLACK)
    gates = aligned((len(block_heights), len(PLANES), len(_RATE_FACTORS), room), dtype)
    gates[:, GATES] = 1
    return gates


def _to_increments(continues: Array, weights: Array, sums: Array, stretches: Array) -> None:
    """An increment moves every later knot of its group, so its gradient is the sum of theirs.

    ``stretches`` receives each row's Σ w·∂w: the loss's slope as that whole row is scaled.
    """
    for countdown in loop(0, weights.rows):
        row, stretch = weights.rows - 1 - countdown, Variable(weights.zeros())
        for joined in cases(continues[row], (False, True)):
            for column in loop(0, weights.columns, weights.lanes):
                w, slope = weights.vector(row, column), sums.vector(row, column)
                if joined:
                    weights[row, column] = w = w - weights.vector(row - 1, column)
                    sums[row - 1, column] = sums.vector(row - 1, column) + slope
                stretch.value += w * slope
        stretches[row] = stretch.value.sum(weights.element)


def _from_increments(continues: Array, weights: Array) -> None:
    for row in loop(1, weights.rows):
        with when(continues[row] > 0):
            for column in loop(0, weights.columns, weights.lanes):
                weights[row, column] = weights.vector(row, column) + weights.vector(row - 1, column)


def _sum_by_group(continues: Array, numbers: Array, out: Array) -> None:
    """Each entry of ``out`` is the sum of the numbers in its group. Nothing branches."""
    total = Variable(numbers[0].like(0))
    for row in loop(0, numbers.rows):
        out[row] = total.value = where(continues[row] > 0, total.value, 0) + numbers[row]
    for countdown in loop(1, numbers.rows):
        row = numbers.rows - countdown
        out[row - 1] = total.value = where(continues[row] > 0, total.value, out[row - 1])


@routine
def update_increments(
    job: Record,
    step: Step,
    rate_factor: Value,
    continues: Array,
    planes: Array,
    sums: Array,
    zeros: Array,
    state: State,
) -> None:
    """Take one step on a block of the first layer, and on its gates.

    continues  (rows,)            from `mark_continuations`
    planes     (planes, 2, rows)  from `open_gates`
    sums       (rows, units)      the gradient, which is overwritten
    state      (rows, units)
    """
    rate, shrink, per_weight, _ = step
    gates, first, second, slopes, factors = (planes[n, :, : sums.rows] for n in PLANES)
    _to_increments(continues, state.weights, sums, slopes[_OWN])
    _sum_by_group(continues, slopes[_OWN], slopes[_GROUP])
    for at in vectors(gates):
        slopes[at] = slopes.vector(*at) / gates.vector(*at)  # Since w = gate·v.
    for row in loop(0, gates.columns, gates.lanes):
        factors[1, row] = gates.vector(_OWN, row) * gates.vector(_GROUP, row)

    for kind, factor in enumerate(_RATE_FACTORS):
        gate_step = Step(factor * rate, 1 - factor * (1 - shrink), per_weight, real(0))
        gate_state = State(gates, first, second).rows(kind, kind + 1)
        update(job, gate_step, slopes[kind:], zeros, gate_state, zeros[:0])
    for at in vectors(gates):
        gates[at] = maximum(gates.vector(*at), _LEAST_GATE)

    # A row moves at the pace of its gates, and grows as they have just grown.
    for row in loop(0, gates.columns, gates.lanes):
        factors[0, row] = product = gates.vector(_OWN, row) * gates.vector(_GROUP, row)
        factors[1, row] = product / factors.vector(1, row)
    update(job, Step(rate * rate_factor, shrink, per_weight, real(0)), sums, zeros, state, factors)
    _from_increments(continues, state.weights)
