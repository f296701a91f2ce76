"""The forward pass, the loss and backpropagation, for some rows of a wave."""

from typing import Any

from numpy import ndarray

from .activations import activate
from .compiler import compiled, inlined
from .dropout import drop
from .gather import gather_targets
from .losses import apply_loss
from .products import multiply, transpose
from .records import Examples, view


@compiled
def forward(
    layers: ndarray, parameters: ndarray, scratch: ndarray, first: int, last: int, key: int
) -> None:
    """z[l] = a[l − 1]·W[l] + b[l] and a[l] = f(z[l]), keeping the slopes f′ if there is room.

    The caller has formed z[1], in whichever way suits the input.
    """
    for number in range(1, len(layers)):
        layer = layers[number]
        values = view(scratch, layer.values)[first:last]
        slopes = view(scratch, layer.slopes)[first:last]
        if number > 1:
            inputs = view(scratch, layers[number - 1].values)[first:last]
            weights, bias = view(parameters, layer.weights), view(parameters, layer.bias)
            multiply(inputs, weights, bias, values[:0], values)
        if layer.activation or len(slopes):
            activate(layer.activation, values, slopes)
        if layer.dropout:
            drop(layer.dropout, number, key + first, 0, values, slopes)


@compiled
def take_loss(
    job: Any, examples: Examples, picks: ndarray, outputs: ndarray, own: ndarray
) -> float:
    """Sum these rows' losses. Their slopes are left, transposed, in ``job.logits``."""
    logits = view(own, job.logits)[:, : len(picks)]
    targets = view(own, job.targets)[: examples.targets.shape[1]]
    weights = view(own, job.row_weights)[0]
    gather_targets(examples, picks, targets, weights)
    transpose(outputs, logits)
    return apply_loss(job, logits, targets, weights)


@inlined
def backward(
    job: Any, layers: ndarray, parameters: ndarray, scratch: ndarray, first: int, last: int
) -> None:
    """δ[l − 1] = (δ[l]·W[l]ᵀ) ⊙ f′[l − 1]"""
    for number in range(len(layers) - 1, 0, -1):
        layer = layers[number]
        if layer.transposed.rows:
            deltas = view(scratch, layer.deltas)[first:last]
            below = view(scratch, layers[number - 1].deltas)[first:last]
            transposed, zeros = view(parameters, layer.transposed), view(scratch, job.zeros)
            slopes = view(scratch, layers[number - 1].slopes)[first:last]
            multiply(deltas, transposed, zeros, slopes, below)
