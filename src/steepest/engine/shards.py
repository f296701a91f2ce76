"""A wave's first phase: a thread takes its shards of rows forward and back."""

import numpy as np

from .compiler import compiled, inlined
from .dropout import drop
from .gather import gather_dense, gather_sparse
from .host import ROW_GROUP
from .passes import backward, forward, sum_gradient, take_loss
from .products import add, multiply, sum_rows, transpose
from .records import Desk, Examples, Memory, Rows, Wave, view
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
def _multiply_inputs(
    desk: Desk, rows: Rows, wave: Wave, moved: int, first: int, last: int, half: int
) -> None:
    """Read some dense rows, and form the part of z[1] that one half of their columns gives."""
    job, layers, parameters, scratch, _ = desk
    weights = view(parameters, layers[1].weights)
    left, right = (job.middle, len(weights)) if half else (0, job.middle or len(weights))
    inputs = view(scratch, job.second_inputs if half else layers[0].values)[first:last]
    gather_dense(rows, wave.picks[moved + first :], left, right, inputs)
    if layers[0].dropout:
        drop(layers[0].dropout, 0, wave.key + moved + first, left, inputs, inputs[:0])
    start = view(scratch, job.zeros) if half else view(parameters, layers[1].bias)
    out = view(scratch, job.second_half if half else layers[1].values)[first:last]
    multiply(inputs, weights[left:right], start, out[:0], out)


@inlined
def multiply_halves(desk: Desk, rows: Rows, wave: Wave, thread: int, threads: int) -> None:
    """For a wide first layer, threads divide its inputs in two as well as its rows.

    Its inputs and weights, the bulk of the data, then need not travel between cores.
    """
    groups = (wave.rows + ROW_GROUP - 1) // ROW_GROUP
    mine, others = 2 * groups * thread // threads, 2 * groups * (thread + 1) // threads
    for half in range(2):
        first = max(0, mine - half * groups) * ROW_GROUP
        last = min(wave.rows, (others - half * groups) * ROW_GROUP)
        if first < last:
            _multiply_inputs(desk, rows, wave, np.int64(0), first, last, half)


@inlined
def propagate(
    desk: Desk, memory: Memory, examples: Examples, wave: Wave, thread: int, threads: int
) -> None:
    """Leave every layer's deltas, each shard's loss, and its part of the sharded gradients."""
    job, layers, parameters, scratch, own = desk
    values, columns, cuts = memory.entries
    rows, zero, shards = wave.rows, np.int64(0), len(wave.parts)
    mine, others = shards * thread // threads, shards * (thread + 1) // threads
    if len(cuts):
        first, last = _edge(mine, shards, rows), _edge(others, shards, rows)
        gather_sparse(examples.rows, wave, first, last, layers[0].dropout, memory)
    together = job.sweep_rows // job.shard_rows if job.replicated else shards
    for sweep in range(mine, others, together):
        end = min(sweep + together, others)
        # A replica moves each sweep to the top of its scratch, which so stays in cache.
        moved = _edge(sweep, shards, rows) if job.replicated else 0
        first, last = _edge(sweep, shards, rows) - moved, _edge(end, shards, rows) - moved
        sums = view(scratch, layers[1].values)[first:last]
        if len(cuts):
            weights, bias = view(parameters, layers[1].weights), view(parameters, layers[1].bias)
            multiply_sparse(values, columns, cuts[first:, 0], cuts[first:, -1], weights, bias, sums)
        elif job.middle:
            add(sums, view(scratch, job.second_half)[first:], sums)
        else:
            _multiply_inputs(desk, examples.rows, wave, moved, first, last, zero)
        forward(desk, first, last, wave.key + moved)
        for shard in range(sweep, end):
            top, bottom = _edge(shard, shards, rows), _edge(shard + 1, shards, rows)
            loss = take_loss(desk, examples, wave.picks[top:bottom], top - moved)
            wave.losses[shard] += wave.loss_share * loss
            deltas = view(scratch, layers[-1].deltas)[top - moved :]
            transpose(view(own, job.logits)[:, : bottom - top], deltas)
        backward(desk, first, last)
        for shard in range(sweep, end):
            top, bottom = _edge(shard, shards, rows) - moved, _edge(shard + 1, shards, rows) - moved
            for number in range(1, len(layers)):
                layer, part = layers[number], wave.parts[shard]
                sum_rows(view(scratch, layer.deltas)[top:bottom], view(part, layer.bias))
                if layer.sharded:
                    sum_gradient(desk, number, zero, top, bottom, view(part, layer.weights))
