"""Where each matrix lies in the engine's flat arrays, and how the update is cut into blocks."""

import functools
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .activations import ACTIVATIONS
from .host import CACHE_LINE, lanes
from .kernels import code_of
from .products import WIDEST_STRIP
from .records import BLOCK, JOB, LAYER
from .zeros import MOST_ROWS

Region = tuple[int, int, int, int]

# Rows come in multiples of this: whole tiles, and whole vectors when transposed.
ROW_GROUP = max(8, lanes(np.dtype(np.float32)))
# Kernels may read this many numbers past the end of unpadded parameters.
SLACK = 16
_WAVE_BYTES = 600_000  # Of inputs, which are read twice and so should stay in cache.
_GAP_BYTES = 4096
_UNSET = (0, 0, 0, 0)
_SMALL_SHARD, _SMALL_LAYER = 128, 8000
_DENSE_BLOCK_ROWS, _HALVED_INPUTS = 64, 256
_FIRST_LEVEL_BYTES, _SECOND_LEVEL_BYTES = 26_000, 128_000


def round_up(number: Any, multiple: int) -> Any:
    return -(-number // multiple) * multiple


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE, dtype)
    start = -spare.ctypes.data % CACHE_LINE // dtype.itemsize
    return spare[start : start + size].reshape(shape)


def with_slack(parameters: np.ndarray) -> np.ndarray:
    """A copy of a flat vector that the engine can read in place."""
    spare = np.zeros(len(parameters) + SLACK, parameters.dtype)
    spare[:-SLACK] = parameters
    return spare[:-SLACK]


def apart(rows: int, size: int, dtype: np.dtype) -> np.ndarray:
    """A row for each thread. The gaps stop one core's prefetcher from stealing another's lines."""
    return aligned((rows, size + _GAP_BYTES // dtype.itemsize), dtype)


class _Arena:
    """Hands out regions of a flat array that is yet to be made."""

    def __init__(self, dtype: np.dtype) -> None:
        self.size = 0
        self.lanes, self.line = lanes(dtype), CACHE_LINE // dtype.itemsize

    def matrix(self, rows: int, columns: int) -> Region:
        stride = round_up(columns, self.lanes)
        if stride % (4 * self.line) == 0:
            stride += self.line  # Else a column's entries would compete for a few cache sets.
        return self._take(round_up(rows, 2 * ROW_GROUP) * stride), rows, columns, stride

    def row(self, columns: int) -> Region:
        return self._take(columns), 1, columns, 0

    def _take(self, count: int) -> int:
        offset, self.size = self.size, self.size + round_up(count, self.line)
        return offset


@dataclass(frozen=True)
class Layout:
    layers: np.ndarray
    blocks: np.ndarray
    job: np.ndarray
    parameter_size: int
    trained_size: int  # Without the transposes.
    sharded_size: int
    scratch_size: int
    own_size: int


@functools.lru_cache(64)
def for_inference(
    sizes: tuple[int, ...],
    activations: tuple[str, ...],
    dtype: np.dtype,
    rows: int,
    sparse: bool,
    padded: bool,
) -> Layout:
    """A forward pass, on a padded copy of the parameters or on the network's own."""
    layers, job = _layers(activations), np.zeros(1, JOB)
    parameters, scratch, own = _Arena(dtype), _Arena(dtype), _Arena(dtype)
    for layer, (inputs, outputs) in zip(layers[1:], pairwise(sizes), strict=True):
        if padded:
            layer["weights"] = parameters.matrix(inputs, outputs)
            layer["bias"] = parameters.row(outputs)
        else:
            layer["weights"] = parameters.size, inputs, outputs, outputs
            layer["bias"] = parameters.size + inputs * outputs, 1, outputs, 0
            parameters.size += (inputs + 1) * outputs
    for layer, size in list(zip(layers, sizes, strict=True))[sparse:]:
        layer["values"] = scratch.matrix(rows, size)
    job["sweep_rows"] = rows
    _place_loss(job, own, sizes[-1], rows)
    return Layout(layers, np.zeros(0, BLOCK), job, parameters.size, 0, 0, scratch.size, own.size)


@functools.lru_cache(64)
def for_training(
    sizes: tuple[int, ...],
    activations: tuple[str, ...],
    dtype: np.dtype,
    batch_rows: int,
    density: float | None,
    runs: tuple[int, ...] = (),
    to_inputs: bool = False,
) -> Layout:
    """Both passes and the update. ``density`` is None for dense rows.

    No block divides one of the ``runs`` of inputs. ``to_inputs`` carries the deltas all the way.
    """
    layers, job = _layers(activations), np.zeros(1, JOB)
    parameters, scratch, own = _Arena(dtype), _Arena(dtype), _Arena(dtype)
    wave, sparse = batch_rows, density is not None
    if batch_rows > MOST_ROWS:
        fitting = MOST_ROWS if sparse else _WAVE_BYTES // (sizes[0] * dtype.itemsize)
        wave = min(MOST_ROWS, round_up(max(fitting, 1), _SMALL_SHARD))
    shapes = dict(enumerate(pairwise(sizes), start=1))
    sharded = {
        number: inputs * round_up(outputs, own.lanes) <= _SMALL_LAYER and inputs <= MOST_ROWS
        for number, (inputs, outputs) in shapes.items()
    }
    sharded[1] &= not sparse
    layers["sharded"][1:] = list(sharded.values())

    # Sharded parameters come first, so that each shard needs room for no others.
    for number, (inputs, outputs) in shapes.items():
        layers[number]["bias"] = parameters.row(outputs)
        if sharded[number]:
            layers[number]["weights"] = parameters.matrix(inputs, outputs)
    sharded_size = parameters.size
    for number, (inputs, outputs) in shapes.items():
        if not sharded[number]:
            layers[number]["weights"] = parameters.matrix(inputs, outputs)
    trained_size = parameters.size
    for number, (inputs, outputs) in shapes.items():
        if number > 1 or to_inputs:
            layers[number]["transposed"] = parameters.matrix(outputs, inputs)
            layers[number - 1]["deltas"] = scratch.matrix(wave, inputs)
        if number > 1:
            layers[number - 1]["slopes"] = scratch.matrix(wave, inputs)
        if number > 1 or not sparse:
            layers[number - 1]["values"] = scratch.matrix(wave, inputs)
    layers[-1]["values"] = layers[-1]["deltas"] = scratch.matrix(wave, sizes[-1])

    blocks = np.array(
        [
            block
            for number in shapes
            for block in _blocks(
                layers[number], number, sharded[number], dtype, density, runs if number == 1 else ()
            )
        ],
        BLOCK,
    )
    job["wave_rows"], job["all_sharded"] = wave, all(sharded.values()) and not to_inputs
    # Small layers want few shards, whose parts cost time to add. Large ones want many threads.
    job["shard_rows"] = _SMALL_SHARD // (1 if all(sharded.values()) else 4)
    job["zeros"] = scratch.row(max(sizes[not to_inputs :]))
    if not (sparse or sharded[1]) and sizes[0] >= max(_HALVED_INPUTS, sizes[1]):
        job["middle"] = round(sizes[0] / 2 / _DENSE_BLOCK_ROWS) * _DENSE_BLOCK_ROWS
        job["second_half"] = scratch.matrix(wave, sizes[1])
    regions = blocks["region"]
    largest = (round_up(regions["rows"], ROW_GROUP) * regions["stride"]).max()
    blocks["sums"] = regions
    blocks["sums"]["offset"] = own.row(largest)[0]
    _place_loss(job, own, sizes[-1], _SMALL_SHARD)
    return Layout(
        layers, blocks, job, parameters.size, trained_size, sharded_size, scratch.size, own.size
    )


def _layers(activations: tuple[str, ...]) -> np.ndarray:
    layers = np.zeros(len(activations) + 1, LAYER)
    layers["activation"][1:] = [code_of(name, ACTIVATIONS) for name in activations]
    return layers


def _place_loss(job: np.ndarray, own: _Arena, outputs: int, rows: int) -> None:
    job["logits"], job["targets"] = own.matrix(outputs, rows), own.matrix(outputs, rows)
    job["row_weights"] = own.row(rows)


def _blocks(
    layer: np.void,
    number: int,
    sharded: bool,
    dtype: np.dtype,
    density: float | None,
    runs: tuple[int, ...],
) -> list[tuple]:
    offset, inputs, outputs, stride = layer["weights"].item()
    sparse = density is not None and number == 1
    height = -(-inputs // 2) if sharded else _DENSE_BLOCK_ROWS
    if density is not None and sparse:
        # A block's strip should fit the first-level cache, unless rows would rarely touch it.
        strip_bytes = min(stride, WIDEST_STRIP * lanes(dtype)) * dtype.itemsize
        fitting, touched = _FIRST_LEVEL_BYTES // strip_bytes, int(8 / density)
        most = _SECOND_LEVEL_BYTES // (stride * dtype.itemsize)
        height = min(max(fitting, min(touched, most)), inputs // 2 + 1)
    height = round_up(height, ROW_GROUP * (2 if layer["transposed"]["rows"] else 1))

    edges = [0]
    for end in np.cumsum(runs).tolist() if runs else range(height, inputs, height):
        if end - edges[-1] >= height and end < inputs:
            edges.append(end)
    blocks = [(layer["bias"].item(), _UNSET, number, 0, True, True, -1, 1.0, outputs / 10)]
    for cut, (first, last) in enumerate(pairwise([*edges, inputs])):
        region = offset + first * stride, last - first, outputs, stride
        cost = (last - first) * outputs / (10 if sharded else 1)
        cut = cut if sparse else -1
        blocks.append((region, _UNSET, number, first, False, sharded, cut, 1.0, cost))
    return blocks
