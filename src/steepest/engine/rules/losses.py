"""Losses, from logits. Each gives its value at logit z and target y, and its slope in z.

The kernels here take matrices with one row for each output, so that a vector's lanes are
different samples: no sum crosses lanes, and a narrow output wastes none.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..vectors import Array, Record, Value, Variable, choose, loop, maximum, minimum, routine, where
from ..vectors.elementary import exp, log, log1p, sigmoid


def logistic(z: Value, y: Value, _: Value) -> tuple[Value, Value]:
    small = exp(-abs(z))
    probability = where(z > 0, 1, small) / (1 + small)
    return maximum(z, 0) - y * z + log1p(small), probability - y


def squared_error(z: Value, y: Value, _: Value) -> tuple[Value, Value]:
    return 0.5 * (z - y) * (z - y), z - y


def absolute_error(z: Value, y: Value, _: Value) -> tuple[Value, Value]:
    return abs(z - y), where(z > y, 1, where(z < y, z.like(-1), 0))


def huber(z: Value, y: Value, delta: Value) -> tuple[Value, Value]:
    slope = minimum(maximum(z - y, -delta), delta)
    return slope * (z - y - 0.5 * slope), slope


def quantile(z: Value, y: Value, level: Value) -> tuple[Value, Value]:
    slope = where(z > y, z.like(1 - level), -level)
    return slope * (z - y), slope


def poisson(z: Value, y: Value, _: Value) -> tuple[Value, Value]:
    """Half the deviance, which is zero for a perfect prediction."""
    mean = exp(z)
    return where(y > 0, y * (log(y) - z), 0) - y + mean, mean - y


def tweedie(z: Value, y: Value, power: Value) -> tuple[Value, Value]:
    """Half the deviance, for a power between 1 (Poisson) and 2 (gamma)."""
    low, high = z.like(1 - power), z.like(2 - power)
    observed, expected = y * exp(low * z), exp(high * z)
    at_best = where(y > 0, exp(high * log(y)), 0) / (low * high)
    return at_best - observed / low + expected / high, expected - observed


def linear(z: Value, y: Value, _: Value) -> tuple[Value, Value]:
    """Not for training: it sends y backward, to differentiate the outputs themselves."""
    return y * z, y


class Loss(NamedTuple):
    rule: Callable[[Value, Value, Value], tuple[Value, Value]] | None  # None for the softmax.
    link: str  # What turns logits into predictions.


LOSSES = {
    "softmax": Loss(None, "softmax"),
    "logistic": Loss(logistic, "logistic"),
    "squared_error": Loss(squared_error, "identity"),
    "absolute_error": Loss(absolute_error, "identity"),
    "huber": Loss(huber, "identity"),
    "quantile": Loss(quantile, "identity"),
    "poisson": Loss(poisson, "exp"),
    "tweedie": Loss(tweedie, "exp"),
    "linear": Loss(linear, "identity"),
}
LINKS = {"identity": lambda z: z, "logistic": sigmoid, "exp": exp, "softmax": None}


def _largest(logits: Array, sample: Value) -> Value:
    largest = Variable(logits.vector(0, sample))
    for output in loop(1, logits.rows):
        largest.value = maximum(logits.vector(output, sample), largest.value)
    return largest.value


def _exponentiate(logits: Array, sample: Value, shift: Value) -> Value:
    """Replace z by exp(z − shift), and return the sum over the outputs."""
    total = Variable(logits.zeros())
    for output in loop(0, logits.rows):
        logits[output, sample] = power = exp(logits.vector(output, sample) - shift)
        total.value += power
    return total.value


def _cross_entropy(logits: Array, target: Callable, sample: Value, weight: Value) -> Value:
    """−Σ y·log softmax(z), whose slope is softmax(z)·Σy − y."""
    largest = _largest(logits, sample)
    loss, mass = Variable(logits.zeros()), Variable(logits.zeros())
    for output in loop(0, logits.rows):
        y = target(output)
        loss.value += y * (largest - logits.vector(output, sample))
        mass.value += y
    total = _exponentiate(logits, sample, largest)
    share = mass.value / total
    for output in loop(0, logits.rows):
        logits[output, sample] = weight * (logits.vector(output, sample) * share - target(output))
    return loss.value + mass.value * log(total)


@routine
def apply_loss(job: Record, logits: Array, targets: Array, weights: Array) -> None:
    """Replace the logits by the weighted loss's slopes, and each weight by its weighted loss.

    logits   (outputs, samples)
    targets  (outputs, samples); or (1, samples) of class numbers, beside several outputs
    weights  (samples,)
    """
    outputs, samples = logits.shape
    numbered = targets.rows < outputs
    for loss in choose(job.loss, LOSSES):
        for sample in loop(0, samples, logits.lanes):
            weight = weights.vector(sample) * job.loss_scale

            def target(output: Value, sample: Value = sample) -> Value:
                given = targets.vector(where(numbered, 0, output), sample)
                y = where(numbered, where(given.equals(output), given.like(1), 0), given)
                return y * (1 - job.smoothing) + job.smoothing_floor

            losses = Variable(logits.zeros())
            if loss.rule is None:
                losses.value = _cross_entropy(logits, target, sample, weight)
            else:
                for output in loop(0, outputs):
                    z = logits.vector(output, sample)
                    value, slope = loss.rule(z, target(output), job.loss_parameter)
                    losses.value += value
                    logits[output, sample] = weight * slope
            weights[sample] = weight * losses.value


@routine
def apply_link(link: Value, logits: Array) -> None:
    """Replace the logits, of shape (outputs, samples), by predictions."""
    for rule in choose(link, LINKS):
        for sample in loop(0, logits.columns, logits.lanes):
            if rule is None:
                total = _exponentiate(logits, sample, _largest(logits, sample))
            for output in loop(0, logits.rows):
                z = logits.vector(output, sample)
                logits[output, sample] = z / total if rule is None else rule(z)
