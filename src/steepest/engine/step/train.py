"""Training steps, many to a call, on any number of threads.

A wave of rows has two phases. First each thread takes some shards of rows forward and back. Then
each takes some blocks of weights, forms their gradient, and updates them while they are in cache.
Shards and blocks depend on shapes alone, so every sum has one order, whatever the thread count.

A small layer is quicker to update than to pass between cores. So its gradient is summed in a few
parts and, while there are parts enough to go round, each thread forms its own in the first phase
and updates a whole replica in the second. Only the parts then travel.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from ..memory.records import (
    CARRIED,
    FIRST_MOMENT,
    PARAMETERS,
    SECOND_MOMENT,
    Desk,
    Examples,
    Memory,
    Plan,
    Seat,
    Wave,
    view,
)
from ..products.dense import add, copy
from ..products.sparse import add_sparse_gradient
from ..rules.updates import RULES, Step, update
from ..threads.barrier import meet
from ..vectors.compiler import entry_point, inlined
from ..vectors.kernels import code_of
from ..vectors.subnormals import flush_subnormals, restore_mode
from .increments import update_runs
from .passes import sum_gradient
from .shards import count_shards, form_part, multiply_halves, propagate

_ADAM = code_of("adam", RULES)


@inlined
def _plan_wave(job: Any, plan: Plan, position: int, parts: ndarray) -> tuple[Wave, Step]:
    """The wave that begins at this position, and the step that ends its batch."""
    epoch, visited = position // job.epoch_rows, position % job.epoch_rows
    batch, done = visited // job.batch_rows, visited % job.batch_rows
    batch_rows = min(job.batch_rows, job.epoch_rows - batch * job.batch_rows)
    rows = min(job.wave_rows, batch_rows - done)
    number = epoch * ((job.epoch_rows + job.batch_rows - 1) // job.batch_rows) + batch
    count = job.first_step + number + 1
    weight = plan.batch_weights[number] if len(plan.batch_weights) else batch_rows
    share = 1 / weight if weight else 0.0
    rate, shrink = plan.rates[number], 1 - plan.rates[number] * job.weight_decay
    if job.rule == _ADAM:
        rate *= (1 - job.beta_2 ** float(count)) ** 0.5 / (1 - job.beta_1 ** float(count))
    wave = Wave(
        picks=plan.order[position:],
        rows=rows,
        key=job.seed + count * job.batch_rows + done,
        opens=done == 0,
        closes=done + rows == batch_rows,
        loss_share=share * batch_rows,
        losses=plan.losses[epoch],
        parts=parts[: count_shards(rows, job.part_rows)],
    )
    return wave, Step(rate, shrink, share, job.l2)


@inlined
def _block_gradient(desk: Desk, memory: Memory, wave: Wave, block: Any) -> tuple[ndarray, ndarray]:
    """Two terms whose sum is a block's gradient over the wave. The update adds them as it goes."""
    sums, zeros = view(desk.own, block.sums), view(desk.scratch, desk.job.zeros)
    if block.small:
        total = view(wave.parts[0], block.region)
        for part in range(1, len(wave.parts) - 1):
            add(total, view(wave.parts[part], block.region), sums)
            total = sums
        return total, view(wave.parts[-1], block.region) if len(wave.parts) > 1 else zeros
    if block.cut >= 0:
        values, columns, cuts = memory.entries
        starts, stops = cuts[:, block.cut], cuts[:, block.cut + 1]
        deltas = view(desk.scratch, desk.layers[1].deltas)[: wave.rows]
        copy(zeros, sums)
        add_sparse_gradient(values, columns, starts, stops, deltas, block.first_row, sums)
    else:
        sum_gradient(desk, block.layer, block.first_row, np.int64(0), wave.rows, sums)
    return sums, zeros


@inlined
def _update_block(
    job: Any, memory: Memory, state: ndarray, step: Step, block: Any, sums: ndarray, rest: ndarray
) -> float:
    """Returns the block's part of the penalty."""
    weights = view(state[PARAMETERS], block.region)
    first = view(state[FIRST_MOMENT], block.region)
    second = view(state[SECOND_MOMENT], block.region)
    if len(memory.joined) and block.cut >= 0:
        # A sparse layer is never small, so ``rest`` is zeros.
        joined, gates = memory.joined[block.first_row :], memory.gates[block.cut]
        update_runs(job, step, block.rate_factor, joined, gates, sums, rest, weights, first, second)
        return 0.0
    shrink, l2 = (1.0, 0.0) if block.is_bias else (step.shrink, step.l2)
    own_step = Step(step.rate * block.rate_factor, shrink, step.share, l2)
    return l2 / 2 * update(job, own_step, sums, rest, weights, first, second)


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
    job, turn = jobs[0], 0
    replicating = threads <= memory.parts.shape[1]
    seat = Seat(thread, threads, replicating, private=replicating and job.all_small)
    replica = memory.state
    if seat.replicating and thread:
        replica = memory.replicas[thread - 1]
        copy(memory.state, replica)
    scratch, own = memory.scratch[thread * seat.private], memory.own[thread]
    desk = Desk(job, layers, memory.state[PARAMETERS], replica[PARAMETERS], scratch, own)
    if not meet(barrier, threads):
        return position
    mode = flush_subnormals()
    while position < stop:
        wave, step = _plan_wave(job, plan, position, memory.parts[turn])
        if job.middle:
            multiply_halves(desk, examples.rows, wave, seat)
            meet(barrier, threads)
        propagate(desk, blocks, memory, examples, wave, seat)
        meet(barrier, threads)

        for number, block in enumerate(blocks):
            if owners[number] != thread and not (block.small and seat.replicating):
                continue
            if block.small and not seat.replicating:
                for part in range(len(wave.parts)):
                    form_part(desk, wave, block, part, np.int64(0))
            state = replica if block.small else memory.state
            sums, rest = _block_gradient(desk, memory, wave, block)
            carried = view(state[CARRIED], block.region)
            if not wave.opens:
                add(carried, sums, carried)
                sums = carried
            if not wave.closes:
                add(sums, rest, carried)
                continue
            penalty = _update_block(job, memory, state, step, block, sums, rest)
            if owners[number] == thread:
                wave.losses[-1 - number] += wave.loss_share * penalty
        position += wave.rows
        if not seat.private or position >= stop:
            meet(barrier, threads)
        elif threads > 1:
            turn = 1 - turn  # Others may still be reading this wave's parts.
    restore_mode(mode)
    return position
