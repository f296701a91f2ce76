"""The records and tuples that Python fills in and compiled code reads.

A tuple's fields are NumPy arrays in Python, and `vectors.Array`s in a kernel.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A matrix inside a flat array. With a stride of zero, every row is the same one. A region that
# has no rows is absent.
REGION = _record(offset=np.int64, rows=np.int64, columns=np.int64, stride=np.int64)

# Layer 0 is the input: it has values, but no weights.
LAYER = _record(
    activation=int,  # The code of any but ReLU...
    floor=float,  # ...which the product applies itself if this is 0 and not −∞.
    dropout=float,
    small=bool,  # Its gradient is a sum of partial ones, and each thread may keep a replica of it.
    transposed=bool,  # A narrow last layer stores Wᵀ, so that its rows fill whole vectors.
    mixed=bool,  # Its products are taken in bfloat16.
    # In the parameters:
    weights=REGION,
    bias=REGION,
    # In the scratch, with a row for each sample:
    values=REGION,  # a = f(z)
    slopes=REGION,  # f′(z). ReLU keeps none, since its values show them.
    deltas=REGION,  # The loss's derivatives with respect to z.
    # In each thread's private memory:
    weights_transposed=REGION,
)

# Some rows of one layer's weights, or its bias: the unit in which threads share the update.
BLOCK = _record(
    region=REGION,  # In the parameters.
    sums=REGION,  # Room for its gradient, in a thread's private memory.
    inputs=REGION,  # The values that its rows multiply, in the scratch.
    layer=int,
    first_row=int,
    is_bias=bool,
    small=bool,  # As its layer, but a bias always is.
    sparse_number=int,  # Its place among the blocks of a layer with sparse inputs, or else −1.
    section=int,  # Its section, if it belongs to the weights of a split layer, or else −1.
    rate_factor=float,
)

# All that holds for a whole call. `settings` and `division` explain the numbers.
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
    micro_rows=int,
    partial_rows=int,
    shard_rows=int,
    section_inputs=int,
    all_small=bool,  # Every layer is small, and the caller wants no deltas back.
    # In the scratch:
    zeros=REGION,
    odd_sums=REGION,  # What the odd sections of a split first layer add to z[1].
    real_inputs=REGION,  # 1 for each input of a transposed layer, then 0 for their padding.
    # In each thread's private memory:
    logits=REGION,
    targets=REGION,
    row_losses=REGION,
    left_panel=REGION,  # These four are `products.mixed.Panels`.
    left_transposed_panel=REGION,
    right_panel=REGION,
    right_transposed_panel=REGION,
)


class Rows(NamedTuple):
    """Input rows: dense, and scaled as they are read, or sparse (CSR) and already scaled."""

    dense: Any  # (rows, inputs), with no rows if the input is sparse.
    offset: Any  # (inputs,) and padding. A dense x is read as (x − offset)·factor.
    factor: Any
    starts: Any  # (rows + 1,), or empty if the input is dense.
    columns: Any  # (entries,)
    values: Any  # (entries,)


class Examples(NamedTuple):
    rows: Rows
    targets: Any  # (rows, outputs); or (rows, 1) of class numbers, beside several outputs.
    weights: Any  # (rows,), or empty if all rows weigh one.


class Entries(NamedTuple):
    """A micro-batch's sparse rows. Row i's entries in block b are bounds[i, b]:bounds[i, b + 1]."""

    values: Any
    columns: Any
    bounds: Any  # It has no rows if the input is dense.


# CARRIED is the gradient of a batch's earlier micro-batches. It is absent if a batch has only one.
PLANES = PARAMETERS, FIRST_MOMENT, SECOND_MOMENT, CARRIED = range(4)


class Memory(NamedTuple):
    """All that a training step reads and writes, but for the examples."""

    jobs: Any  # One JOB.
    layers: Any
    blocks: Any
    sections: Any  # The REGION of each section's inputs. Inputs that are not split are one section.
    state: Any  # (planes, parameters), padded, with the small layers first.
    replicas: Any  # (threads − 1, planes, small parameters). The first thread uses `state`.
    partials: Any  # (2, partials, small parameters): gradients, for even and odd micro-batches.
    scratch: Any  # (1, size), shared; or (replicas, size) if all layers are small.
    private: Any  # (threads, size)
    entries: Entries
    block_of_input: Any  # (inputs,), if they are sparse.
    continues_group: Any  # These two are empty without input groups. See `step.increments`.
    gates: Any


class Plan(NamedTuple):
    """One or more epochs of equal length."""

    order: Any  # (epochs·rows,): the rows to visit.
    rates: Any  # (steps,)
    batch_weights: Any  # (steps,), or empty if all rows weigh one.
    # (epochs, shards + blocks), to receive each epoch's loss times its rows: a term for each shard,
    # and one for each block's penalty. The terms lie cache lines apart, since threads write them.
    losses: Any


def numpy_view(flat: ndarray, region: Any) -> ndarray:
    """The matrix that a region describes. Kernels use `Array.view`."""
    offset, rows, columns, stride = region.item()
    size = flat.itemsize
    return ndarray((rows, columns), flat.dtype, flat, offset * size, (stride * size, size))
