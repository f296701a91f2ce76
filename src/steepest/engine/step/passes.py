"""The forward pass, the loss and backpropagation, for rows ``first`` to ``last`` of the scratch."""

from typing import Any

from numpy import ndarray

from ..memory.records import Desk, Examples, view
from ..products.dense import multiply, multiply_flipped, transpose
from ..rules.activations import activate
from ..rules.dropout import drop
from ..rules.losses import apply_loss
from ..vectors.compiler import compiled, inlined
from .gather import gather_targets


@inlined
def weights_of(desk: Desk, layer: Any) -> ndarray:
    return view(desk.replica if layer.small else desk.shared, layer.weights)


@compiled
def forward(desk: Desk, first: int, last: int, key: int) -> None:
    """z[l] = a[l − 1]·W[l] + b[l] and a[l] = f(z[l]), keeping the slopes f′ if there is room.

    The caller has formed z[1], in a way that suits the input. ``take_loss`` does a flipped layer.
    """
    layers, scratch = desk.layers, desk.scratch
    for number in range(1, len(layers) - layers[-1].flipped):
        layer = layers[number]
        values = view(scratch, layer.values)[first:last]
        slopes = view(scratch, layer.slopes)[first:last]
        if number > 1:
            inputs = view(scratch, layers[number - 1].values)[first:last]
            weights, bias = weights_of(desk, layer), view(desk.replica, layer.bias)
            multiply(inputs, weights, bias, values[:0], values)
        if layer.activation or len(slopes):
            activate(layer.activation, values, slopes)
        if layer.dropout:
            drop(layer.dropout, number, key + first, 0, values, slopes)


@compiled
def take_loss(desk: Desk, examples: Examples, picks: ndarray, first: int) -> float:
    """Sum the picked rows' losses. Their slopes are left, transposed, in ``job.logits``."""
    job, layers, _, _, scratch, own = desk
    layer, rows = layers[-1], slice(first, first + len(picks))
    logits = view(own, job.logits)[:, : len(picks)]
    if layer.flipped:
        weights, bias = weights_of(desk, layer), view(desk.replica, layer.bias)
        multiply_flipped(weights, view(scratch, layers[-2].values)[rows], bias, logits)
    else:
        transpose(view(scratch, layer.values)[rows], logits)
    targets = view(own, job.targets)[: examples.targets.shape[1]]
    row_weights = view(own, job.row_weights)[0]
    gather_targets(examples, picks, targets, row_weights)
    return apply_loss(job, logits, targets, row_weights)


@inlined
def backward(desk: Desk, first: int, last: int) -> None:
    """δ[l − 1] = (δ[l]·W[l]ᵀ) ⊙ f′[l − 1]"""
    job, layers, _, _, scratch, own = desk
    for number in range(len(layers) - 1, 0, -1):
        layer, below = layers[number], layers[number - 1]
        if below.deltas.rows:
            transposed = weights_of(desk, layer)
            if not layer.flipped:
                # Each thread makes its own, which is quicker than passing one between cores.
                transposed = view(own, layer.transposed)
                transpose(weights_of(desk, layer), transposed)
            deltas, slopes = view(scratch, layer.deltas), view(scratch, below.slopes)
            zeros, out = view(scratch, job.zeros), view(scratch, below.deltas)[first:last]
            multiply(deltas[first:last], transposed, zeros, slopes[first:last], out)


@compiled
def sum_gradient(
    desk: Desk, number: int, first_input: int, first: int, last: int, sums: ndarray
) -> None:
    """∂W[l] = a[l − 1]ᵀ·δ[l], for the inputs from ``first_input`` on."""
    job, layers, _, _, scratch, _ = desk
    inputs = view(scratch, layers[number - 1].values)[first:last, first_input:]
    if number == 1 and 0 < job.middle <= first_input:
        inputs = view(scratch, job.second_inputs)[first:last, first_input - job.middle :]
    deltas, zeros = view(scratch, layers[number].deltas)[first:last], view(scratch, job.zeros)
    if layers[number].flipped:
        multiply(deltas.T, inputs, zeros, view(scratch, job.unpadded), sums)
    else:
        multiply(inputs.T, deltas, zeros, zeros[:0], sums)
