"""Where each matrix lies in the engine's flat arrays."""

import functools
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..products.zeros import WORD
from ..rules.activations import ACTIVATIONS
from ..vectors.host import ROW_GROUP
from ..vectors.kernels import code_of
from .arrays import Arena, round_up
from .division import PART_ROWS, Division, divide
from .records import BLOCK, JOB, LAYER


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
    parameters, scratch, own = Arena(dtype), Arena(dtype), Arena(dtype)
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
    """Both passes and the update. ``to_inputs`` carries the deltas all the way."""
    layers, job = _layers(activations), np.zeros(1, JOB)
    parameters, scratch, own = Arena(dtype), Arena(dtype), Arena(dtype)
    division, sparse = divide(sizes, dtype, batch_rows, density, runs), density is not None
    for name in ("wave_rows", "part_rows", "shard_rows", "middle"):
        job[name] = getattr(division, name)
    job["sweep_rows"], job["all_small"] = PART_ROWS, all(division.small) and not to_inputs
    layers["small"][1:], layers["flipped"][-1] = division.small, division.flipped

    small_size = _place_parameters(layers, sizes, parameters)
    rows, middle = division.wave_rows, division.middle
    if not sparse:
        layers[0]["values"] = scratch.matrix(rows, middle or sizes[0])
    if middle:
        job["second_inputs"] = scratch.matrix(rows, sizes[0] - middle)
        job["second_half"] = scratch.matrix(rows, sizes[1])
    if to_inputs:
        layers[0]["deltas"] = scratch.matrix(rows, sizes[0])
    _place_passes(layers[1:], sizes[1:], rows, scratch)
    job["zeros"] = scratch.row(max(sizes))
    job["unpadded"] = scratch.row(sizes[-2] if division.flipped else 0)
    _place_transposes(layers, sizes, own)
    _place_loss(job, own, sizes[-1], PART_ROWS)
    blocks = _blocks(layers, division, sparse, own)
    return Layout(layers, blocks, job, parameters.size, small_size, scratch.size, own.size)


def _layers(activations: tuple[str, ...]) -> np.ndarray:
    layers = np.zeros(len(activations) + 1, LAYER)
    layers["activation"][1:] = [code_of(name, ACTIVATIONS) for name in activations]
    return layers


def _place_parameters(layers: np.ndarray, sizes: tuple[int, ...], parameters: Arena) -> int:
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


def _place_passes(layers: np.ndarray, sizes: tuple[int, ...], rows: int, scratch: Arena) -> None:
    for layer, (units, above) in zip(layers[:-1], pairwise(sizes), strict=True):
        layer["values"] = scratch.matrix(rows, units)
        layer["slopes"] = scratch.matrix(rows, units)
        # A shallow product writes each delta once, after reading its slope, and so can replace it.
        layer["deltas"] = layer["slopes"] if above <= WORD else scratch.matrix(rows, units)
    layers[-1]["values"] = layers[-1]["deltas"] = scratch.matrix(rows, sizes[-1])


def _place_transposes(layers: np.ndarray, sizes: tuple[int, ...], own: Arena) -> None:
    """One is needed at a time, so they all lie at the start."""
    room = 0
    for (below, layer), (inputs, outputs) in zip(pairwise(layers), pairwise(sizes), strict=True):
        if below["deltas"]["rows"] and not layer["flipped"]:
            own.size = 0
            layer["transposed"] = own.matrix(outputs, inputs)
            room = max(room, own.size)
    own.size = room


def _place_loss(job: np.ndarray, own: Arena, outputs: int, rows: int) -> None:
    job["logits"], job["targets"] = own.matrix(outputs, rows), own.matrix(outputs, rows)
    job["row_weights"] = own.row(rows)


def _blocks(layers: np.ndarray, division: Division, sparse: bool, own: Arena) -> np.ndarray:
    listed = []
    for number, (layer, edges) in enumerate(zip(layers[1:], division.edges, strict=True), start=1):
        offset, _, columns, stride = layer["weights"].item()
        bias = layer["bias"].item()
        listed.append((bias, bias, number, 0, True, True, -1, 1.0))
        for place, (first, last) in enumerate(pairwise(edges)):
            region = offset + first * stride, last - first, columns, stride
            cut = place if sparse and number == 1 else -1
            listed.append((region, region, number, first, False, layer["small"], cut, 1.0))
    blocks = np.array(listed, BLOCK)
    sums = blocks["sums"]  # Each has its block's shape, and they all lie in one place.
    sizes = round_up(sums["rows"], ROW_GROUP) * sums["stride"] + sums["columns"]
    sums["offset"] = own.row(sizes.max())[0]
    return blocks
