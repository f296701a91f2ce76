"""Training steps, many to a call, on any number of threads.

A micro-batch has two phases. First each thread takes some shards of rows forward and back. Then
each takes some blocks of weights, forms their gradient, and updates them while they are in cache.
`memory.division` defines these pieces.

A small layer is quicker to update than to pass between cores. So, while there are enough partial
gradients to go round, each thread forms its own in the first phase, and updates a whole replica of
the layer in the second. Only the partials then travel.
"""

from numpy import ndarray

from ..memory.records import PARAMETERS, Examples, Memory, Plan
from ..products.elementwise import copy
from ..products.mixed import Panels
from ..threads.barrier import is_cancelled, wait_for_all
from ..vectors import (
    INT32,
    Array,
    Record,
    Value,
    Variable,
    either,
    entry_point,
    integer,
    kernel,
    loop_while,
    when,
    where,
)
from ..vectors.subnormals import subnormals_flushed
from .blocks import update_blocks
from .passes import Buffers
from .schedule import Worker, locate
from .shards import multiply_sections, propagate


def _panels(job: Record, private: Array) -> Panels:
    return Panels(*(private.view(getattr(job, f"{name}_panel"), INT32) for name in Panels._fields))


@kernel
def _train(
    memory: Memory,
    examples: Examples,
    plan: Plan,
    start: Value,
    stop: Value,
    owners: Array,
    barrier: Array,
    thread: Value,
    threads: Value,
    mixed: Value | None,
) -> Value:
    job, private = memory.jobs[0], memory.private[thread]
    has_replica = threads <= memory.partials.shape[1]
    worker = Worker(thread, threads, has_replica, is_isolated=has_replica & job.all_small)
    copies = has_replica & (thread > 0)
    replica = either(copies, memory.replicas[thread - 1], memory.state)
    with when(copies):
        copy(memory.state, replica)
    scratch = memory.scratch[where(worker.is_isolated, thread, 0)]
    panels = None if mixed is None else _panels(job, private)
    parameters = memory.state[PARAMETERS], replica[PARAMETERS]
    buffers = Buffers(job, memory.layers, *parameters, scratch, private, panels, trains=True)

    position, parity = Variable(start), Variable(integer(0))
    wait_for_all(barrier, threads)
    with when(~is_cancelled(barrier)), subnormals_flushed():
        for _ in loop_while(lambda: position.value < stop):
            micro, step = locate(job, plan, position.value, memory.partials[parity.value])
            with when(memory.sections.count > 1):
                multiply_sections(buffers, memory, examples.rows, micro, worker)
                wait_for_all(barrier, threads)
            propagate(buffers, memory, examples, micro, worker)
            wait_for_all(barrier, threads)
            update_blocks(buffers, memory, replica, micro, step, worker, owners)
            position.value += micro.rows
            with when(~worker.is_isolated | (position.value >= stop)):
                wait_for_all(barrier, threads)
            with when(worker.is_isolated & (threads > 1)):
                parity.value ^= 1  # Instead of waiting for others to finish reading the partials.
    return position.value


@entry_point
def train(
    memory: Memory,
    examples: Examples,
    plan: Plan,
    start: int,
    stop: int,
    owners: ndarray,
    barrier: ndarray,
    thread: int,
    threads: int,
    mixed: bool | None,
) -> int:
    """Run whole micro-batches of the plan from ``start`` until ``stop``. Returns the position.

    Each of the ``threads`` makes this call. ``owners`` gives each block's thread. If ``mixed`` is
    None, the code for mixed precision is not compiled.
    """
    return int(_train(memory, examples, plan, start, stop, owners, barrier, thread, threads, mixed))
