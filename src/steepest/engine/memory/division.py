"""How a step is divided: its batch into waves, parts and shards, and its weights into blocks.

Only shapes decide, never the thread count. ``step`` says what each division is for.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..products.dense import WIDEST_STRIP
from ..products.zeros import MOST_ROWS
from ..vectors.host import CACHE_LINE, ROW_GROUP, lanes
from .arrays import round_up

# With fewer multiplications in a wave than this, threads spend longer meeting than working.
WORTH_A_THREAD = 75_000
PART_ROWS, _SHARD_ROWS, _BLOCK_ROWS = 128, 32, 64
_WAVE_BYTES = 600_000  # Of inputs, which are read twice and so should stay in cache.
# In weights. A first layer with many inputs is better halved than replicated, unless it is tiny.
_SMALL_LAYER, _TINY_LAYER, _MANY_INPUTS = 70_000, 17_000, 256
_FIRST_LEVEL_BYTES, _SECOND_LEVEL_BYTES = 26_000, 128_000


class Division(NamedTuple):
    wave_rows: int
    part_rows: int
    shard_rows: int
    middle: int  # If not zero, the first layer's inputs are halved here.
    flipped: bool  # Of the last layer.
    small: list[bool]  # For each layer of weights...
    edges: list[list[int]]  # ...and the rows that bound its blocks.


def divide(
    sizes: tuple[int, ...],
    dtype: np.dtype,
    batch_rows: int,
    density: float | None,
    runs: tuple[int, ...],
) -> Division:
    """``density`` is None for dense rows. No block divides one of the ``runs`` of inputs."""
    width, inputs = lanes(dtype), sizes[0]
    weights = [rows * round_up(columns, width) for rows, columns in pairwise(sizes)]
    small = [count <= _SMALL_LAYER for count in weights]
    edges = [_even_edges(0, rows) for rows in sizes[:-1]]
    flipped = len(sizes) > 2 and sizes[-1] <= 1.5 * width and sizes[-2] >= 4 * width
    if flipped:
        small[-1], edges[-1] = True, [0, sizes[-1]]
    middle = 0
    if density is not None:
        small[0], edges[0] = False, _sparse_edges(inputs, sizes[1], dtype, density, runs)
    elif inputs >= max(_MANY_INPUTS, sizes[1]) and weights[0] > _TINY_LAYER:
        grain = max(CACHE_LINE // dtype.itemsize, ROW_GROUP)
        middle = round(inputs / 2 / grain) * grain
        small[0], edges[0] = False, _even_edges(0, middle)[:-1] + _even_edges(middle, inputs)

    wave = batch_rows
    if batch_rows > MOST_ROWS:
        fitting = _WAVE_BYTES // (inputs * dtype.itemsize) if density is None else MOST_ROWS
        wave = min(MOST_ROWS, round_up(max(fitting, 1), PART_ROWS))
    # Parts cost time to add, so they are few; but two at least, if a second thread would pay.
    part = shard = PART_ROWS
    if wave * sum(weights) >= 2 * WORTH_A_THREAD:
        part = min(part, round_up(-(-wave // 2), ROW_GROUP))
        shard = min(part, _SHARD_ROWS)
    return Division(wave, part, shard, middle, flipped, small, edges)


def _even_edges(start: int, stop: int) -> list[int]:
    """An even number of blocks, of nearly one height, so that threads get equal shares."""
    count, groups = round_up(-(-(stop - start) // _BLOCK_ROWS), 2), (stop - start) / ROW_GROUP
    firsts = {start + round(groups * number / count) * ROW_GROUP for number in range(count)}
    return [*sorted(firsts), stop]


def _sparse_edges(
    inputs: int, outputs: int, dtype: np.dtype, density: float, runs: tuple[int, ...]
) -> list[int]:
    """A block's strip should fit the first-level cache, unless rows would rarely touch it."""
    row_bytes = round_up(outputs, lanes(dtype)) * dtype.itemsize
    strip_bytes = min(row_bytes, WIDEST_STRIP * lanes(dtype) * dtype.itemsize)
    fitting, touched = _FIRST_LEVEL_BYTES // strip_bytes, int(8 / density)
    most = _SECOND_LEVEL_BYTES // row_bytes
    height = round_up(min(max(fitting, min(touched, most)), inputs // 2 + 1), ROW_GROUP)
    edges = [0]
    for end in np.cumsum(runs).tolist() if runs else range(height, inputs, height):
        if end - edges[-1] >= height and end < inputs:
            edges.append(end)
    return [*edges, inputs]


def deal_blocks(blocks: np.ndarray, halved: bool, parts: int, threads: int) -> np.ndarray:
    """Each block's thread: dearest first, to whichever has least."""
    owners, loads = np.zeros(len(blocks), np.int64), np.zeros(threads)
    if threads == 1:
        return owners
    costs = blocks["region"]["rows"] * blocks["region"]["columns"]
    costs[blocks["small"] & (threads <= parts)] = 0  # Every thread updates its own replica.
    # A halved layer's blocks stay with the threads that read their inputs.
    fixed = halved & (blocks["layer"] == 1) & ~blocks["is_bias"]
    centres = np.cumsum(costs[fixed]) - costs[fixed] / 2
    owners[fixed] = centres * threads / costs[fixed].sum()
    np.add.at(loads, owners[fixed], costs[fixed])
    for block in np.argsort(-costs, kind="stable"):
        if not fixed[block]:
            owners[block] = loads.argmin()
            loads[owners[block]] += costs[block]
    return owners
