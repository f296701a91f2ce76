"""How a step is divided. Only shapes decide, never the thread count, so each sum has one order.

A batch passes through in *micro-batches*, which bound the scratch. Threads share a micro-batch's
rows by *shards*. A small layer sums its gradient over one or more shards at a time, into *partial*
gradients. Threads share the update by *blocks*, each some rows of one layer's weights.
"""

from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ..products.tiles import ROW_GROUP, WIDEST_STRIP
from ..products.zeros import MOST_ROWS
from ..vectors.host import lanes
from .arena import round_up

# With fewer multiplications in a micro-batch than this, threads spend longer waiting than working.
WORTH_A_THREAD = 75_000
PARTIAL_ROWS, _SHARD_ROWS = 128, 32
_BLOCK_ROWS, _MIXED_BLOCK_ROWS = 64, 256  # Each mixed block packs the deltas anew, so is taller.
_BLOCK_GRAIN = 16  # A whole number of vectors and of cache lines, in either type.
_MICRO_BATCH_BYTES = 600_000  # Of inputs, which are read twice and so should stay in cache.
# In weights. A first layer with many inputs is better split than replicated, unless it is tiny.
_SMALL_LAYER, _TINY_LAYER, _MANY_INPUTS = 70_000, 17_000, 256
SECTIONS = 4  # Of a first layer that is split. The last takes the inputs that are left over.
_FIRST_LEVEL_BYTES, _SECOND_LEVEL_BYTES = 26_000, 128_000
# Packing into bfloat16 repays its cost in a layer with so many inputs and outputs, and rows.
MIXED_WIDTH, MIXED_ROWS = 64, 64


class Division(NamedTuple):
    micro_rows: int
    partial_rows: int
    shard_rows: int
    section_inputs: int  # If not zero, the first layer's inputs are split in sections this wide.
    transposed: bool  # Whether the last layer stores Wᵀ.
    # For each layer of weights:
    small: list[bool]
    mixed: list[bool]
    edges: list[list[int]]  # The rows that bound its blocks.


def divide(
    sizes: tuple[int, ...],
    dtype: np.dtype,
    batch_rows: int,
    density: float | None,
    input_groups: tuple[int, ...],
    may_mix: bool,
) -> Division:
    """``density`` is None for dense rows. No block divides one of the ``input_groups``."""
    width, inputs = lanes(dtype), sizes[0]
    weights = [rows * round_up(columns, width) for rows, columns in pairwise(sizes)]
    small = [count <= _SMALL_LAYER for count in weights]
    may_mix = may_mix and batch_rows >= MIXED_ROWS
    mixed = [may_mix and min(shape) >= MIXED_WIDTH for shape in pairwise(sizes)]
    heights = [_MIXED_BLOCK_ROWS if is_mixed else _BLOCK_ROWS for is_mixed in mixed]
    edges = [
        _even_edges(0, rows, height, 1 if is_small else 2)
        for rows, height, is_small in zip(sizes, heights, small, strict=False)
    ]
    transposed = len(sizes) > 2 and sizes[-1] <= 1.5 * width and sizes[-2] >= 4 * width
    if transposed:
        small[-1], mixed[-1], edges[-1] = True, False, [0, sizes[-1]]
    section = 0
    if density is not None:
        small[0] = mixed[0] = False
        edges[0] = _sparse_edges(inputs, sizes[1], dtype, density, input_groups)
    elif inputs >= max(_MANY_INPUTS, sizes[1]) and weights[0] > _TINY_LAYER:
        small[0], section = False, round(inputs / SECTIONS / 8) * 8
        ends = [*range(0, SECTIONS * section, section), inputs]
        firsts = (_even_edges(*pair, heights[0], 1)[:-1] for pair in pairwise(ends))
        edges[0] = [*chain.from_iterable(firsts), inputs]

    micro = batch_rows
    if batch_rows > MOST_ROWS:
        fitting = _MICRO_BATCH_BYTES // (inputs * dtype.itemsize) if density is None else MOST_ROWS
        micro = min(MOST_ROWS, round_up(max(fitting, 1), PARTIAL_ROWS))
    # Partials cost time to add, so they are few; but two at least, if a second thread would pay.
    partial = shard = PARTIAL_ROWS
    if micro * sum(weights) >= 2 * WORTH_A_THREAD:
        partial = min(partial, round_up(-(-micro // 2), ROW_GROUP))
        shard = min(partial, _SHARD_ROWS)
    return Division(micro, partial, shard, section, transposed, small, mixed, edges)


def count_pieces(rows: int, most_rows: int) -> int:
    """How many shards or partials: a power of two, so that each partial holds whole shards."""
    return 1 << ((rows - 1) // most_rows).bit_length()


def _even_edges(start: int, stop: int, height: int, multiple: int) -> list[int]:
    """Blocks of nearly one height. Their count is a ``multiple``, so threads get equal shares."""
    count, grains = round_up(-(-(stop - start) // height), multiple), (stop - start) / _BLOCK_GRAIN
    firsts = {start + round(grains * number / count) * _BLOCK_GRAIN for number in range(count)}
    return [*sorted(firsts), stop]


def _sparse_edges(
    inputs: int, outputs: int, dtype: np.dtype, density: float, input_groups: tuple[int, ...]
) -> list[int]:
    """A block's strip should fit the first-level cache, unless rows would rarely touch it."""
    row_bytes = round_up(outputs, lanes(dtype)) * dtype.itemsize
    strip_bytes = min(row_bytes, WIDEST_STRIP * lanes(dtype) * dtype.itemsize)
    fitting, touched = _FIRST_LEVEL_BYTES // strip_bytes, int(8 / density)
    most = _SECOND_LEVEL_BYTES // row_bytes
    height = round_up(min(max(fitting, min(touched, most)), inputs // 2 + 1), _BLOCK_GRAIN)
    edges = [0]
    for end in np.cumsum(input_groups).tolist() if input_groups else range(height, inputs, height):
        if end - edges[-1] >= height and end < inputs:
            edges.append(end)
    return [*edges, inputs]


def assign_blocks(blocks: np.ndarray, partials: int, threads: int) -> np.ndarray:
    """Each block's thread. The largest go first, each to the thread that has least so far."""
    owners, loads = np.zeros(len(blocks), np.int64), np.zeros(threads)
    if threads == 1:
        return owners
    costs = blocks["region"]["rows"] * blocks["region"]["columns"]
    costs[blocks["small"] & (threads <= partials)] = 0  # Every thread updates its own replica.
    # The blocks of a split layer stay with the threads that read their inputs.
    fixed = np.flatnonzero(blocks["section"] >= 0)
    fixed = fixed[np.argsort(blocks["section"][fixed] % 2, kind="stable")]
    centres = np.cumsum(costs[fixed]) - costs[fixed] / 2
    owners[fixed] = centres * threads / costs[fixed].sum()
    np.add.at(loads, owners[fixed], costs[fixed])
    for block in np.argsort(-costs, kind="stable"):
        if blocks["section"][block] < 0:
            owners[block] = loads.argmin()
            loads[owners[block]] += costs[block]
    return owners
