"""Update rules. Each takes a vector of the gradient, and gives the step to subtract."""

from typing import Any, NamedTuple

from ..vectors.elementary import sqrt
from ..vectors.kernels import Record, Variable, choose, kernel, loop
from ..vectors.values import Array, Value


class Step(NamedTuple):
    rate: float
    shrink: float  # Decoupled weight decay (Loshchilov and Hutter, 2019).
    share: float  # One over the batch's weight.
    l2: float


def descent(g: Value, rate: Value, job: Record, first: Array, second: Array, at: Any) -> Value:
    """η·g"""
    return rate * g


def momentum(g: Value, rate: Value, job: Record, first: Array, second: Array, at: Any) -> Value:
    """v ← μ·v + η·g, and the step is v (Polyak, 1964)."""
    first[at] = velocity = job.beta_1 * first.vector(*at) + rate * g
    return velocity


def nesterov(g: Value, rate: Value, job: Record, first: Array, second: Array, at: Any) -> Value:
    """The same v, but the step looks ahead: μ·v + η·g (Sutskever et al., 2013)."""
    return job.beta_1 * momentum(g, rate, job, first, second, at) + rate * g


def adam(g: Value, rate: Value, job: Record, first: Array, second: Array, at: Any) -> Value:
    """η·m / (√v + ε), from running means m of g and v of g² (Kingma and Ba, 2015).

    The caller folds the correction for their zero start into η.
    """
    first[at] = mean = job.beta_1 * first.vector(*at) + (1 - job.beta_1) * g
    second[at] = square = job.beta_2 * second.vector(*at) + (1 - job.beta_2) * g * g
    return rate * mean / (sqrt(square) + job.epsilon)


def report(g: Value, rate: Value, job: Record, first: Array, second: Array, at: Any) -> Value:
    """No step: hand back the very gradient that the other rules would follow."""
    first[at] = g
    return g.like(0)


RULES = {rule.__name__: rule for rule in (descent, momentum, nesterov, adam, report)}
MOMENTS = {"descent": 0, "momentum": 1, "nesterov": 1, "adam": 2, "report": 1}


@kernel
def update(
    job: Record, step: Any, sums: Array, rest: Array, weights: Array, first: Array, second: Array
) -> Value:
    """Step along (sums + rest + l2·weights)·share, and return the old weights' sum of squares."""
    rate, shrink, share, l2 = step
    squares = Variable(weights.zeros())
    for rule in choose(job.rule, RULES):
        for row in loop(0, weights.shape[0]):
            row_squares = Variable(weights.zeros())  # Short chains of sums can overlap.
            for column in loop(0, weights.shape[1], weights.lanes):
                w = weights.vector(row, column)
                row_squares.value += w * w
                g = (sums.vector(row, column) + rest.vector(row, column) + l2 * w) * share
                weights[row, column] = shrink * w - rule(g, rate, job, first, second, (row, column))
            squares.value += row_squares.value
    return squares.value.sum()
