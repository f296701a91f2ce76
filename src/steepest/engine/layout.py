"""Where each matrix lies in the engine's flat arrays, and how the update is cut into blocks."""

import functools
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .activations import ACTIVATIONS
from .host import CACHE_LINE, ROW_GROUP, lanes
from .kernels import code_of
from .products import WIDEST_STRIP
from .records import BLOCK, JOB, LAYER
from .zeros import MOST_ROWS

Region = tuple[int, int, int, int]

# Kernels may read this many numbers past the end of unpadded parameters.
SLACK = 16
_WAVE_BYTES = 600_000  # Of inputs, which are read twice and so should stay in cache.
_GAP_BYTES = 4096
_UNSET = (0, 0, 0, 0)
_PART_ROWS, _SHARD_ROWS = 128, 32
_SMALL_LAYER, _SMALL_FIRST = 70_000, 17_000
# With fewer multiplications in a wave than this, threads spend longer meeting than working.
WORTH_A_THREAD = 75_000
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


def apart(rows: tuple[int, ...], size: int, dtype: np.dtype) -> np.ndarray:
    """A row for each thread. The gaps stop one core's prefetcher from stealing another's lines."""
    return aligned((*rows, size + _GAP_BYTES // dtype.itemsize), dtype)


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
    small_size: int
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
    return Layout(layers, np.zeros(0, BLOCK), job, parameters.size, 0, scratch.size, own.size)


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
    sparse = density is not None
    _choose_forms(layers, sizes, own.lanes, sparse)
    _divide_batch(job, layers, sizes, dtype, batch_rows, sparse, to_inputs)
    small_size = _place_parameters(layers, sizes, parameters)
    _place_passes(job, layers, sizes, scratch, own, sparse, to_inputs)
    _place_loss(job, own, sizes[-1], _PART_ROWS)

    edges = [_edges(layer, dtype) for layer in layers[1:]]
    if density is not None:
        edges[0] = _sparse_edges(layers[1], dtype, density, runs)
    elif middle := int(job["middle"][0]):
        edges[0] = _even_edges(0, middle)[:-1] + _even_edges(middle, sizes[0])
    blocks = _blocks(layers, edges, sparse, own)
    return Layout(layers, blocks, job, parameters.size, small_size, scratch.size, own.size)


def _choose_forms(layers: np.ndarray, sizes: tuple[int, ...], lanes: int, sparse: bool) -> None:
    """Which layers are small, and whether the last is flipped."""
    for layer, (inputs, outputs) in zip(layers[1:], pairwise(sizes), strict=True):
        layer["small"] = inputs * round_up(outputs, lanes) <= _SMALL_LAYER and inputs <= MOST_ROWS
    if len(sizes) > 2 and sizes[-1] <= 1.5 * lanes and sizes[-2] >= 4 * lanes:
        layers[-1]["flipped"] = layers[-1]["small"] = True
    if sizes[0] >= max(_HALVED_INPUTS, sizes[1]) and sizes[0] * sizes[1] > _SMALL_FIRST:
        layers[1]["small"] = False
    layers[1]["small"] &= not sparse


def _divide_batch(
    job: np.ndarray,
    layers: np.ndarray,
    sizes: tuple[int, ...],
    dtype: np.dtype,
    batch_rows: int,
    sparse: bool,
    to_inputs: bool,
) -> None:
    wave = batch_rows
    if batch_rows > MOST_ROWS:
        fitting = MOST_ROWS if sparse else _WAVE_BYTES // (sizes[0] * dtype.itemsize)
        wave = min(MOST_ROWS, round_up(max(fitting, 1), _PART_ROWS))
    # Parts cost time to add, so they are few; but two at least, if a second thread would pay.
    shard = part = _PART_ROWS
    if wave * sum(a * b for a, b in pairwise(sizes)) >= 2 * WORTH_A_THREAD:
        part = min(part, round_up(-(-wave // 2), ROW_GROUP))
        shard = min(part, _SHARD_ROWS)
    job["wave_rows"], job["part_rows"], job["shard_rows"] = wave, part, shard
    job["sweep_rows"], job["all_small"] = _PART_ROWS, layers["small"][1:].all() and not to_inputs
    if not (sparse or layers[1]["small"]) and sizes[0] >= max(_HALVED_INPUTS, sizes[1]):
        line = CACHE_LINE // dtype.itemsize
        job["middle"] = round_up(sizes[0] // 2 - line // 2, max(line, ROW_GROUP))


def _place_parameters(layers: np.ndarray, sizes: tuple[int, ...], parameters: _Arena) -> int:
    """Small ones come first, so that replicas and parts need no others. Returns their size."""
    shapes = list(zip(layers[1:], pairwise(sizes), strict=True))
    for layer, shape in shapes:
        layer["bias"] = parameters.row(shape[1])
        if layer["small"]:
            layer["weights"] = parameters.matrix(*(shape[::-1] if layer["flipped"] else shape))
    small_size = parameters.size
    for layer, shape in shapes:
        if not layer["small"]:
            layer["weights"] = parameters.matrix(*shape)
    return small_size


def _place_passes(
    job: np.ndarray,
    layers: np.ndarray,
    sizes: tuple[int, ...],
    scratch: _Arena,
    own: _Arena,
    sparse: bool,
    to_inputs: bool,
) -> None:
    rows, middle, room = int(job["wave_rows"][0]), int(job["middle"][0]), 0
    for number, (inputs, outputs) in enumerate(pairwise(sizes), start=1):
        layer, below = layers[number], layers[number - 1]
        if number > 1 or not sparse:
            below["values"] = scratch.matrix(rows, middle if middle and number == 1 else inputs)
        if number > 1:
            below["slopes"] = scratch.matrix(rows, inputs)
        if number > 1 or to_inputs:
            below["deltas"] = scratch.matrix(rows, inputs)
            if not layer["flipped"]:
                own.size = 0  # One is needed at a time, so they all share a place.
                layer["transposed"] = own.matrix(outputs, inputs)
                room = max(room, own.size)
    own.size = room
    layers[-1]["values"] = layers[-1]["deltas"] = scratch.matrix(rows, sizes[-1])
    job["zeros"] = scratch.row(max(*sizes[not to_inputs :], 0))
    if layers[-1]["flipped"]:
        job["unpadded"] = scratch.row(sizes[-2])
    if middle:
        job["second_inputs"] = scratch.matrix(rows, sizes[0] - middle)
        job["second_half"] = scratch.matrix(rows, sizes[1])


def _layers(activations: tuple[str, ...]) -> np.ndarray:
    layers = np.zeros(len(activations) + 1, LAYER)
    layers["activation"][1:] = [code_of(name, ACTIVATIONS) for name in activations]
    return layers


def _place_loss(job: np.ndarray, own: _Arena, outputs: int, rows: int) -> None:
    job["logits"], job["targets"] = own.matrix(outputs, rows), own.matrix(outputs, rows)
    job["row_weights"] = own.row(rows)


def _even_edges(start: int, stop: int) -> list[int]:
    """An even number of blocks, of nearly one height, so that threads get equal shares."""
    count, groups = round_up(-(-(stop - start) // _DENSE_BLOCK_ROWS), 2), (stop - start) / ROW_GROUP
    return sorted({start + round(groups * n / count) * ROW_GROUP for n in range(count)} - {stop}) + [stop]


def _edges(layer: np.void, dtype: np.dtype) -> list[int]:
    rows = int(layer["weights"]["rows"])
    return [0, rows] if layer["flipped"] else _even_edges(0, rows)


def _sparse_edges(
    layer: np.void, dtype: np.dtype, density: float, runs: tuple[int, ...]
) -> list[int]:
    """A block's strip should fit the first-level cache, unless rows would rarely touch it."""
    _, inputs, _, stride = layer["weights"].item()
    strip_bytes = min(stride, WIDEST_STRIP * lanes(dtype)) * dtype.itemsize
    fitting, touched = _FIRST_LEVEL_BYTES // strip_bytes, int(8 / density)
    most = _SECOND_LEVEL_BYTES // (stride * dtype.itemsize)
    height = round_up(min(max(fitting, min(touched, most)), inputs // 2 + 1), ROW_GROUP)
    edges = [0]
    for end in np.cumsum(runs).tolist() if runs else range(height, inputs, height):
        if end - edges[-1] >= height and end < inputs:
            edges.append(end)
    return [*edges, inputs]


def _blocks(layers: np.ndarray, edges: list[list[int]], sparse: bool, own: _Arena) -> np.ndarray:
    blocks = []
    for number, layer in enumerate(layers[1:], start=1):
        offset, _, columns, stride = layer["weights"].item()
        bias, small = layer["bias"].item(), layer["small"]
        blocks.append((bias, _UNSET, number, 0, True, True, -1, 1.0, bias[2]))
        for cut, (first, last) in enumerate(pairwise(edges[number - 1])):
            region = offset + first * stride, last - first, columns, stride
            cost = (last - first) * columns
            cut = cut if sparse and number == 1 else -1
            blocks.append((region, _UNSET, number, first, False, small, cut, 1.0, cost))
    result = np.array(blocks, BLOCK)
    regions = result["sums"] = result["region"]
    largest = np.maximum(round_up(regions["rows"], ROW_GROUP) * regions["stride"], regions["columns"])
    result["sums"]["offset"] = own.row(largest.max())[0]
    return result
