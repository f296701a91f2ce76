"""Training steps, many to a call, on any number of threads.

A wave has two phases. First each thread takes some shards of rows forward and back. Then each
takes some blocks of weights, forms their gradient, and updates them while they are in cache.
Shards and blocks depend on shapes alone, so every sum has one order, whatever the thread count.

A wide, dense first layer gets a phase of its own beforehand, in which threads divide its inputs
as well as its rows. Its inputs and weights, the bulk of the data, then stay with one core.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from .compiler import compiled, entry_point, inlined
from .dropout import drop
from .gather import gather_dense, gather_sparse
from .kernels import code_of
from .layout import ROW_GROUP
from .passes import backward, forward, take_loss
from .processor import flush_subnormals, meet, restore_mode
from .products import add, copy, multiply, sum_rows, transpose
from .records import Examples, Memory, Plan, Rows, view
from .sparse import add_sparse_gradient, multiply_sparse
from .updates import RULES, from_increments, to_increments, update

_ADAM = code_of("adam", RULES)


def count_shards(rows: int, shard_rows: int) -> int:
    """A power of two, if there are rows enough, so that threads get equal shares."""
    count = 1
    while count * shard_rows < rows:
        count *= 2
    return min(count, (rows + ROW_GROUP - 1) // ROW_GROUP)


_count_shards = compiled(count_shards)


@compiled
def _shard_edge(shard: int, shards: int, rows: int) -> int:
    groups = (rows + ROW_GROUP - 1) // ROW_GROUP
    return min(rows, groups * shard // shards * ROW_GROUP)


@inlined
def _sum_gradient(
    job: Any, layers: ndarray, block: Any, memory: Memory, first: int, last: int, sums: ndarray
) -> None:
    """sums = a[l − 1]ᵀ·δ[l] over these rows; for a bias, the sum of the deltas."""
    deltas = view(memory.scratch, layers[block.layer].deltas)[first:last]
    zeros = view(memory.scratch, job.zeros)
    if block.is_bias:
        sum_rows(deltas, sums)
    elif block.cut >= 0:
        values, columns, cuts = memory.entries
        starts, stops = cuts[first:last, block.cut], cuts[first:last, block.cut + 1]
        copy(zeros, sums)
        add_sparse_gradient(values, columns, starts, stops, deltas, block.first_row, sums)
    else:
        inputs = view(memory.scratch, layers[block.layer - 1].values)
        multiply(inputs[first:last, block.first_row :].T, deltas, zeros, zeros[:0], sums)


@compiled
def _multiply_inputs(
    job: Any, layers: ndarray, memory: Memory, rows: Rows, picks: ndarray,
    first: int, last: int, left: int, right: int, key: int,
) -> None:  # fmt: skip
    """Read some dense rows and columns, and form their part of z[1]."""
    scratch, parameters = memory.scratch, memory.parameters
    inputs = view(scratch, layers[0].values)[first:last, left:right]
    gather_dense(rows, picks[first:], left, right, inputs)
    if layers[0].dropout:
        drop(layers[0].dropout, key, first, left, inputs, inputs[:0])
    start = view(scratch, job.zeros) if left else view(parameters, layers[1].bias)
    out = view(scratch, job.second_half if left else layers[1].values)[first:last]
    multiply(inputs, view(parameters, layers[1].weights)[left:right], start, out[:0], out)


@compiled
def _propagate(
    job: Any, layers: ndarray, blocks: ndarray, memory: Memory, examples: Examples,
    picks: ndarray, key: int, share: float, losses: ndarray, thread: int, threads: int,
) -> None:  # fmt: skip
    """The first phase."""
    scratch, own, rows = memory.scratch, memory.own[thread], len(picks)
    shards = _count_shards(rows, job.shard_rows)
    mine, others = shards * thread // threads, shards * (thread + 1) // threads
    together = max(1, job.sweep_rows * shards // rows)
    values, columns, cuts = memory.entries
    if len(cuts):
        first, last = _shard_edge(mine, shards, rows), _shard_edge(others, shards, rows)
        gather_sparse(
            examples.rows, picks, first, last,
            layers[0].dropout, key, memory.block_of_input, memory.entries,
        )  # fmt: skip
    for sweep in range(mine, others, together):
        end = min(sweep + together, others)
        first, last = _shard_edge(sweep, shards, rows), _shard_edge(end, shards, rows)
        sums = view(scratch, layers[1].values)[first:last]
        if len(cuts):
            weights = view(memory.parameters, layers[1].weights)
            bias = view(memory.parameters, layers[1].bias)
            multiply_sparse(values, columns, cuts[first:, 0], cuts[first:, -1], weights, bias, sums)
        elif job.middle:
            add(sums, view(scratch, job.second_half)[first:], sums)
        else:
            left, right = np.int64(0), layers[1].weights.rows
            _multiply_inputs(job, layers, memory, examples.rows, picks, first, last, left, right, key)
        forward(layers, memory.parameters, scratch, first, last, key)
        for shard in range(sweep, end):
            top, bottom = _shard_edge(shard, shards, rows), _shard_edge(shard + 1, shards, rows)
            outputs = view(scratch, layers[-1].values)[top:bottom]
            losses[shard] += share * take_loss(job, examples, picks[top:bottom], outputs, own)
            transpose(view(own, job.logits)[:, : bottom - top], outputs)
        backward(job, layers, scratch, first, last)
        for shard in range(sweep, end):
            top, bottom = _shard_edge(shard, shards, rows), _shard_edge(shard + 1, shards, rows)
            for block in blocks:
                if block.sharded:
                    part = view(memory.shards[shard], block.region)
                    _sum_gradient(job, layers, block, memory, top, bottom, part)


@inlined
def _update_block(
    job: Any, layer: Any, block: Any, memory: Memory,
    sums: ndarray, rate: float, correction: float, share: float,
) -> float:  # fmt: skip
    """Returns the block's part of the penalty."""
    region, last_row = block.region, block.first_row + block.region.rows
    weights = view(memory.parameters, region)
    rate *= block.rate_factor
    l2, shrink = (0.0, 1.0) if block.is_bias else (job.l2, 1 - rate * job.weight_decay)
    joined = memory.joined[block.first_row : last_row]
    has_runs = len(joined) > 0 and block.layer == 1 and not block.is_bias
    if has_runs:
        to_increments(joined, weights, sums)
    first, second = view(memory.first, region), view(memory.second, region)
    squares = update(job, rate * correction, shrink, share, l2, sums, weights, first, second)
    if has_runs:
        from_increments(joined, weights)
    if layer.transposed.rows and not block.is_bias:
        transpose(weights, view(memory.scratch, layer.transposed)[:, block.first_row :])
    return l2 / 2 * squares


@entry_point
def train(
    jobs: ndarray, layers: ndarray, blocks: ndarray, memory: Memory, examples: Examples, plan: Plan,
    position: int, stop: int, owners: ndarray, barrier: ndarray, thread: int, threads: int,
) -> int:  # fmt: skip
    """Run whole waves of the plan from ``position`` until ``stop``. Returns the new position."""
    job, mode, arrivals = jobs[0], flush_subnormals(), threads
    epoch_steps = (job.epoch_rows + job.batch_rows - 1) // job.batch_rows
    going = meet(barrier, arrivals)
    while going and position < stop:
        epoch, visited = position // job.epoch_rows, position % job.epoch_rows
        batch, done = visited // job.batch_rows, visited % job.batch_rows
        batch_rows = min(job.batch_rows, job.epoch_rows - batch * job.batch_rows)
        rows = min(job.wave_rows, batch_rows - done)
        step = epoch * epoch_steps + batch
        count = job.first_step + step + 1
        share = 1 / plan.batch_weights[step] if plan.batch_weights[step] else 0.0
        key = job.seed + (count * job.batch_rows + done) * len(layers)
        picks = plan.order[position : position + rows]

        if job.middle:
            # In units of row groups, the first half's tasks and then the second's.
            groups = (rows + ROW_GROUP - 1) // ROW_GROUP
            mine, others = 2 * groups * thread // threads, 2 * groups * (thread + 1) // threads
            for half in range(2):
                first = max(0, mine - half * groups) * ROW_GROUP
                last = min(rows, (others - half * groups) * ROW_GROUP)
                left, right = (job.middle, layers[1].weights.rows) if half else (0, job.middle)
                if first < last:
                    _multiply_inputs(
                        job, layers, memory, examples.rows, picks, first, last, left, right, key
                    )
            arrivals += threads
            meet(barrier, arrivals)

        _propagate(
            job, layers, blocks, memory, examples, picks,
            key, share * batch_rows, plan.losses[epoch], thread, threads,
        )  # fmt: skip
        meet(barrier, arrivals + threads)

        correction = 1.0
        if job.rule == _ADAM:
            correction = (1 - job.beta_2 ** float(count)) ** 0.5 / (1 - job.beta_1 ** float(count))
        for number in range(len(blocks)):
            if owners[number] != thread:
                continue
            block = blocks[number]
            sums = view(memory.own[thread], block.sums)
            if block.sharded:
                copy(view(memory.shards[0], block.region), sums)
                for shard in range(1, _count_shards(rows, job.shard_rows)):
                    add(sums, view(memory.shards[shard], block.region), sums)
            else:
                _sum_gradient(job, layers, block, memory, np.int64(0), rows, sums)
            if done:
                add(sums, view(memory.carried, block.region), sums)
            if done + rows < batch_rows:
                copy(sums, view(memory.carried, block.region))
            else:
                plan.penalties[epoch, number] += (share * batch_rows) * _update_block(
                    job, layers[block.layer], block, memory,
                    sums, plan.rates[step], correction, share,
                )  # fmt: skip
        arrivals += 2 * threads
        going = meet(barrier, arrivals)
        position += rows
    restore_mode(mode)
    return position
