"""The forward pass alone, compiled."""

from typing import Any, NamedTuple

from numpy import ndarray

from ..memory.records import Examples
from ..products.dense import multiply
from ..products.elementwise import total
from ..products.sparse import SparseRows, multiply_sparse
from ..products.transposed import transpose
from ..rules.losses import apply_link
from ..vectors import (
    Array,
    Value,
    Variable,
    entry_point,
    integer,
    kernel,
    loop,
    minimum,
    real,
    vectors,
    when,
    where,
)
from ..vectors.subnormals import subnormals_flushed
from .gather import gather_dense
from .passes import Buffers, forward, logit_chunks, take_loss

FLAWED_INPUT = float("-inf")  # Stands for a loss when an input is not finite.


class Model(NamedTuple):
    jobs: Any  # One JOB.
    layers: Any
    parameters: Any  # Flat, with room to read a vector beyond their end.


def _first_layer(buffers: Buffers, examples: Examples, indices: Array, flaws: Variable) -> None:
    """Take the first product. ``flaws`` stays zero unless a dense input is not finite."""
    X, layer, scratch = examples.rows, buffers.layers[1], buffers.scratch
    count = minimum(indices.rows, buffers.job.micro_rows)
    weights, bias, out = buffers.weights(layer), buffers.bias(layer), scratch.view(layer.values)
    with when(X.starts.rows > 0):
        for i in loop(0, count):
            row = SparseRows(
                X.values, X.columns, X.starts[indices[i] :], X.starts[indices[i] + 1 :]
            )
            multiply_sparse(row, weights, bias, out[i : i + 1], layer.floor)
    with when(X.starts.rows.equals(0)):
        inputs = scratch.view(buffers.layers[0].values)[:count]
        gather_dense(X, indices, integer(0), inputs)
        for at in vectors(inputs):
            flaws.value |= ~(inputs.vector(*at) * 0).equals(0)
        multiply(inputs, weights, bias, out[:count], buffers.epilogue(layer.floor))


def _copy_exactly(matrix: Array, out: Array) -> None:
    """``out`` is the caller's, so it has no padding."""
    whole = out.columns // out.lanes * out.lanes
    for row in loop(0, out.rows):
        for column in loop(0, whole, out.lanes):
            out[row, column] = matrix.vector(row, column)
        for column in loop(whole, out.columns):
            out[row, column] = matrix[row, column]


@kernel
def _predict(
    model: Model, dense: Array, examples: Examples, indices: Array, scratch: Array, out: Array
) -> Value:
    examples = examples._replace(rows=examples.rows._replace(dense=dense))
    job, layers, parameters = model.jobs[0], model.layers, model.parameters
    buffers = Buffers(job, layers, parameters, parameters, scratch, scratch, None, trains=False)
    outputs = scratch.view(layers[-1].values)
    loss, flaws = Variable(real(0)), Variable(scratch.zeros() > 0)
    with subnormals_flushed():
        for top in loop(0, out.rows, job.micro_rows):
            rows = slice(0, minimum(out.rows - top, job.micro_rows))
            _first_layer(buffers, examples, indices[top : out.rows], flaws)
            forward(buffers, rows, integer(0))
            with when(examples.targets.rows > 0):
                loss.value += total(take_loss(buffers, examples, indices[top:], rows))
            with when(job.link > 0):
                for chunk, logits in logit_chunks(buffers, rows):
                    apply_link(job.link, logits)
                    transpose(logits, outputs[chunk])
            _copy_exactly(outputs, out[top : top + rows.stop])
    overflowed = loss.value.equals(FLAWED_INPUT)
    return where(flaws.value.sum() > 0, FLAWED_INPUT, where(overflowed, -loss.value, loss.value))


@entry_point
def predict(
    model: Model,
    dense: ndarray,
    examples: Examples,
    indices: ndarray,
    scratch: ndarray,
    out: ndarray,
) -> float:
    """Write the predictions for some examples. Returns their summed loss, if they have targets.

    dense    takes the place of ``examples.rows.dense``, which spares a small call new tuples
    indices  at least one for each row of ``out``
    out      (rows, outputs)
    """
    return _predict(model, dense, examples, indices, scratch, out)
