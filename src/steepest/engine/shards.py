"""A wave's first phase: a thread takes its shards of rows forward and back."""

from typing import Any

import numpy as np
from numpy import ndarray

from .compiler import compiled, inlined
from .dropout import drop
from .gather import gather_dense, gather_sparse
from .layout import ROW_GROUP
from .passes import backward, forward, take_loss
from .products import add, multiply, sum_rows, transpose
from .records import Examples, Memory, Rows, view
from .sparse import multiply_sparse


@compiled
def count_shards(rows: int, shard_rows: int) -> int:
    """A power of two, if there are rows enough, so that threads get equal shares."""
    count = 1
    while count * shard_rows < rows:
        count *= 2
    return min(count, (rows + ROW_GROUP - 1) // ROW_GROUP)


@compiled
def _edge(shard: int, shards: int, rows: int) -> int:
    groups = (rows + ROW_GROUP - 1) // ROW_GROUP
    return min(rows, groups * shard // shards * ROW_GROUP)


@compiled
def sum_gradient(
    job: Any,
    layers: ndarray,
    scratch: ndarray,
    number: int,
    first_input: int,
    first: int,
    last: int,
    sums: ndarray,
) -> None:
    """sums = a[l − 1]ᵀ·δ[l], over some rows and for the inputs from ``first_input`` on."""
    inputs = view(scratch, layers[number - 1].values)[first:last, first_input:]
    deltas, zeros = view(scratch, layers[number].deltas)[first:last], view(scratch, job.zeros)
    multiply(inputs.T, deltas, zeros, zeros[:0], sums)


@compiled
def _multiply_inputs(
    job: Any,
    layers: ndarray,
    parameters: ndarray,
    scratch: ndarray,
    rows: Rows,
    picks: ndarray,
    first: int,
    last: int,
    left: int,
    right: int,
    key: int,
) -> None:
    """Read some dense rows and columns, and form their part of z[1]."""
    inputs = view(scratch, layers[0].values)[first:last, left:right]
    gather_dense(rows, picks[first:], left, right, inputs)
    if layers[0].dropout:
        drop(layers[0].dropout, 0, key + first, left, inputs, inputs[:0])
    start = view(scratch, job.zeros) if left else view(parameters, layers[1].bias)
    out = view(scratch, job.second_half if left else layers[1].values)[first:last]
    multiply(inputs, view(parameters, layers[1].weights)[left:right], start, out[:0], out)


@inlined
def multiply_halves(
    job: Any,
    layers: ndarray,
    memory: Memory,
    inputs: Rows,
    picks: ndarray,
    rows: int,
    key: int,
    thread: int,
    threads: int,
) -> None:
    """For a wide first layer, threads divide its inputs in two as well as its rows.

    Its inputs and weights, the bulk of the data, then need not travel between cores.
    """
    groups = (rows + ROW_GROUP - 1) // ROW_GROUP
    mine, others = 2 * groups * thread // threads, 2 * groups * (thread + 1) // threads
    for half in range(2):
        first = max(0, mine - half * groups) * ROW_GROUP
        last = min(rows, (others - half * groups) * ROW_GROUP)
        left, right = (job.middle, layers[1].weights.rows) if half else (0, job.middle)
        if first < last:
            _multiply_inputs(
                job,
                layers,
                memory.parameters,
                memory.scratch[0],
                inputs,
                picks,
                first,
                last,
                left,
                right,
                key,
            )


@inlined
def propagate(
    job: Any,
    layers: ndarray,
    memory: Memory,
    examples: Examples,
    picks: ndarray,
    rows: int,
    key: int,
    share: float,
    losses: ndarray,
    thread: int,
    threads: int,
) -> None:
    """Leave every layer's deltas, each shard's loss, and its part of the sharded gradients."""
    parameters, own = memory.parameters, memory.own[thread]
    scratch = memory.scratch[thread if job.all_sharded else 0]
    values, columns, cuts = memory.entries
    zero = np.int64(0)
    shards = count_shards(rows, job.shard_rows)
    mine, others = shards * thread // threads, shards * (thread + 1) // threads
    if len(cuts):
        gather_sparse(
            examples.rows,
            picks,
            _edge(mine, shards, rows),
            _edge(others, shards, rows),
            layers[0].dropout,
            key,
            memory.block_of_input,
            memory.entries,
        )
    # Small layers take a shard at a time, each moved to the top of the thread's own scratch.
    # Large ones take all at once, so that their weights are fetched once.
    together = 1 if job.all_sharded else shards
    for sweep in range(mine, others, together):
        end = min(sweep + together, others)
        moved = _edge(sweep, shards, rows) if job.all_sharded else 0
        first, last = _edge(sweep, shards, rows) - moved, _edge(end, shards, rows) - moved
        sums = view(scratch, layers[1].values)[first:last]
        if len(cuts):
            weights, bias = view(parameters, layers[1].weights), view(parameters, layers[1].bias)
            multiply_sparse(values, columns, cuts[first:, 0], cuts[first:, -1], weights, bias, sums)
        elif job.middle:
            add(sums, view(scratch, job.second_half)[first:], sums)
        else:
            _multiply_inputs(
                job,
                layers,
                parameters,
                scratch,
                examples.rows,
                picks[moved:],
                first,
                last,
                zero,
                layers[1].weights.rows,
                key + moved,
            )
        forward(layers, parameters, scratch, first, last, key + moved)
        for shard in range(sweep, end):
            top, bottom = _edge(shard, shards, rows), _edge(shard + 1, shards, rows)
            outputs = view(scratch, layers[-1].values)[top - moved : bottom - moved]
            losses[shard] += share * take_loss(job, examples, picks[top:bottom], outputs, own)
            transpose(view(own, job.logits)[:, : bottom - top], outputs)
        backward(job, layers, parameters, scratch, first, last)
        for shard in range(sweep, end):
            top, bottom = _edge(shard, shards, rows) - moved, _edge(shard + 1, shards, rows) - moved
            for number in range(1, len(layers)):
                layer, part = layers[number], memory.shards[shard]
                sum_rows(view(scratch, layer.deltas)[top:bottom], view(part, layer.bias))
                if layer.sharded:
                    sums = view(part, layer.weights)
                    sum_gradient(job, layers, scratch, number, zero, top, bottom, sums)
