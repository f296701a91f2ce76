"""Where each matrix lies in the engine's flat arrays: parameters, scratch and private memory."""

import functools
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..products.mixed import PANEL_COLUMNS, PANEL_DEPTH
from ..products.tiles import ROW_GROUP
from ..rules.activations import ACTIVATIONS
from ..vectors import code_of
from .arena import Arena, round_up
from .division import SECTIONS, Division, assign_blocks, divide
from .records import BLOCK, JOB, LAYER, REGION

LOSS_ROWS = 32  # The loss takes this many rows at a time, so that their logits stay in cache.


@dataclass(frozen=True, eq=False)
class Layout:
    layers: np.ndarray
    blocks: np.ndarray
    job: np.ndarray
    parameter_size: int
    small_size: int  # The first so many parameters are those of small layers.
    scratch_size: int
    private_size: int = 0
    sections: np.ndarray | None = None


@functools.lru_cache(64)
def for_inference(
    sizes: tuple[int, ...],
    activations: tuple[str, ...],
    dtype: np.dtype,
    rows: int,
    sparse: bool,
    padded: bool,
) -> Layout:
    """A forward pass, on a padded copy of the parameters or on the network's own.

    It has one thread, so its private memory is part of its scratch.
    """
    layers, job = _layers(activations), np.zeros(1, JOB)
    parameters, scratch = Arena(dtype), Arena(dtype)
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
    job["micro_rows"] = rows
    _place_loss(job, scratch, sizes[-1], rows)
    return Layout(layers, np.zeros(0, BLOCK), job, parameters.size, 0, scratch.size)


@functools.lru_cache(64)
def for_training(
    sizes: tuple[int, ...],
    activations: tuple[str, ...],
    dtype: np.dtype,
    batch_rows: int,
    density: float | None,
    input_groups: tuple[int, ...],
    may_mix: bool,
    to_inputs: bool,
) -> Layout:
    """Both passes and the update. ``to_inputs`` carries the deltas back to the inputs."""
    layers, job = _layers(activations), np.zeros(1, JOB)
    parameters, scratch, private = Arena(dtype), Arena(dtype), Arena(dtype)
    division = divide(sizes, dtype, batch_rows, density, input_groups, may_mix)
    for name in ("micro_rows", "partial_rows", "shard_rows", "section_inputs"):
        job[name] = getattr(division, name)
    job["all_small"] = all(division.small) and not to_inputs
    layers["small"][1:], layers["mixed"][1:] = division.small, division.mixed
    layers["transposed"][-1] = division.transposed

    small_size = _place_parameters(layers, sizes, parameters)
    rows, section = division.micro_rows, division.section_inputs
    widths = [section] * (SECTIONS - 1) if section else []
    widths = [*widths, sizes[0] - sum(widths)] if density is None else []
    sections = np.array([scratch.matrix(rows, width) for width in widths], REGION)
    if section:
        job["odd_sums"] = scratch.matrix(rows, sizes[1])
    if to_inputs:
        layers[0]["deltas"] = scratch.matrix(rows, sizes[0])
    _place_passes(layers[1:], sizes[1:], rows, scratch)
    job["zeros"] = scratch.row(max(sizes))
    job["real_inputs"] = scratch.row(sizes[-2] if division.transposed else 0)
    _place_transposes(layers, sizes, private)
    _place_loss(job, private, sizes[-1], rows)
    blocks = _blocks(layers, division, sections, private)
    if any(division.mixed):
        _place_panels(job, private, rows, int(blocks["region"]["rows"].max()))
    totals = parameters.size, small_size, scratch.size, private.size
    return Layout(layers, blocks, job, *totals, sections)


@functools.lru_cache(64)
def block_owners(places: Layout, partials: int, threads: int) -> np.ndarray:
    return assign_blocks(places.blocks, partials, threads)


def _layers(activations: tuple[str, ...]) -> np.ndarray:
    layers = np.zeros(len(activations) + 1, LAYER)
    for layer, name in zip(layers, ("identity", *activations), strict=True):
        layer["floor"] = 0 if name == "relu" else -np.inf
        layer["activation"] = code_of("identity" if name == "relu" else name, ACTIVATIONS)
    return layers


def _place_parameters(layers: np.ndarray, sizes: tuple[int, ...], parameters: Arena) -> int:
    """Small ones come first, so that replicas and partials need no others. Returns their size."""
    shapes = list(zip(layers[1:], pairwise(sizes), strict=True))
    for layer, shape in shapes:
        layer["bias"] = parameters.row(shape[1])
        if layer["small"]:
            layer["weights"] = parameters.matrix(*(shape[::-1] if layer["transposed"] else shape))
    small_size = parameters.size
    for layer, shape in shapes:
        if not layer["small"]:
            layer["weights"] = parameters.matrix(*shape)
    return small_size


def _place_passes(layers: np.ndarray, sizes: tuple[int, ...], rows: int, scratch: Arena) -> None:
    for layer, units in zip(layers[:-1], sizes, strict=False):
        layer["values"], layer["deltas"] = scratch.matrix(rows, units), scratch.matrix(rows, units)
        if layer["floor"] < 0:
            layer["slopes"] = scratch.matrix(rows, units)
    layers[-1]["values"] = layers[-1]["deltas"] = scratch.matrix(rows, sizes[-1])


def _place_transposes(layers: np.ndarray, sizes: tuple[int, ...], private: Arena) -> None:
    """Only one is needed at a time, so they overlap."""
    start = end = private.size
    for (below, layer), (inputs, outputs) in zip(pairwise(layers), pairwise(sizes), strict=True):
        if below["deltas"]["rows"] and not (layer["transposed"] or layer["mixed"]):
            private.size = start
            layer["weights_transposed"] = private.matrix(outputs, inputs)
            end = max(end, private.size)
    private.size = end


def _place_loss(job: np.ndarray, private: Arena, outputs: int, rows: int) -> None:
    for name in ("logits", "targets"):
        job[name] = private.matrix(outputs, LOSS_ROWS)
    job["row_losses"] = private.row(rows)


def _place_panels(job: np.ndarray, private: Arena, rows: int, block_rows: int) -> None:
    pairs = PANEL_DEPTH // 2
    job["left_panel"] = private.matrix(rows, pairs)
    job["left_transposed_panel"] = private.matrix(pairs, block_rows)
    job["right_panel"] = private.matrix(pairs, PANEL_COLUMNS)
    job["right_transposed_panel"] = private.matrix(PANEL_COLUMNS, pairs)


def _blocks(
    layers: np.ndarray, division: Division, sections: np.ndarray, private: Arena
) -> np.ndarray:
    """Each layer's bias, and then its weights. There are no ``sections`` if the input is sparse."""
    blocks = np.zeros(sum(map(len, division.edges)), BLOCK)
    blocks["sparse_number"], blocks["section"], blocks["rate_factor"] = -1, -1, 1
    unfilled = iter(blocks)
    for number, (layer, edges) in enumerate(zip(layers[1:], division.edges, strict=True), start=1):
        bias = next(unfilled)
        bias["region"], bias["layer"] = layer["bias"], number
        bias["is_bias"] = bias["small"] = True
        offset, _, columns, stride = layer["weights"].item()
        for place, (first, last) in enumerate(pairwise(edges)):
            block, inputs, skipped = next(unfilled), layers[number - 1]["values"], first
            block["region"] = offset + first * stride, last - first, columns, stride
            block["layer"], block["first_row"], block["small"] = number, first, layer["small"]
            if number == 1 and not len(sections):
                block["sparse_number"] = place
            elif number == 1 and division.section_inputs:
                block["section"] = section = min(first // division.section_inputs, SECTIONS - 1)
                inputs, skipped = sections[section], first - section * division.section_inputs
            elif number == 1:
                inputs = sections[0]
            block["inputs"] = inputs
            block["inputs"]["offset"] += skipped
    blocks["sums"] = blocks["region"]
    sums = blocks["sums"]  # Each has its block's shape, and they overlap.
    sizes = round_up(sums["rows"], ROW_GROUP) * sums["stride"] + sums["columns"]
    sums["offset"] = private.row(sizes.max())[0]
    return blocks
