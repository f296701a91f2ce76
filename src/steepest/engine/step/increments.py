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
    integer,
    loop,
    maximum,
    real,
    routine,
    vectors,
    when,
)

# A block's gates are an array of (planes, 2, rows). The middle axis is _OWN or _GROUP.
PLANES = GATES, FIRST_MOMENT, SECOND_MOMENT, SLOPES, OLD_PRODUCTS = range(5)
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


def _to_increments(continues: Array, weights: Array, sums: Array) -> None:
    """An increment moves every later knot of its group, so its gradient is the sum of theirs."""
    for countdown in loop(1, weights.rows):
        row = weights.rows - countdown
        with when(continues[row] > 0):
            for column in loop(0, weights.columns, weights.lanes):
                weights[row, column] = weights.vector(row, column) - weights.vector(row - 1, column)
                sums[row - 1, column] = sums.vector(row - 1, column) + sums.vector(row, column)


def _from_increments(continues: Array, weights: Array) -> None:
    for row in loop(1, weights.rows):
        with when(continues[row] > 0):
            for column in loop(0, weights.columns, weights.lanes):
                weights[row, column] = weights.vector(row, column) + weights.vector(row - 1, column)


def _dot(left: Array, right: Array) -> Value:
    total = Variable(left.zeros())
    for at in vectors(left):
        total.value += left.vector(*at) * right.vector(*at)
    return total.value.sum()


def _find_gate_slopes(continues: Array, planes: Array, weights: Array, sums: Array) -> None:
    """For w = gate·v, the loss's slope in the gate is Σ w·∂w / gate."""
    gates, slopes = planes[GATES], planes[SLOPES]
    group_start, group_total = Variable(integer(0)), Variable(real(0))

    def end_group(end: Value) -> None:
        for member in loop(group_start.value, end):
            slopes[_GROUP, member] = group_total.value / gates[_GROUP, end - 1]
        group_start.value, group_total.value = end, real(0)

    for row in loop(0, weights.rows):
        with when(continues[row].equals(0)):
            end_group(row)
        stretch = _dot(weights[row : row + 1], sums[row : row + 1])
        slopes[_OWN, row] = stretch / gates[_OWN, row]
        planes[OLD_PRODUCTS, 0, row] = gates[_OWN, row] * gates[_GROUP, row]
        group_total.value += stretch
    end_group(weights.rows)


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
    weights, (rate, shrink, per_weight, _) = state.weights, step
    _to_increments(continues, weights, sums)
    _find_gate_slopes(continues, planes, weights, sums)
    gates = State(*(planes[n, :, : weights.rows] for n in (GATES, FIRST_MOMENT, SECOND_MOMENT)))
    for kind, factor in enumerate(_RATE_FACTORS):
        gate_step = Step(factor * rate, 1 - factor * (1 - shrink), per_weight, real(0))
        update(job, gate_step, planes[SLOPES, kind:], zeros, gates.rows(kind, kind + 1))
    for at in vectors(gates.weights):
        gates.weights[at] = maximum(gates.weights.vector(*at), _LEAST_GATE)
    for row in loop(0, weights.rows):
        gate = real(gates.weights[_OWN, row] * gates.weights[_GROUP, row])
        growth = gate / planes[OLD_PRODUCTS, 0, row]
        row_step = Step(rate * rate_factor * gate, shrink * growth, per_weight, real(0))
        update(job, row_step, sums[row:], zeros, state.rows(row, row + 1))
    _from_increments(continues, weights)
