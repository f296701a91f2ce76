"""A micro-batch's first phase: each thread takes its shards of rows forward and back."""

import math

from ..memory.division import PARTIAL_ROWS
from ..memory.records import Examples, Memory, Rows
from ..products.elementwise import sum_rows, total
from ..products.sparse import SparseRows, multiply_sparse
from ..products.tiles import ROW_GROUP
from ..rules.dropout import drop
from ..vectors import Record, Value, either, integer, loop, maximum, minimum, vectors, when, where
from .gather import gather_dense, gather_sparse
from .passes import Buffers, backward, forward, sum_gradient, take_loss
from .schedule import MicroBatch, Worker


def _multiply_section(
    buffers: Buffers,
    memory: Memory,
    X: Rows,
    micro: MicroBatch,
    section: Value,
    first: Value,
    rows: slice,
) -> None:
    """Read one section of the dense rows from ``first`` on, and add its product to z[1].

    Odd sections add to ``job.odd_sums`` instead.
    """
    job, scratch, layer = buffers.job, buffers.scratch, buffers.layers[1]
    first_input, dropout = section * job.section_inputs, buffers.layers[0].dropout
    inputs = scratch.view(memory.sections[section])[rows]
    gather_dense(X, micro.indices[first:], first_input, inputs)
    with when(dropout > 0):
        drop(dropout, integer(0), micro.dropout_key + first, first_input, inputs, inputs[:0])
    weights = buffers.weights(layer)[first_input : first_input + inputs.columns]
    out = scratch.view(either((section & 1) > 0, job.odd_sums, layer.values))[rows]
    start = either(section > 1, out, either(section > 0, buffers.zeros(), buffers.bias(layer)))
    finish = buffers.epilogue(where(job.section_inputs > 0, -math.inf, layer.floor))
    buffers.multiply(layer, inputs, weights, start, out, finish)


def multiply_sections(
    buffers: Buffers, memory: Memory, X: Rows, micro: MicroBatch, worker: Worker
) -> None:
    """For a wide first layer, threads divide the inputs in two before they divide the rows.

    The inputs and their weights, which are most of the data, then need not travel between cores.
    One half is the even sections, and the other the odd ones, because the top and the bottom of an
    image differ in how many zeros they have.
    """
    groups = (micro.rows + (ROW_GROUP - 1)) // ROW_GROUP
    start, end = worker.share(2 * groups)
    for section in loop(0, memory.sections.count):
        earlier = (section & 1) * groups
        first = maximum(start - earlier, 0) * ROW_GROUP
        last = minimum((end - earlier) * ROW_GROUP, micro.rows)
        with when(first < last):
            _multiply_section(buffers, memory, X, micro, section, first, slice(first, last))


def _first_layer(
    buffers: Buffers, memory: Memory, X: Rows, micro: MicroBatch, first: Value, rows: slice
) -> None:
    job, layer, (values, columns, bounds) = buffers.job, buffers.layers[1], memory.entries
    out = buffers.scratch.view(layer.values)[rows]
    with when(bounds.rows > 0):
        sparse = SparseRows(values, columns, bounds[first:, 0], bounds[first:, bounds.columns - 1])
        multiply_sparse(sparse, buffers.weights(layer), buffers.bias(layer), out, layer.floor)
    with when(memory.sections.count.equals(1)):
        _multiply_section(buffers, memory, X, micro, integer(0), first, rows)
    with when(memory.sections.count > 1):  # `multiply_sections` has run.
        odd_sums = buffers.scratch.view(job.odd_sums)[rows]
        for at in vectors(out):
            out[at] = maximum(out.vector(*at) + odd_sums.vector(*at), layer.floor)


def form_partial(
    buffers: Buffers, micro: MicroBatch, block: Record, partial: Value, shift: Value | int
) -> None:
    """Sum a small block's gradient over one partial's rows, which lie ``shift`` rows higher up."""
    rows = slice(
        *(micro.edge(each, micro.partials.rows) - shift for each in (partial, partial + 1))
    )
    out = micro.partials[partial].view(block.region)
    with when(block.is_bias):
        sum_rows(buffers.scratch.view(buffers.layers[block.layer].deltas)[rows], out)
    with when(~block.is_bias):
        sum_gradient(buffers, block, rows, out)


def propagate(
    buffers: Buffers, memory: Memory, examples: Examples, micro: MicroBatch, worker: Worker
) -> None:
    """Leave every layer's deltas, each shard's loss and, with a replica, the partial gradients."""
    job, shards, partials = buffers.job, micro.shards, micro.partials.rows
    in_a_partial = shards // partials
    unit = where(worker.has_replica, in_a_partial, 1)
    start, end = (edge * unit for edge in worker.share(shards // unit))
    with when(memory.entries.bounds.rows > 0):
        indices, first = micro.indices[: micro.edge(end, shards)], micro.edge(start, shards)
        dropout = buffers.layers[0].dropout
        gather_sparse(examples.rows, indices, first, dropout, micro.dropout_key, memory)
    # An isolated thread takes a few partials at a time, each time at the top of its scratch, which
    # so stays in cache. Large layers take all rows at once, to fetch their weights only once.
    at_once = integer(PARTIAL_ROWS) // job.partial_rows * in_a_partial
    at_once = where(worker.is_isolated, at_once, shards)
    for first_shard in loop(start, end, at_once):
        end_shard = minimum(first_shard + at_once, end)
        first, last = micro.edge(first_shard, shards), micro.edge(end_shard, shards)
        shift = where(worker.is_isolated, first, 0)
        rows = slice(first - shift, last - shift)
        _first_layer(buffers, memory, examples.rows, micro, first, rows)
        forward(buffers, rows, micro.dropout_key + first)
        losses = take_loss(buffers, examples, micro.indices[first:], rows)
        for shard in loop(first_shard, end_shard):
            top, bottom = (micro.edge(each, shards) - first for each in (shard, shard + 1))
            micro.losses[shard] += micro.loss_factor * total(losses[top:bottom])
        backward(buffers, rows)
        with when(worker.has_replica):
            for partial in loop(first_shard // in_a_partial, end_shard // in_a_partial):
                for block in memory.blocks:
                    with when(block.small):
                        form_partial(buffers, micro, block, partial, shift)
