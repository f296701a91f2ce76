"""Mini-batch training on the workers of a Dask cluster.

The rows are dealt once into blocks that each mirror the whole, and a block then stays on its
worker. In a round, every worker takes many steps from the same weights. Their results
are averaged, and the next round starts a little beyond that average, in the direction in which it
has been moving (Chen and Huo, 2016; Douillard et al., 2023). Only weights travel.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples
from ..network import Network
from . import cluster_tasks
from .chunks import ChunkSource
from .dataset import Dataset
from .epochs import step_rates
from .guard import Guard
from .state import Hooks, Recipe, State
from .stopping import end_epoch

_BLOCK_BYTES = 1 << 28  # A worker that is short of memory spills whole blocks to its disk.
_ROUND_STEPS, _EARLY_EPOCHS = (16, 1000), 10
_LEAST_BATCH, _MOST_MOMENTUM = 64, 0.85


def cluster_of(data: Dataset) -> Any:
    """The client that computes a Dask array, if it has one."""
    if not data.on_dask:
        return None
    import dask.base

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if hasattr(client, "nthreads") else None


class _Plan(NamedTuple):
    recipe: Recipe  # A worker's own.
    round_steps: int
    momentum: float

    @classmethod
    def of(cls, recipe: Recipe, rows: int, workers: int) -> "_Plan":
        """Each worker takes only a share of an epoch's steps, yet must get as far as one would.

        An average is less noisy than one worker's weights. So it can be followed with momentum, and
        can come from smaller batches and, under Adam, from longer steps.
        """
        batch = min(recipe.batch_rows, max(_LEAST_BATCH, 2 * recipe.batch_rows // workers))
        longer = min(2, math.sqrt(workers * batch / recipe.batch_rows))
        rate = recipe.rate * (longer if recipe.optimiser.rule == "adam" else 1)
        # Momentum takes some rounds to build up. More workers rely on it more, until it is capped.
        early_steps = min(recipe.epochs, _EARLY_EPOCHS) * rows / workers / batch
        round_steps = int(np.clip(early_steps / (3 * min(workers, 8) ** 2), *_ROUND_STEPS))
        momentum = min(1 - 1 / workers, _MOST_MOMENTUM)
        return cls(recipe._replace(batch_rows=batch, rate=rate), round_steps, momentum)


class ClusterSource(ChunkSource):
    """Its ``train`` takes the place of the loop over epochs."""

    def __init__(self, data: Dataset, encode: Callable[..., Examples], held: float) -> None:
        super().__init__(data, encode, held)
        self._client = cluster_of(data)

    def train(
        self, network: Network, state: State, recipe: Recipe, hooks: Hooks, until: int, guard: Guard
    ) -> None:
        if not state.epoch:
            # Each worker's share must hold a batch. A resumed fit keeps the count that it had.
            count = max(1, min(len(self._workers()), self.rows // max(recipe.batch_rows, 100)))
            state.extras = {"shares": np.array(count), "velocity": 0 * network.parameters}
        shares = int(state.extras["shares"])
        plan, (blocks, sizes) = _Plan.of(recipe, self.rows, shares), self._deal(shares)
        while state.epoch < until and not state.stopped:
            workers, total, done = self._workers(), 0.0, 0
            for work in _rounds(sizes, state, plan):
                ahead = network.parameters + plan.momentum * state.extras["velocity"]
                tasks = []
                for share, (block, rows, rates) in enumerate(work):
                    address, threads = workers[share % len(workers)]
                    job = cluster_tasks.Round(rows, rates, int(state.rng.randint(2**31)), threads)
                    given = blocks[share][block], network.shape, plan.recipe, ahead, job
                    tasks.append(self._submit(address, cluster_tasks.train_round, *given))
                results = self._client.gather(tasks)
                for (_, rows, rates), (_, loss) in zip(work, results, strict=True):
                    guard.check(loss)
                    total += loss * (rows.stop - rows.start)
                    done += rows.stop - rows.start
                    state.steps += rates.size
                average = np.mean([parameters for parameters, _ in results], axis=0)
                state.extras = state.extras | {"velocity": average - network.parameters}
                network.parameters = average
                if hooks.within_epoch:
                    hooks.within_epoch(state.epoch + done / self.rows)
            state.rows_seen += done
            end_epoch(network, state, recipe, hooks, total / done)

    def _workers(self) -> list[tuple[str, int]]:
        """The address and the thread count of each worker that is alive now."""
        self._client.wait_for_workers(1)
        return sorted(self._client.nthreads().items())

    def _submit(self, address: str, task: Callable, *arguments: Any) -> Any:
        return self._client.submit(
            task, *arguments, workers=[address], allow_other_workers=True, pure=False
        )

    def _deal(self, shares: int) -> tuple[list[list[Any]], ndarray]:
        """For each share of the rows, futures of its blocks, and how many rows each holds."""
        import dask

        data, workers = self._data, self._workers()
        each = math.ceil(data.arrays[0].nbytes / shares / _BLOCK_BYTES)
        count, held = shares * each, np.r_[tuple(self.held_out)].astype(np.int64)
        cut, pieces = dask.delayed(functools.partial(cluster_tasks.cut, self._encode)), []
        for rows, arrays in data.partitions():
            held_here = held[slice(*held.searchsorted([rows.start, rows.stop]))] - rows.start
            pieces += [cut(rows.start, held_here, block, count, *arrays) for block in range(count)]
        pieces = self._client.compute(pieces)
        blocks = [
            self._submit(
                workers[n // each % len(workers)][0], cluster_tasks.join, n, *pieces[n::count]
            )
            for n in range(count)
        ]
        sizes = self._client.gather(self._client.map(cluster_tasks.count_rows, blocks))
        return [blocks[n : n + each] for n in range(0, count, each)], np.reshape(
            sizes, (shares, each)
        )


def _rounds(
    sizes: ndarray, state: State, plan: _Plan
) -> Iterator[list[tuple[int, slice, ndarray]]]:
    """An epoch's rounds, in random order: for each share, a block, rows of it, and their rates."""
    recipe = plan.recipe
    spans = max(1, round(sizes.mean() / recipe.batch_rows / plan.round_steps))
    totals, done = sizes.sum(axis=1).tolist(), [0] * len(sizes)
    for block in state.rng.permutation(sizes.shape[1]).tolist():
        for span in state.rng.permutation(spans).tolist():
            work = []
            for share, size in enumerate(sizes[:, block].tolist()):
                rows = slice(size * span // spans, size * (span + 1) // spans)
                first, done[share] = done[share], done[share] + rows.stop - rows.start
                work.append(
                    (block, rows, step_rates(state, recipe, 1, first, done[share], totals[share]))
                )
            yield work
