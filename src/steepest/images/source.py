"""Training rows that are warped anew in every epoch."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples, Objective, Reader, Warper, examples
from ..network import Network
from ..training.sources import SAMPLE_ROWS
from ..training.state import Recipe, State
from .pixels import Shape, as_stack, grid_of
from .warps import Warps

# Images are warped in slabs, large enough to keep the threads busy but small enough for the cache.
_SLAB_BYTES = 12 << 20


class ImageSet(NamedTuple):
    """Training images as they are stored, with their scaling, targets and weights."""

    rows: ndarray  # One flat row for each image, of bytes or floats.
    shape: Shape
    reader: Reader  # Centres and scales rows that are in the units of the stored ones.
    targets: ndarray
    weights: ndarray | None
    outputs: int

    def examples(self, picks: ndarray, copies: ndarray | None = None) -> Examples:
        """The picked images as they are, or else these warped copies of them."""
        rows = self.reader.rows(self.rows[picks] if copies is None else copies)
        weights = None if self.weights is None else self.weights[picks]
        return examples(rows, self.targets[picks], weights, self.outputs)


def warper_for(rows: ndarray, shape: Shape, warps: Warps) -> Warper:
    """The table of motions has a fixed seed. Each image's choice from it is what is random."""
    grid = grid_of(shape)
    return Warper(rows, grid, warps.motions(grid, np.random.default_rng(0)))


def warped(images: ndarray, warps: Warps, rng: np.random.Generator) -> ndarray:
    """A warped copy of each image in a stack, in the stack's type if that is bytes."""
    stack = as_stack(images)
    rows = stack.reshape(len(stack), -1)
    warper, out = warper_for(rows, stack.shape[1:], warps), np.empty(rows.shape, np.float32)
    warper.warp(np.arange(len(rows)), warper.draw(len(rows), rng), out)
    return (out.round().astype(np.uint8) if images.dtype == np.uint8 else out).reshape(images.shape)


class WarpedSource:
    """The picked images. All randomness comes from the state, so a resumed run sees the same."""

    in_memory = False  # Each epoch has rows of its own.
    density: float | None = None

    def __init__(self, images: ImageSet, picks: ndarray, warps: Warps) -> None:
        self._images, self._picks, self.rows = images, picks, len(picks)
        self._warper = warper_for(images.rows, images.shape, warps)
        self._plain_end = warps.plain_end
        self._slab = np.empty((0, images.rows.shape[1]), np.float32)

    def visit(
        self, state: State, recipe: Recipe, epochs: int
    ) -> Iterator[tuple[Examples, ndarray]]:
        rng = np.random.default_rng(state.rng.randint(2**32, size=2, dtype=np.int64))
        order, draws = rng.permutation(self._picks), self._warper.draw(self.rows, rng)
        warped_epochs = recipe.epochs * (1 - self._plain_end)
        # A draw of zeros leaves an image as it is.
        draws[max(0, round((warped_epochs - state.epoch) * self.rows)) :] = 0
        width = self._slab.shape[1]
        size = max(1, _SLAB_BYTES // (4 * width * recipe.batch_rows)) * recipe.batch_rows
        if len(self._slab) != min(size, self.rows):
            self._slab = np.empty((min(size, self.rows), width), np.float32)
        for start in range(0, self.rows, size):
            picks = order[start : start + size]
            slab = self._slab[: len(picks)]
            self._warper.warp(picks, draws[start : start + size], slab, recipe.threads)
            yield self._images.examples(picks, slab), np.arange(len(picks))[None]

    def sample(self) -> tuple[Examples, ndarray]:
        picks = self._picks[:: self.rows // SAMPLE_ROWS + 1]
        return self._images.examples(picks), np.arange(len(picks))

    def differentiate(self, network: Network, objective: Objective) -> tuple[float, ndarray]:
        """On the images as they are, since L-BFGS needs the same ones at every step."""
        return network.differentiate(self._unwarped, np.arange(self.rows), objective)

    @functools.cached_property
    def _unwarped(self) -> Examples:
        return self._images.examples(self._picks)
