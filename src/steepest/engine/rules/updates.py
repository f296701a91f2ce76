"""Update rules. Each takes a vector of the gradient, and gives the step to subtract."""

from typing import Any, NamedTuple

from ..vectors import Array, Record, Value, Variable, choose, loop, routine, when
from ..vectors.elementary import sqrt


class Step(NamedTuple):
    """The numbers that change from one update to the next."""

    rate: Value
    shrink: Value  # Multiplies the weights: decoupled weight decay (Loshchilov and Hutter, 2019).
    per_weight: Value  # One over the batch's total sample weight.
    l2: Value


class State(NamedTuple):
    """Some weights and the rule's running moments for them: three matrices of one shape."""

    weights: Array
    first: Array
    second: Array

    def rows(self, first: Value | int, last: Value | int) -> "State":
        return State(*(matrix[first:last] for matrix in self))


def descent(g: Value, rate: Value, job: Record, state: State, at: Any) -> Value:
    """η·g"""
    return rate * g


def momentum(g: Value, rate: Value, job: Record, state: State, at: Any) -> Value:
    """v ← μ·v + η·g, and the step is v (Polyak, 1964)."""
    state.first[at] = velocity = job.beta_1 * state.first.vector(*at) + rate * g
    return velocity


def nesterov(g: Value, rate: Value, job: Record, state: State, at: Any) -> Value:
    """The same v, but the step looks ahead: μ·v + η·g (Sutskever et al., 2013)."""
    return job.beta_1 * momentum(g, rate, job, state, at) + rate * g


def adam(g: Value, rate: Value, job: Record, state: State, at: Any) -> Value:
    """η·m / (√v + ε), from running means m of g and v of g² (Kingma and Ba, 2015).

    The caller folds the correction for their zero start into η.
    """
    state.first[at] = mean = job.beta_1 * state.first.vector(*at) + (1 - job.beta_1) * g
    state.second[at] = square = job.beta_2 * state.second.vector(*at) + (1 - job.beta_2) * g * g
    return rate * mean / (sqrt(square) + job.epsilon)


def report(g: Value, rate: Value, job: Record, state: State, at: Any) -> Value:
    """No step: hand back the very gradient that the other rules would follow."""
    state.first[at] = g
    return g.like(0)


RULES = {rule.__name__: rule for rule in (descent, momentum, nesterov, adam, report)}
MOMENTS = {"descent": 0, "momentum": 1, "nesterov": 1, "adam": 2, "report": 1}


_PREFETCHED_BYTES = 6144  # Another core may have written the sums.


@routine
def update(
    job: Record, step: Step, sums: Array, more_sums: Array, state: State, row_factors: Array
) -> Value:
    """Take one step, and return the old weights' sum of squares.

    sums, more_sums  (rows, units)  the gradient is (sums + more_sums + l2·weights)·per_weight
    state            (rows, units)
    row_factors      (2, rows)      multiply each row's rate, and its shrink; or have no rows
    """
    weights, zeros = state.weights, state.weights.zeros()
    squares, ahead = Variable(zeros), _PREFETCHED_BYTES // weights.itemsize
    for rule in choose(job.rule, RULES):
        for row in loop(0, weights.rows):
            rate, shrink = Variable(zeros.like(step.rate)), Variable(zeros.like(step.shrink))
            with when(row_factors.rows > 0):
                rate.value *= row_factors[0, row]
                shrink.value *= row_factors[1, row]
            row_squares = Variable(zeros)  # Short chains of sums can overlap.
            for column in loop(0, weights.columns, weights.lanes):
                at = row, column
                sums.prefetch(row, column + ahead)
                more_sums.prefetch(row, column + ahead)
                w = weights.vector(*at)
                row_squares.value += w * w
                g = (sums.vector(*at) + more_sums.vector(*at) + step.l2 * w) * step.per_weight
                weights[at] = shrink.value * w - rule(g, rate.value, job, state, at)
            squares.value += row_squares.value
    return squares.value.sum()
