"""The records that Python fills in and compiled code reads."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy import ndarray

from ..vectors.values import INT64


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A matrix inside a flat array. With a stride of zero, every row is the same one.
REGION = _record(offset=int, rows=int, columns=int, stride=int)

# Layer 0 is the input: it has values, but no weights.
LAYER = _record(
    activation=int,
    dropout=float,
    small=bool,  # Its gradient is a sum of parts, and threads may keep replicas of it.
    flipped=bool,  # A narrow last layer keeps Wᵀ for W, so that its rows fill whole vectors.
    weights=REGION,  # in the parameters
    bias=REGION,
    transposed=REGION,  # in each thread's own scratch
    values=REGION,  # in the scratch
    slopes=REGION,
    deltas=REGION,
)

# The rows of one layer's weights, or its bias, that a thread updates in one go.
BLOCK = _record(
    region=REGION,
    sums=REGION,  # Room for its gradient, in a thread's own scratch.
    layer=int,
    first_row=int,
    is_bias=bool,
    small=bool,  # Biases always are.
    cut=int,  # For sparse input, the block's number among the first layer's. Else -1.
    rate_factor=float,
)

JOB = _record(
    loss=int,
    link=int,
    loss_parameter=float,
    loss_scale=float,
    smoothing=float,
    smoothing_floor=float,
    l2=float,
    rule=int,
    beta_1=float,
    beta_2=float,
    epsilon=float,
    weight_decay=float,
    seed=int,
    first_step=int,
    epoch_rows=int,
    batch_rows=int,
    wave_rows=int,  # A large batch passes through in waves, to bound the scratch.
    shard_rows=int,  # Threads share a wave by shards, whose edges do not depend on their number.
    part_rows=int,  # Small layers sum their gradient by parts, each of one or more shards.
    sweep_rows=int,  # How many rows go forward together.
    all_small=bool,  # And no caller reads the scratch.
    middle=int,  # If not zero, the first layer's inputs are halved here; see `shards`.
    zeros=REGION,  # in the scratch
    second_inputs=REGION,  # The inputs from `middle` on, and their part of z[1].
    second_half=REGION,
    unpadded=REGION,  # Ones for a flipped layer's inputs, then zeros for their padding.
    logits=REGION,  # in each thread's own scratch
    targets=REGION,
    row_weights=REGION,
)


class Rows(NamedTuple):
    """Input rows: dense, and scaled as they are read, or sparse (CSR) and already scaled."""

    dense: ndarray
    offset: ndarray
    factor: ndarray
    starts: ndarray  # Empty for dense rows.
    columns: ndarray
    values: ndarray


class Examples(NamedTuple):
    rows: Rows
    targets: ndarray  # One column beside several outputs holds class numbers.
    weights: ndarray  # Empty if all rows weigh one.


class Entries(NamedTuple):
    """A wave's sparse rows. Row i's entries in block b run from cuts[i, b] to cuts[i, b + 1]."""

    values: ndarray
    columns: ndarray
    cuts: ndarray  # Empty for dense rows.


PLANES = PARAMETERS, FIRST_MOMENT, SECOND_MOMENT, CARRIED = range(4)


class Memory(NamedTuple):
    """All that a training step reads and writes."""

    state: ndarray  # Four planes of one layout. CARRIED is the gradient of earlier waves.
    replicas: ndarray  # The small layers' state, for each thread but the first.
    parts: ndarray  # The small layers' gradient, in parts, for even and for odd waves.
    scratch: ndarray  # One row for all; or, if all layers are small, for each replica.
    own: ndarray  # One row for each thread.
    entries: Entries
    block_of_input: ndarray
    joined: ndarray  # These two are empty unless the inputs come in runs; see `runs`.
    gates: ndarray


class Desk(NamedTuple):
    """What one thread's passes work on."""

    job: Any
    layers: ndarray
    shared: ndarray  # The parameters...
    replica: ndarray  # ...and the small ones that this thread reads.
    scratch: ndarray
    own: ndarray


class Seat(NamedTuple):
    """A thread's place in its team."""

    thread: int
    threads: int
    replicating: bool  # Whether there are parts enough for each thread to form its own.
    private: bool  # Whether, besides, all layers are small, so that no other thread reads its rows.


class Wave(NamedTuple):
    """A batch, or as much of a large one as the scratch holds."""

    picks: ndarray  # Its rows' numbers; then those of later waves, which are only fetched ahead.
    rows: int
    key: int  # Numbers its first row, for dropout.
    opens: bool  # Whether it is its batch's first...
    closes: bool  # ...and last.
    loss_share: float  # What turns a sum over its rows into a part of the epoch's loss.
    losses: ndarray
    parts: ndarray  # One row for each of its parts.


class Plan(NamedTuple):
    """One or more epochs of equal length."""

    order: ndarray  # The rows to visit.
    rates: ndarray  # For each step.
    batch_weights: ndarray  # For each step. Empty if all rows weigh one.
    # Out: each epoch's loss times its rows, in a part for each shard and, from the end, for each
    # block's penalty. They lie cache lines apart, as threads write them.
    losses: ndarray


def _view(_: Any, flat: Any, region: Any) -> Any:
    """In compiled code, the matrix that a region describes."""
    matrix = types.Array(flat.dtype, 2, "A", readonly=not flat.mutable)

    def generate(context: Any, emit: Any, called: Any, arguments: Any) -> Any:
        source = context.make_array(flat)(context, emit, arguments[0])
        offset, rows, columns, stride = (
            emit.load(cgutils.get_record_member(emit, arguments[1], region.offset(name), INT64))
            for name in REGION.fields or ()
        )
        result = context.make_array(matrix)(context, emit)
        strides = emit.mul(stride, source.itemsize), source.itemsize
        data = emit.gep(source.data, [offset])
        populate_array(result, data, (rows, columns), strides, source.itemsize, None)
        return result._getvalue()

    return matrix(flat, region), generate


view: Any = intrinsic(_view)


def numpy_view(flat: ndarray, region: Any) -> ndarray:
    """``view``, for Python."""
    offset, rows, columns, stride = region.item()
    size = flat.itemsize
    return ndarray((rows, columns), flat.dtype, flat, offset * size, (stride * size, size))
