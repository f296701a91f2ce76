"""The forward pass, the loss and backpropagation. ``rows`` is a slice of the scratch's rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..memory.layout import LOSS_ROWS
from ..memory.records import Examples
from ..products.dense import multiply
from ..products.mixed import Panels, multiply_mixed
from ..products.tiles import Epilogue
from ..products.transposed import multiply_transposed, transpose
from ..rules.activations import activate
from ..rules.dropout import drop
from ..rules.losses import apply_loss
from ..rules.many_classes import apply_softmax_loss, has_many_classes
from ..vectors import (
    Array,
    Record,
    Records,
    Value,
    cases,
    either,
    integer,
    loop,
    minimum,
    real,
    when,
    where,
)
from .gather import gather_targets


class Buffers(NamedTuple):
    """What one thread's passes work on. The arrays are flat; regions describe their matrices."""

    job: Record
    layers: Records
    parameters: Array
    small_parameters: Array  # The same array, or this thread's replica of its start.
    scratch: Array
    private: Array
    # These two are known while compiling, so that a program holds only what it needs.
    panels: Panels | None  # None without mixed precision.
    trains: bool

    def weights(self, layer: Record) -> Array:
        return either(layer.small, self.small_parameters, self.parameters).view(layer.weights)

    def bias(self, layer: Record) -> Array:
        return self.small_parameters.view(layer.bias)

    def zeros(self) -> Array:
        return self.scratch.view(self.job.zeros)

    def epilogue(self, floor: Value | float = -math.inf) -> Epilogue:
        """One that multiplies by no slopes."""
        if not self.trains:
            return Epilogue(real(floor))
        return Epilogue(real(floor), self.zeros()[:0], real(0))

    def multiply(
        self, layer: Record, left: Array, right: Array, start: Array, out: Array, finish: Epilogue
    ) -> None:
        """out = finish(start + left·right), in the layer's precision."""
        for mixed in cases(layer.mixed, (False, True)) if self.panels else (False,):
            if self.panels and mixed:
                multiply_mixed(left, right, start, out, finish, self.panels)
            elif right.has_contiguous_rows:
                multiply(left, right, start, out, finish)
            else:
                # Each thread transposes for itself, which beats passing the result between cores.
                copied = self.private.view(layer.weights_transposed)
                transpose(right.T, copied)
                multiply(left, copied, start, out, finish)


def forward(buffers: Buffers, rows: slice, dropout_key: Value) -> None:
    """z[l] = a[l − 1]·W[l] + b[l] and a[l] = f(z[l]).

    The caller has taken the first product, in a way that suits the input. A transposed last layer
    is left to `logit_chunks`.
    """
    layers, scratch = buffers.layers, buffers.scratch
    for number in loop(1, layers.count - layers[-1].transposed):
        layer = layers[number]
        values = scratch.view(layer.values)[rows]
        with when(number > 1):
            inputs, finish = scratch.view(layers[number - 1].values), buffers.epilogue(layer.floor)
            weights, bias = buffers.weights(layer), buffers.bias(layer)
            buffers.multiply(layer, inputs[rows], weights, bias, values, finish)
        if buffers.trains:
            slopes = _rows_if_present(scratch.view(layer.slopes), rows)
            with when(slopes.rows > 0):
                activate(layer.activation, values, slopes)
            with when(layer.dropout > 0):
                drop(layer.dropout, number, dropout_key, integer(0), values, slopes)
        else:
            with when(layer.activation > 0):
                activate(layer.activation, values, None)


def _rows_if_present(matrix: Array, rows: slice) -> Array:
    return either(matrix.rows > 0, matrix[rows], matrix)


def _chunks(rows: slice) -> Iterator[slice]:
    for top in loop(rows.start, rows.stop, LOSS_ROWS):
        yield slice(top, minimum(top + LOSS_ROWS, rows.stop))


def logit_chunks(buffers: Buffers, rows: slice) -> Iterator[tuple[slice, Array]]:
    """A loop over a few rows at a time, and their logits, of shape (outputs, those rows)."""
    layers, scratch, last = buffers.layers, buffers.scratch, buffers.layers[-1]
    for chunk in _chunks(rows):
        logits = buffers.private.view(buffers.job.logits)[:, : chunk.stop - chunk.start]
        for is_transposed in cases(last.transposed, (False, True)) if buffers.trains else (False,):
            if is_transposed:
                inputs = scratch.view(layers[-2].values)[chunk]
                multiply_transposed(buffers.weights(last), inputs, buffers.bias(last), logits)
            else:
                transpose(scratch.view(last.values)[chunk], logits)
        yield chunk, logits


def take_loss(buffers: Buffers, examples: Examples, indices: Array, rows: slice) -> Array:
    """Return each row's weighted loss. In training, also leave the last layer's deltas."""
    job, private = buffers.job, buffers.private
    losses = private.view(job.row_losses)[0][: rows.stop - rows.start]
    targets = private.view(job.targets)[: examples.targets.columns]
    outputs = buffers.scratch.view(buffers.layers[-1].values)  # The deltas take their place.

    def gather(chunk: slice) -> Array:
        """Fill ``targets`` for some rows, and return the rows' weights."""
        samples = slice(chunk.start - rows.start, chunk.stop - rows.start)
        gather_targets(examples, indices[samples], targets, losses[samples])
        return losses[samples]

    is_many = has_many_classes(job, outputs, examples.targets)
    for many_classes in cases(is_many, (False, True)) if buffers.trains else (False,):
        if many_classes:
            for chunk in _chunks(rows):
                apply_softmax_loss(job, outputs[chunk], targets[0], gather(chunk))
        else:
            for chunk, logits in logit_chunks(buffers, rows):
                apply_loss(job, logits, targets, gather(chunk))
                if buffers.trains:
                    transpose(logits, outputs[chunk])
    return losses


def backward(buffers: Buffers, rows: slice) -> None:
    """δ[l − 1] = (δ[l]·W[l]ᵀ) ⊙ f′(z[l − 1])"""
    layers, scratch = buffers.layers, buffers.scratch
    for countdown in loop(1, layers.count):
        layer, below = layers[layers.count - countdown], layers[layers.count - countdown - 1]
        with when(below.deltas.rows > 0):
            deltas, out = scratch.view(layer.deltas)[rows], scratch.view(below.deltas)[rows]
            is_relu = below.floor.equals(0)
            slopes = scratch.view(either(is_relu, below.values, below.slopes))
            fixed_slope = where(is_relu, 1 / (1 - below.dropout), 0)
            finish = Epilogue(real(-math.inf), _rows_if_present(slopes, rows), fixed_slope)
            weights = buffers.weights(layer)
            with when(layer.transposed):
                multiply(deltas, weights, buffers.zeros(), out, finish)
            with when(~layer.transposed):
                buffers.multiply(layer, deltas, weights.T, buffers.zeros(), out, finish)


def sum_gradient(buffers: Buffers, block: Record, rows: slice, out: Array) -> None:
    """∂W[l] = a[l − 1]ᵀ·δ[l], for one block of W[l]."""
    job, scratch, layer = buffers.job, buffers.scratch, buffers.layers[block.layer]
    inputs, deltas = scratch.view(block.inputs)[rows], scratch.view(layer.deltas)[rows]
    with when(layer.transposed):
        # The inputs' padding need not be zero, but the weights' padding must stay so.
        unpad = Epilogue(real(-math.inf), scratch.view(job.real_inputs), real(0))
        multiply(deltas.T, inputs, buffers.zeros(), out, unpad)
    with when(~layer.transposed):
        buffers.multiply(layer, inputs.T, deltas, buffers.zeros(), out, buffers.epilogue())
