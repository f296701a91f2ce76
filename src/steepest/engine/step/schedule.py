"""Which rows a micro-batch holds, and which of them fall to each thread."""

from typing import NamedTuple

from ..memory.records import Plan
from ..products.tiles import ROW_GROUP
from ..rules.updates import RULES, Step
from ..vectors import (
    Array,
    Record,
    Value,
    Variable,
    code_of,
    integer,
    loop_while,
    minimum,
    real,
    when,
    where,
)
from ..vectors.elementary import power, sqrt


class Worker(NamedTuple):
    """One of the threads that take a step."""

    number: Value
    threads: Value
    has_replica: Value  # Every thread forms its own partials, and updates all the small layers.
    is_isolated: Value  # It has a replica of every layer, so no other thread reads its scratch.

    def share(self, count: Value) -> tuple[Value, Value]:
        """The start and end of its part of so many things."""
        return count * self.number // self.threads, count * (self.number + 1) // self.threads


class MicroBatch(NamedTuple):
    """A batch, or as much of a large one as the scratch holds."""

    indices: Array  # Its examples' numbers, followed by those of all later micro-batches.
    rows: Value
    shards: Value
    dropout_key: Value  # The number of its first row, counted over the whole fit.
    is_first: Value  # Of its batch.
    is_last: Value
    loss_factor: Value  # Turns a sum over its rows into a term of `Plan.losses`.
    losses: Array  # Its epoch's row of `Plan.losses`.
    partials: Array  # (partials, small parameters)

    def edge(self, piece: Value, pieces: Value) -> Value:
        """The first row of a shard or a partial, if there are so many ``pieces``."""
        groups = (self.rows + (ROW_GROUP - 1)) // ROW_GROUP
        return minimum(groups * piece // pieces * ROW_GROUP, self.rows)


def _count_pieces(rows: Value, most_rows: Value) -> Value:
    """`memory.division.count_pieces`, in the compiled program."""
    count = Variable(integer(1))
    for _ in loop_while(lambda: count.value * most_rows < rows):
        count.value *= 2
    return count.value


def locate(job: Record, plan: Plan, position: Value, partials: Array) -> tuple[MicroBatch, Step]:
    """The micro-batch at this position in the plan, and the step that ends its batch."""
    epoch, visited = position // job.epoch_rows, position % job.epoch_rows
    batch, done = visited // job.batch_rows, visited % job.batch_rows
    batch_rows = minimum(job.epoch_rows - batch * job.batch_rows, job.batch_rows)
    rows = minimum(batch_rows - done, job.micro_rows)
    number = epoch * ((job.epoch_rows + job.batch_rows - 1) // job.batch_rows) + batch
    count = job.first_step + number + 1

    weight, rate = Variable(real(batch_rows)), Variable(plan.rates[number])
    with when(plan.batch_weights.rows > 0):
        weight.value = plan.batch_weights[number]
    with when(job.rule.equals(code_of("adam", RULES))):  # Correct for the moments' zero start.
        first, second = (1 - power(beta, real(count)) for beta in (job.beta_1, job.beta_2))
        rate.value *= sqrt(second) / first
    per_weight = where(weight.value.equals(0), 0, 1 / weight.value)
    micro = MicroBatch(
        indices=plan.order[position:],
        rows=rows,
        shards=_count_pieces(rows, job.shard_rows),
        dropout_key=job.seed + count * job.batch_rows + done,
        is_first=done.equals(0),
        is_last=(done + rows).equals(batch_rows),
        loss_factor=per_weight * batch_rows,
        losses=plan.losses[epoch],
        partials=partials[: _count_pieces(rows, job.partial_rows)],
    )
    return micro, Step(rate.value, 1 - plan.rates[number] * job.weight_decay, per_weight, job.l2)
