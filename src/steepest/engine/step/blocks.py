"""A micro-batch's second phase: each thread forms its blocks' gradients, and updates them."""

from ..memory.records import CARRIED, FIRST_MOMENT, PARAMETERS, SECOND_MOMENT, Memory
from ..products.elementwise import add, copy
from ..products.sparse import SparseRows, add_sparse_gradient
from ..rules.updates import State, Step, update
from ..vectors import Array, Record, Value, Variable, either, loop, real, when, where
from .increments import update_increments
from .passes import Buffers, sum_gradient
from .schedule import MicroBatch, Worker
from .shards import form_partial


def _gradient(
    buffers: Buffers, memory: Memory, micro: MicroBatch, block: Record
) -> tuple[Array, Array]:
    """Two terms whose sum is a block's gradient. The update adds them as it goes."""
    sums, zeros, count = buffers.private.view(block.sums), buffers.zeros(), micro.partials.rows

    def partial(number: Value | int) -> Array:
        return micro.partials[number].view(block.region)

    with when(block.small):  # The first term is the sum of all partials but the last.
        for number in loop(1, count - 1):
            add(either(number > 1, sums, partial(0)), partial(number), sums)
    with when(block.sparse_number >= 0):
        values, columns, bounds = memory.entries
        starts, stops = (bounds[:, block.sparse_number + side] for side in (0, 1))
        deltas = buffers.scratch.view(buffers.layers[1].deltas)[: micro.rows]
        copy(zeros, sums)
        add_sparse_gradient(
            SparseRows(values, columns, starts, stops), deltas, block.first_row, sums
        )
    with when(~block.small & (block.sparse_number < 0)):
        sum_gradient(buffers, block, slice(0, micro.rows), sums)
    return (
        either(block.small & (count <= 2), partial(0), sums),
        either(block.small & (count > 1), partial(count - 1), zeros),
    )


def _update(
    job: Record, memory: Memory, planes: Array, step: Step, block: Record, sums: Array, more: Array
) -> Value:
    """Returns the block's term of the L2 penalty."""
    state = State(
        *(planes[n].view(block.region) for n in (PARAMETERS, FIRST_MOMENT, SECOND_MOMENT))
    )
    by_increments = (memory.continues_group.rows > 0) & (block.sparse_number >= 0)
    penalty = Variable(real(0))
    with when(by_increments):  # A sparse layer is never small, so ``more`` is zeros.
        continues = memory.continues_group[block.first_row :]
        gates = memory.gates[block.sparse_number]
        update_increments(job, step, block.rate_factor, continues, gates, sums, more, state)
    with when(~by_increments):
        shrink, l2 = where(block.is_bias, 1, step.shrink), where(block.is_bias, 0, step.l2)
        block_step = Step(step.rate * block.rate_factor, shrink, step.per_weight, l2)
        penalty.value = l2 / 2 * update(job, block_step, sums, more, state, more[:0])
    return penalty.value


def update_blocks(
    buffers: Buffers,
    memory: Memory,
    replica: Array,
    micro: MicroBatch,
    step: Step,
    worker: Worker,
    owners: Array,
) -> None:
    """Update the blocks that this thread owns or replicates, if the batch ends here.

    Otherwise carry their gradients forward. ``replica`` is (planes, small parameters).
    """
    for number in loop(0, memory.blocks.count):
        block, is_owner = memory.blocks[number], owners[number].equals(worker.number)
        with when(is_owner | (block.small & worker.has_replica)):
            with when(block.small & ~worker.has_replica):
                for partial in loop(0, micro.partials.rows):
                    form_partial(buffers, micro, block, partial, 0)
            planes = either(block.small, replica, memory.state)
            sums, more = _gradient(buffers, memory, micro, block)
            carried = planes[CARRIED].view(block.region)
            with when(~micro.is_first):
                add(carried, sums, carried)
            sums = either(micro.is_first, sums, carried)
            with when(~micro.is_last):
                add(sums, more, carried)
            with when(micro.is_last):
                penalty = _update(buffers.job, memory, planes, step, block, sums, more)
                with when(is_owner):
                    micro.losses[micro.losses.rows - 1 - number] += micro.loss_factor * penalty
