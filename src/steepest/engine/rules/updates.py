"""Update rules. Each takes a vector of the gradient, and gives the step to subtract."""

from typing import Any, NamedTuple

from ..vectors import Array, Record, Value, Variable, choose, loop, routine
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


@routine
def update(job: Record, step: Step, sums: Array, more_sums: Array, state: State) -> Value:
    """Take one step, and return the old weights' sum of squares.

    The gradient is (sums + more_sums + l2·weights)·per_weight. All matrices have one shape.
    """
    rate, shrink, per_weight, l2 = step
    weights = state.weights
    squares = Variable(weights.zeros())
    for rule in choose(job.rule, RULES):
        for row in loop(0, weights.rows):
            row_squares = Variable(weights.zeros())  # Short chains of sums can overlap.
            for column in loop(0, weights.columns, weights.lanes):
                at = row, column
                w = weights.vector(*at)
                row_squares.value += w * w
                g = (sums.vector(*at) + more_sums.vector(*at) + l2 * w) * per_weight
                weights[at] = shrink * w - rule(g, rate, job, state, at)
            squares.value += row_squares.value
    return squares.value.sum()
