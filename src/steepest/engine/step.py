"""Training steps, many to a call, on any number of threads.

A wave of rows has two phases. First each thread takes some shards of rows forward and back. Then
each takes some blocks of weights, forms their gradient, and updates them while they are in cache.
Shards and blocks depend on shapes alone, so every sum has one order, whatever the thread count.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from .compiler import entry_point, inlined
from .kernels import code_of
from .processor import flush_subnormals, meet, restore_mode
from .products import add, copy, transpose
from .records import Examples, Memory, Plan, view
from .runs import update_runs
from .shards import count_shards, multiply_halves, propagate, sum_gradient
from .sparse import add_sparse_gradient
from .updates import RULES, update

_ADAM = code_of("adam", RULES)


@inlined
def _block_gradient(
    job: Any, layers: ndarray, block: Any, memory: Memory, rows: int, sums: ndarray
) -> None:
    """Sum a block's gradient over the wave. A lone shard's part is in ``sums`` already."""
    if block.sharded:
        total = view(memory.shards[0], block.region)
        for shard in range(1, count_shards(rows, job.shard_rows)):
            add(total, view(memory.shards[shard], block.region), sums)
            total = sums
    elif block.cut >= 0:
        values, columns, cuts = memory.entries
        starts, stops = cuts[:, block.cut], cuts[:, block.cut + 1]
        deltas = view(memory.scratch[0], layers[1].deltas)[:rows]
        copy(view(memory.scratch[0], job.zeros), sums)
        add_sparse_gradient(values, columns, starts, stops, deltas, block.first_row, sums)
    else:
        zero = np.int64(0)
        sum_gradient(job, layers, memory.scratch[0], block.layer, block.first_row, zero, rows, sums)


@inlined
def _update_block(
    job: Any,
    layer: Any,
    block: Any,
    memory: Memory,
    sums: ndarray,
    rate: float,
    correction: float,
    share: float,
) -> float:
    """Returns the block's part of the penalty."""
    region, squares = block.region, 0.0
    weights = view(memory.parameters, region)
    first, second = view(memory.first, region), view(memory.second, region)
    l2, shrink = (0.0, 1.0) if block.is_bias else (job.l2, 1 - rate * job.weight_decay)
    rate *= correction
    if len(memory.joined) and block.cut >= 0:
        update_runs(
            job,
            rate,
            block.rate_factor,
            shrink,
            share,
            memory.joined[block.first_row :],
            memory.gates[block.cut],
            sums,
            weights,
            first,
            second,
        )
    else:
        rate *= block.rate_factor
        squares = update(job, rate, shrink, share, l2, sums, weights, first, second)
    if layer.transposed.rows and not block.is_bias:
        transpose(weights, view(memory.parameters, layer.transposed)[:, block.first_row :])
    return l2 / 2 * squares


@entry_point
def train(
    jobs: ndarray,
    layers: ndarray,
    blocks: ndarray,
    memory: Memory,
    examples: Examples,
    plan: Plan,
    position: int,
    stop: int,
    owners: ndarray,
    barrier: ndarray,
    thread: int,
    threads: int,
) -> int:
    """Run whole waves of the plan from ``position`` until ``stop``. Returns the new position."""
    job, mode, arrivals = jobs[0], flush_subnormals(), threads
    epoch_steps = (job.epoch_rows + job.batch_rows - 1) // job.batch_rows
    going = meet(barrier, arrivals)
    while going and position < stop:
        epoch, visited = position // job.epoch_rows, position % job.epoch_rows
        batch, done = visited // job.batch_rows, visited % job.batch_rows
        batch_rows = min(job.batch_rows, job.epoch_rows - batch * job.batch_rows)
        rows = min(job.wave_rows, batch_rows - done)
        picks = plan.order[position:]  # Those beyond the wave are only fetched ahead.
        step = epoch * epoch_steps + batch
        count = job.first_step + step + 1
        weight = plan.batch_weights[step] if len(plan.batch_weights) else batch_rows
        share = 1 / weight if weight else 0.0
        key = job.seed + count * job.batch_rows + done  # Numbers the rows, for dropout.

        if job.middle:
            multiply_halves(job, layers, memory, examples.rows, picks, rows, key, thread, threads)
            arrivals += threads
            meet(barrier, arrivals)
        losses = plan.losses[epoch, :, 0]
        propagate(
            job,
            layers,
            memory,
            examples,
            picks,
            rows,
            key,
            share * batch_rows,
            losses,
            thread,
            threads,
        )
        meet(barrier, arrivals + threads)

        correction = 1.0
        if job.rule == _ADAM:
            correction = (1 - job.beta_2 ** float(count)) ** 0.5 / (1 - job.beta_1 ** float(count))
        one_shard = count_shards(rows, job.shard_rows) == 1
        for number in range(len(blocks)):
            if owners[number] != thread:
                continue
            block = blocks[number]
            sums = view(memory.own[thread], block.sums)
            if block.sharded and one_shard:
                sums = view(memory.shards[0], block.region)
            _block_gradient(job, layers, block, memory, rows, sums)
            if done:
                add(sums, view(memory.carried, block.region), sums)
            if done + rows < batch_rows:
                copy(sums, view(memory.carried, block.region))
            else:
                losses[-1 - number] += (share * batch_rows) * _update_block(
                    job,
                    layers[block.layer],
                    block,
                    memory,
                    sums,
                    plan.rates[step],
                    correction,
                    share,
                )
        arrivals += 2 * threads
        going = meet(barrier, arrivals)
        position += rows
    restore_mode(mode)
    return position
