"""The softmax loss for many classes, with a vector's lanes along the classes.

`losses.apply_loss` gives the same results, but needs the logits transposed there and back.
"""

import math
from collections.abc import Callable, Iterator

from ..vectors import (
    Array,
    Record,
    Value,
    Variable,
    code_of,
    integer,
    loop,
    maximum,
    minimum,
    routine,
    when,
    where,
)
from ..vectors.elementary import exp, log
from .losses import LOSSES

_FEWEST_VECTORS = 4  # In a shorter row, sums across the lanes cost more than the transposes.


def has_many_classes(job: Record, logits: Array, targets: Array) -> Value:
    """Whether `apply_softmax_loss` suits these logits, and their matrix of ``targets``."""
    is_softmax = job.loss.equals(code_of("softmax", LOSSES))
    is_long = logits.columns >= _FEWEST_VECTORS * logits.lanes
    return is_softmax & is_long & targets.columns.equals(1)


@routine
def apply_softmax_loss(job: Record, logits: Array, labels: Array, weights: Array) -> None:
    """Replace the logits by the weighted loss's slopes, and each weight by its weighted loss.

    logits           (samples, classes)
    labels, weights  (samples,)
    """
    for sample in loop(0, logits.rows):
        weight = weights[sample] * job.loss_scale.astype(logits.element)
        # A label is an index here, so even a wrong one must stay within the row.
        label = where(labels[sample] > 0, minimum(labels[sample], logits.columns - 1), 0)
        weights[sample] = weight * _cross_entropy(job, logits[sample], integer(label), weight)


def _vectors_of(z: Array) -> Iterator[tuple[Value, Callable[[Value, float], Value]]]:
    """Each vector's position, and a function that fills its lanes beyond the last class."""
    whole = z.columns // z.lanes * z.lanes
    for first in loop(0, whole, z.lanes):
        yield first, lambda vector, filling: vector
    with when(whole < z.columns):
        inside = z.zeros().lane_numbers() < z.columns - whole
        yield whole, lambda vector, filling: where(inside, vector, filling)


def _cross_entropy(job: Record, z: Array, label: Value, weight: Value) -> Value:
    """−Σ y·log softmax(z), whose slope is softmax(z) − y."""
    # Smoothing gives every class ``floor`` of y, and the label ``peak`` more.
    floor, peak = weight.like(job.smoothing_floor), weight.like(1 - job.smoothing)
    highest = Variable(z.zeros() - math.inf)
    for first, fill in _vectors_of(z):
        highest.value = maximum(fill(z.vector(first), -math.inf), highest.value)
    largest = highest.value.reduced(maximum)
    label_gap = largest - z[label]

    gaps, powers = Variable(z.zeros()), Variable(z.zeros())
    for first, fill in _vectors_of(z):
        shifted = z.vector(first) - largest
        z[first] = power = exp(shifted)
        gaps.value -= fill(shifted, 0)
        powers.value += fill(power, 0)
    total = powers.value.sum(z.element)

    for first, fill in _vectors_of(z):
        z[first] = fill(z.vector(first) * (weight / total) - weight * floor, 0)
    z[label] -= weight * peak
    return peak * label_gap + floor * gaps.value.sum(z.element) + log(total)
