"""Warp images as their rows are gathered, by bilinear interpolation.

An image is a flat row of entries, one for each channel of each pixel. Each entry of the result is
read from its own place in the original, and so needs the four entries around that place. Reading
from scattered places is the slow part. So each image is first rewritten with every entry beside
its three neighbours, as four bfloat16 numbers in 64 bits, and one gather then fetches all four.
bfloat16 holds any byte exactly. Floats are rounded, so a common level is taken off them first.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..support.threads import share_out
from .rows import frozen
from .vectors import FLOAT32, INT32, Array, Value, entry_point, kernel, loop, maximum, minimum, when
from .vectors.host import VECTOR_BYTES
from .vectors.values import shuffle

PIXEL_TYPES = tuple(map(np.dtype, ("uint8", "float32", "float64")))
_LANES = VECTOR_BYTES // 4
_UPPER_HALF = -(1 << 16)  # The bits of a float32 that make a bfloat16.
_ENTRIES_WORTH_A_THREAD = 200_000


class Grid(NamedTuple):
    """Where a row's entries lie in the image. Entry i is at ``first[i] + x·right + y·down``."""

    x: ndarray  # Each entry's column,
    y: ndarray  # its line,
    first: ndarray  # and the position of its channel's top left entry.
    width: int
    height: int
    right: int
    down: int


class Motions(NamedTuple):
    """A table of ways to move pixels, from which each image draws its own."""

    # Shape (maps, 2, 3). A pixel at (x, y) is read from map @ (x, y, 1).
    maps: ndarray
    # Shape (fields, entries). An image adds the difference of two fields to x, and of two to y.
    fields: ndarray


class _Task(NamedTuple):
    """One thread's share."""

    images: ndarray  # Shape (images, entries).
    picks: ndarray  # The image for each row of `out`,
    draws: ndarray  # and the numbers of its map and its four fields.
    rounded: ndarray  # Scratch for one image: 32 bits an entry, and zeros below its last line.
    packed: ndarray  # Scratch for one image: 64 bits an entry.
    out: ndarray


def _as_words(array: Array) -> Array:
    return Array(array.data, INT32, array.shape, [4])


def _vectors_of(row: Array) -> Iterator[tuple[Value, Value | None]]:
    """The position of each vector of a row, with a mask if it is the last and is cut short."""
    whole = row.shape[0] // _LANES * _LANES
    for position in loop(0, whole, _LANES):
        yield position, None
    with when(whole < row.shape[0]):
        yield whole, _as_words(row).zeros().lane_numbers() < row.shape[0] - whole


def _round(image: Array, upcoming: Array, level: Value, rounded: Array) -> None:
    """rounded = image − level, as bfloat16 in the upper half of 32 bits. Prefetches a later one."""
    for i, mask in _vectors_of(image):
        upcoming.prefetch(i)
        pixels = image.vector(i, lanes=_LANES) if mask is None else image.masked_vector(mask, i)
        if image.itemsize == 1:
            pixels = pixels.astype(INT32) & 255
        bits = (pixels.astype(FLOAT32) - level).view(INT32)
        rounded[i] = (bits + (1 << 15)) & _UPPER_HALF


def _pack(rounded: Array, grid: Grid, packed: Array) -> None:
    """packed[i] holds entry i, the one to its right, and the two below them."""
    for i in loop(0, packed.shape[0], _LANES):
        upper, lower = (
            rounded.vector(line) | rounded.vector(line + grid.right) >> 16
            for line in (i, i + grid.down)
        )
        pairs = shuffle(upper, lower, [n // 2 + n % 2 * _LANES for n in range(2 * _LANES)])
        _as_words(packed)[2 * i] = pairs


def _between(first: Value, second: Value, share: Value) -> Value:
    return first + share * (second - first)


def _sample(
    packed: Array, level: Value, grid: Any, affine: Array, fields: Array, draw: Array, out: Array
) -> None:
    """out[i] is the image at the place that entry i maps to. Beyond an edge, the edge goes on."""
    weights = [[affine[axis, n] for n in range(3)] for axis in range(2)]
    chosen = [(draw[1], draw[2]), (draw[3], draw[4])]
    for i, mask in _vectors_of(out):
        x, y, corner, shares = grid.x.vector(i), grid.y.vector(i), grid.first.vector(i), []
        axes = (grid.width, grid.right), (grid.height, grid.down)
        for (a, b, c), (plus, minus), (size, step) in zip(weights, chosen, axes, strict=True):
            place = x * a + (y * b + (fields.vector(plus, i) - fields.vector(minus, i) + c))
            place = minimum(maximum(place, 0), size - 1)
            whole = place.astype(INT32)
            corner += whole * step
            shares.append(place - whole.astype(FLOAT32))
        out.prefetch(i + 2 * out.rows, to_write=True)  # Two rows on.
        pairs, lines = packed.gather(corner).reinterpreted(INT32), []
        for half in range(2):
            pair = shuffle(pairs, pairs, list(range(half, 2 * _LANES, 2)))
            left, right = (pair & _UPPER_HALF).view(FLOAT32), (pair << 16).view(FLOAT32)
            lines.append(_between(left, right, shares[0]))
        result = _between(lines[0], lines[1], shares[1]) + level
        if mask is None:
            out[i] = result
        else:
            out.store_masked(mask, result, i)


@kernel
def _warp_rows(task: Any, level: Value, grid: Grid, motions: Any) -> None:
    images, picks, draws, rounded, packed, out = task
    for i in loop(0, picks.rows):
        _round(images[picks[i]], images[picks[minimum(i + 2, picks.rows - 1)]], level, rounded)
        _pack(rounded, grid, packed)
        _sample(packed, level, grid, motions.maps[draws[i, 0]], motions.fields, draws[i], out[i])


@entry_point
def _warp(task: _Task, level: float, grid: Grid, motions: Motions) -> None:
    _warp_rows(task, level, grid, motions)


def _padded(array: ndarray, dtype: type) -> ndarray:
    """With zeros up to a whole number of vectors."""
    result = np.zeros((*array.shape[:-1], -(-array.shape[-1] // _LANES) * _LANES), dtype)
    result[..., : array.shape[-1]] = array
    return frozen(result, dtype)


class Warper:
    """Makes warped float32 rows from a matrix of images, which it reads in place."""

    def __init__(self, images: ndarray, grid: Grid, motions: Motions) -> None:
        entries = images.shape[1]
        last = grid.first.max() + (grid.width - 1) * grid.right + (grid.height - 1) * grid.down
        # Compiled code has no bounds checks.
        if not (
            images.dtype in PIXEL_TYPES
            and {len(each) for each in (*grid[:3], motions.fields.T)} == {entries}
            and min(grid.first.min(), *grid[3:]) >= 0
            and last < entries < 2**24
            and motions.maps.shape[1:] == (2, 3)
            and all((abs(array) < 1e9).all() for array in (grid.x, grid.y, *motions))
        ):
            raise ValueError("These images do not fit the grid or the motions.")
        self._images = frozen(images, images.dtype)
        self._level = float(images[0].min())
        x, y = _padded(grid.x, np.float32), _padded(grid.y, np.float32)
        self._grid = Grid(x, y, _padded(grid.first, np.int32), *map(int, grid[3:]))
        self._motions = Motions(
            frozen(motions.maps, np.float32), _padded(motions.fields, np.float32)
        )

    def draw(self, count: int, rng: np.random.Generator) -> ndarray:
        """For each of ``count`` images, the numbers of one map and of four fields."""
        draws = rng.integers(len(self._motions.fields), size=(count, 5), dtype=np.int32)
        draws[:, 0] = rng.integers(len(self._motions.maps), size=count, dtype=np.int32)
        return draws

    def warp(self, picks: ndarray, draws: ndarray, out: ndarray, threads: int = 1) -> None:
        """Fill row i of ``out`` with image ``picks[i]``, moved as ``draws[i]`` says."""
        picks, draws = frozen(picks, np.int64), frozen(draws, np.int32)
        if not (
            out.shape == (len(picks), self._images.shape[1])
            and out.dtype == np.float32
            and out.flags.c_contiguous
            and draws.shape == (len(picks), 5)
            and picks.view(np.uint64).max() < len(self._images)
            and draws.view(np.uint32)[:, 0].max() < len(self._motions.maps)
            and draws.view(np.uint32)[:, 1:].max() < len(self._motions.fields)
        ):
            raise ValueError("These picks and draws do not fit the images.")
        run, grid = _warp(self._images.dtype), self._grid

        def warp_part(part: slice) -> None:
            rounded = np.zeros(len(grid.x) + grid.right + grid.down, np.int32)
            packed = np.empty(len(grid.x), np.int64)
            task = _Task(self._images, picks[part], draws[part], rounded, packed, out[part])
            run(task, self._level, grid, self._motions)

        threads = max(1, min(threads, out.size // _ENTRIES_WORTH_A_THREAD))
        size = -(-len(picks) // threads)
        share_out(warp_part, [slice(n, n + size) for n in range(0, len(picks), size)], threads)
