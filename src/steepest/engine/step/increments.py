"""The update of a first layer whose inputs come in runs, one run for each column of a table.

A number coded by interpolation between knots has two non-zeros, but trains better coded as a row
of ones. The weights of that code are the increments from knot to knot. So each step restates the
weights as increments, updates those, and sums them again: the dense code's training at the
sparse code's cost.

Each increment is also the product of two learned gates, its own and its run's, and a free weight.
Gates let one threshold grow sharp quickly, and let a useless column fade.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from ..memory.arrays import SLACK, aligned, round_up
from ..rules.updates import Step, update
from ..vectors.compiler import compiled
from ..vectors.kernels import Variable, kernel, loop, vectors
from ..vectors.values import Array, Value

# A block's gates are a stack of matrices, each with a row of own gates and a row of runs' gates.
PLANES = GATES, FIRST, SECOND, SLOPES, BEFORE = range(5)
_OWN, _RUN = 0, 1
_PACES = (1.0, 2.0)  # Multiples of the rate.
_LEAST_GATE = 0.01


def joins(lengths: tuple[int, ...]) -> ndarray:
    """For each input, whether it continues the run of the one before."""
    return np.array([place > 0 for length in lengths for place in range(length)], np.int8)


def open_gates(block_heights: list[int], dtype: np.dtype) -> ndarray:
    room = round_up(max(block_heights, default=0), SLACK)
    gates = aligned((len(block_heights), len(PLANES), len(_PACES), room), dtype)
    gates[:, GATES] = 1
    return gates


@kernel
def _to_increments(joined: Array, weights: Array, sums: Array) -> None:
    """An increment moves every later knot, so its gradient is the sum of theirs."""
    rows = weights.shape[0]
    for countdown in loop(1, rows):
        row = rows - countdown
        for column in loop(0, joined[row].astype(rows.type) * weights.shape[1], weights.lanes):
            weights[row, column] = weights.vector(row, column) - weights.vector(row - 1, column)
            sums[row - 1, column] = sums.vector(row - 1, column) + sums.vector(row, column)


@kernel
def _from_increments(joined: Array, weights: Array) -> None:
    rows = weights.shape[0]
    for row in loop(1, rows):
        for column in loop(0, joined[row].astype(rows.type) * weights.shape[1], weights.lanes):
            weights[row, column] = weights.vector(row, column) + weights.vector(row - 1, column)


@kernel
def _dot(left: Array, right: Array) -> Value:
    total = Variable(left.zeros())
    for row, column in vectors(left):
        total.value += left.vector(row, column) * right.vector(row, column)
    return total.value.sum()


@compiled
def update_runs(
    job: Any,
    step: Step,
    rate_factor: float,
    joined: ndarray,
    planes: ndarray,
    sums: ndarray,
    zeros: ndarray,
    weights: ndarray,
    first: ndarray,
    second: ndarray,
) -> None:
    """``joined`` and ``planes`` are this block's share of ``joins`` and ``open_gates``."""
    rows, (rate, shrink, share, _) = len(weights), step
    gates, slopes, before = planes[GATES, :, :rows], planes[SLOPES], planes[BEFORE, 0]
    _to_increments(joined, weights, sums)

    # For w = gate·v, the slope in the gate is Σ w·∂w / gate.
    start, total = 0, 0.0
    for row in range(rows):
        stretch = _dot(weights[row : row + 1], sums[row : row + 1])
        slopes[_OWN, row], before[row] = (
            stretch / gates[_OWN, row],
            gates[_OWN, row] * gates[_RUN, row],
        )
        total += stretch
        if row + 1 == rows or not joined[row + 1]:
            for member in range(start, row + 1):
                slopes[_RUN, member] = total / gates[_RUN, row]
            start, total = row + 1, 0.0
    for kind in (_OWN, _RUN):
        pace, one = _PACES[kind], slice(kind, kind + 1)
        gate_step = Step(pace * rate, 1 - pace * (1 - shrink), share, 0.0)
        update(
            job, gate_step, slopes[one], zeros, gates[one], planes[FIRST, one], planes[SECOND, one]
        )

    for row in range(rows):
        for kind in (_OWN, _RUN):
            gates[kind, row] = max(gates[kind, row], _LEAST_GATE)
        gate, one = gates[_OWN, row] * gates[_RUN, row], slice(row, row + 1)
        row_step = Step(rate * rate_factor * gate, shrink * gate / before[row], share, 0.0)
        update(job, row_step, sums[one], zeros, weights[one], first[one], second[one])
    _from_increments(joined, weights)
