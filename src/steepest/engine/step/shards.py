"""A wave's first phase: a thread takes its shards of rows forward and back."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..memory.records import Desk, Examples, Memory, Rows, Seat, Wave, view
from ..products.dense import add, multiply, sum_rows, transpose
from ..products.sparse import multiply_sparse
from ..rules.dropout import drop
from ..vectors.compiler import compiled, inlined
from ..vectors.host import ROW_GROUP
from .gather import gather_dense, gather_sparse
from .passes import backward, forward, sum_gradient, take_loss, weights_of


@compiled
def count_shards(rows: int, shard_rows: int) -> int:
    """A power of two, so that threads get equal shares and parts hold whole shards."""
    count = 1
    while count * shard_rows < rows:
        count *= 2
    return count


@compiled
def _edge(shard: int, shards: int, rows: int) -> int:
    groups = (rows + ROW_GROUP - 1) // ROW_GROUP
    return min(rows, groups * shard // shards * ROW_GROUP)


@compiled
def _share(count: int, seat: Seat) -> tuple[int, int]:
    return count * seat.thread // seat.threads, count * (seat.thread + 1) // seat.threads


@compiled
def _multiply_inputs(
    desk: Desk, rows: Rows, wave: Wave, moved: int, first: int, last: int, half: int
) -> None:
    """Read some dense rows, and form the part of z[1] that one half of their columns gives."""
    job, layers, _, replica, scratch, _ = desk
    weights = weights_of(desk, layers[1])
    left, right = (job.middle, len(weights)) if half else (0, job.middle or len(weights))
    inputs = view(scratch, job.second_inputs if half else layers[0].values)[first:last]
    gather_dense(rows, wave.picks[moved + first :], left, right, inputs)
    if layers[0].dropout:
        drop(layers[0].dropout, 0, wave.key + moved + first, left, inputs, inputs[:0])
    start = view(scratch, job.zeros) if half else view(replica, layers[1].bias)
    out = view(scratch, job.second_half if half else layers[1].values)[first:last]
    multiply(inputs, weights[left:right], start, out[:0], out)


@inlined
def multiply_halves(desk: Desk, rows: Rows, wave: Wave, seat: Seat) -> None:
    """For a wide first layer, threads divide its inputs in two as well as its rows.

    Its inputs and weights, the bulk of the data, then need not travel between cores.
    """
    groups = (wave.rows + ROW_GROUP - 1) // ROW_GROUP
    mine, others = _share(2 * groups, seat)
    for half in range(2):
        first = max(0, mine - half * groups) * ROW_GROUP
        last = min(wave.rows, (others - half * groups) * ROW_GROUP)
        if first < last:
            _multiply_inputs(desk, rows, wave, np.int64(0), first, last, half)


@compiled
def form_part(desk: Desk, wave: Wave, block: Any, part: int, moved: int) -> None:
    """Sum a small block's gradient over one part's rows."""
    first = _edge(part, len(wave.parts), wave.rows) - moved
    last = _edge(part + 1, len(wave.parts), wave.rows) - moved
    sums = view(wave.parts[part], block.region)
    if block.is_bias:
        sum_rows(view(desk.scratch, desk.layers[block.layer].deltas)[first:last], sums)
    else:
        sum_gradient(desk, block.layer, block.first_row, first, last, sums)


@inlined
def propagate(
    desk: Desk, blocks: ndarray, memory: Memory, examples: Examples, wave: Wave, seat: Seat
) -> None:
    """Leave every layer's deltas, each shard's loss and, if replicating, the gradient's parts."""
    job, layers, _, replica, scratch, own = desk
    values, columns, cuts = memory.entries
    rows, zero = wave.rows, np.int64(0)
    shards = count_shards(rows, job.shard_rows)
    in_a_part = shards // len(wave.parts)
    mine, others = _share(len(wave.parts) if seat.replicating else shards, seat)
    if seat.replicating:
        mine, others = mine * in_a_part, others * in_a_part
    if len(cuts):
        first, last = _edge(mine, shards, rows), _edge(others, shards, rows)
        gather_sparse(examples.rows, wave, first, last, layers[0].dropout, memory)
    # Private rows go in sweeps of whole parts, each moved to the top of the scratch, which so stays
    # in cache. Large layers take all at once, to fetch their weights once.
    together = job.sweep_rows // job.part_rows * in_a_part if seat.private else shards
    for sweep in range(mine, others, together):
        end = min(sweep + together, others)
        moved = _edge(sweep, shards, rows) if seat.private else 0
        first, last = _edge(sweep, shards, rows) - moved, _edge(end, shards, rows) - moved
        sums = view(scratch, layers[1].values)[first:last]
        if len(cuts):
            weights, bias = weights_of(desk, layers[1]), view(replica, layers[1].bias)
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
        if seat.replicating:
            for part in range(sweep // in_a_part, end // in_a_part):
                for block in blocks:
                    if block.small:
                        form_part(desk, wave, block, part, moved)
