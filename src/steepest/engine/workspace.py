"""The engine's padded copy of a network, its optimiser's moments, and its scratch."""

import functools
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..memory import require_memory
from . import layout, runs
from .gather import ENTRY_GROUP
from .layout import aligned, apart, round_up
from .records import PLANES, Entries, Examples, Memory, Plan, numpy_view
from .rows import count_rows, frozen
from .settings import Objective, Optimiser, Shape
from .shards import count_shards
from .step import train
from .team import Team
from .updates import MOMENTS

_FIRST_SLICE_WORK = 20_000_000
_LOSSES_APART = 16
_NO_WEIGHTS = np.zeros(0)


def padded_views(flat: ndarray, layers: ndarray) -> list[tuple[ndarray, ndarray]]:
    def weights(layer: np.void) -> ndarray:
        stored = numpy_view(flat, layer["weights"])
        return stored.T if layer["flipped"] else stored

    return [(weights(layer), numpy_view(flat, layer["bias"])) for layer in layers]


def pad(shape: Shape, flat: ndarray, views: list[tuple[ndarray, ndarray]]) -> None:
    for layer, (weights, bias) in zip(shape.split(flat), views, strict=True):
        weights[:], bias[:] = layer[:-1], layer[-1]


def unpad(shape: Shape, views: list[tuple[ndarray, ndarray]], flat: ndarray) -> ndarray:
    for layer, (weights, bias) in zip(shape.split(flat), views, strict=True):
        layer[:-1], layer[-1:] = weights, bias
    return flat


class Workspace:
    """Takes training steps. Use it inside ``with workspace.team:``, from one thread."""

    def __init__(
        self,
        shape: Shape,
        dtype: np.dtype,
        objective: Objective,
        optimiser: Optimiser,
        batch_rows: int,
        density: float | None,
        threads: int,
        to_inputs: bool = False,
    ) -> None:
        self.shape, self.dtype, self.batch_rows = shape, dtype, batch_rows
        places = layout.for_training(*shape, dtype, batch_rows, density, optimiser.runs, to_inputs)
        scratch_bytes = (places.scratch_size + places.own_size) * dtype.itemsize
        require_memory(
            scratch_bytes, f"A batch of {batch_rows:,} rows through layers of {shape.sizes}"
        )
        self._jobs, self._layers = places.job.copy(), places.layers.copy()
        self._blocks, self._job = places.blocks.copy(), self._jobs[0]
        objective.write(self._job, shape.sizes[-1])
        optimiser.write(self._job)
        self._job["batch_rows"] = batch_rows
        self._layers["dropout"][: len(objective.dropout)] = objective.dropout
        if optimiser.rate_factors:
            which = self._blocks["layer"] - 1, self._blocks["is_bias"].astype(int)
            self._blocks["rate_factor"] = np.array(optimiser.rate_factors)[which]

        self.wave_rows = int(self._job["wave_rows"])
        self._shards = count_shards.py_func(self.wave_rows, int(self._job["shard_rows"]))
        parts = count_shards.py_func(self.wave_rows, int(self._job["part_rows"]))
        wave_work = self.wave_rows * shape.parameter_count
        threads = max(1, min(threads, wave_work // layout.WORTH_A_THREAD))
        self._first_slice = _FIRST_SLICE_WORK // shape.parameter_count + 1
        self.team = Team(threads)
        self._owners = functools.cache(
            functools.partial(_deal, self._blocks, self._job["middle"] > 0, parts)
        )

        moments = MOMENTS[optimiser.rule]
        replicas = min(threads, parts)
        cut_blocks = self._blocks[self._blocks["cut"] >= 0]
        joined = np.ones(sum(optimiser.runs), np.int8)
        joined[np.cumsum(optimiser.runs, dtype=int) - np.array(optimiser.runs, int)] = 0
        self._gate_counts = cut_blocks["region"]["rows"].tolist() if optimiser.runs else []
        most_gates = round_up(max(self._gate_counts, default=0), layout.SLACK)
        gates = aligned((len(self._gate_counts), len(runs.PLANES), 2, most_gates), dtype)
        gates[:, runs.GATES] = 1
        cuts = np.zeros((self.wave_rows if len(cut_blocks) else 0, len(cut_blocks) + 1), np.int64)
        # Planes that the rule does not use are never touched, and so take no memory.
        state = apart((len(PLANES),), places.parameter_size, dtype)
        self._memory = Memory(
            state,
            replicas=apart((replicas - 1, len(PLANES)), places.small_size, dtype),
            parts=apart((2, parts), places.small_size, dtype),
            scratch=apart((replicas if self._job["all_small"] else 1,), places.scratch_size, dtype),
            own=apart((threads,), places.own_size, dtype),
            entries=Entries(np.zeros(0, dtype), np.zeros(0, np.int32), cuts),
            block_of_input=np.repeat(cut_blocks["cut"], cut_blocks["region"]["rows"]).astype("i4"),
            joined=joined,
            gates=gates,
        )
        self._parameters, *self._moments = (
            padded_views(plane, self._layers[1:]) for plane in state[: 1 + moments]
        )
        for scratch in self._memory.scratch:
            numpy_view(scratch, self._job["unpadded"])[:] = 1
        self._roomy_for: ndarray | None = None

    def load(self, parameters: ndarray) -> None:
        pad(self.shape, parameters, self._parameters)

    def store(self, parameters: ndarray) -> ndarray:
        return unpad(self.shape, self._parameters, parameters)

    @property
    def moments(self) -> list[ndarray]:
        """The update rule's state, laid out as the parameters; then any gates'."""
        count = self.shape.parameter_count
        moments = [unpad(self.shape, views, np.empty(count, self.dtype)) for views in self._moments]
        gates = self._gate_views()
        return [*moments, np.concatenate(gates, axis=-1)] if gates else moments

    @moments.setter
    def moments(self, moments: list[ndarray]) -> None:
        for flat, views in zip(moments, self._moments, strict=False):
            pad(self.shape, flat, views)
        for gates, end in zip(self._gate_views(), np.cumsum(self._gate_counts), strict=True):
            gates[:] = moments[-1][..., end - gates.shape[-1] : end]

    def _gate_views(self) -> list[ndarray]:
        pairs = zip(self._memory.gates, self._gate_counts, strict=True)
        return [planes[: runs.SLOPES, :, :count] for planes, count in pairs]

    @property
    def input_deltas(self) -> ndarray:
        """The last wave's derivatives with respect to its scaled inputs."""
        return numpy_view(self._memory.scratch[0], self._layers[0]["deltas"])

    def train(
        self,
        examples: Examples,
        orders: ndarray,
        rates: ndarray,
        first_step: int,
        seed: int,
        report: Callable[[int], None] | None = None,
    ) -> ndarray:
        """Visit the rows in each row of ``orders``, at one rate a step. Returns those losses."""
        epochs, rows = orders.shape
        self._check(examples, orders, rates.size == epochs * -(-rows // self.batch_rows))
        batch_weights = _NO_WEIGHTS
        if len(examples.weights):
            starts = np.arange(0, rows, self.batch_rows)
            batch_weights = np.add.reduceat(
                examples.weights[orders], starts, 1, dtype=float
            ).ravel()
        losses = np.zeros((epochs, self._shards + len(self._blocks), _LOSSES_APART))
        self._make_room(examples.rows.starts)
        plan = Plan(
            frozen(orders.ravel(), np.int64), frozen(rates.ravel(), float), batch_weights, losses
        )
        job = self._job
        job["epoch_rows"], job["first_step"], job["seed"] = rows, first_step, seed
        run = train(self.dtype)
        arguments = self._jobs, self._layers, self._blocks, self._memory, examples, plan

        def work(position: int, stop: int, barrier: ndarray, thread: int, threads: int) -> int:
            return run(*arguments, position, stop, self._owners(threads), barrier, thread, threads)

        self.team.run(work, orders.size, self._first_slice, report)
        return losses[..., 0].sum(axis=1) / rows

    def gradient(self, examples: Examples, picks: ndarray) -> tuple[float, ndarray]:
        """With the "report" rule: the objective on one batch, and its gradient."""
        (cost,) = self.train(examples, picks[None], np.zeros(1), 0, 0)
        return float(cost), self.moments[0]

    def _check(self, examples: Examples, orders: ndarray, rates_match: bool) -> None:
        rows = examples.rows
        if not (
            rates_match
            and rows.dense.shape[1] == self.shape.sizes[0]
            and rows.dense.dtype == self.dtype
            and bool(len(rows.starts)) == bool(len(self._memory.entries.cuts))
            and examples.targets.shape[1] in (1, self.shape.sizes[-1])
            and orders.view(np.uint64).max() < count_rows(rows)
        ):
            raise ValueError("These examples do not fit the workspace.")

    def _make_room(self, starts: ndarray) -> None:
        """Grow the entries to hold any wave of these sparse rows."""
        if not len(starts) or starts is self._roomy_for:
            return
        sizes = round_up(np.diff(starts), ENTRY_GROUP)
        # A wave that spans no epoch's end holds no row twice.
        needed = int(np.sort(sizes)[-self.wave_rows :].sum()) + ENTRY_GROUP
        entries = self._memory.entries
        if needed > len(entries.values):
            values, columns = (aligned((needed,), array.dtype) for array in entries[:2])
            self._memory = self._memory._replace(entries=Entries(values, columns, entries.cuts))
        self._roomy_for = starts


def _deal(blocks: ndarray, halved: bool, parts: int, threads: int) -> ndarray:
    """Each block's thread: dearest first, to whichever has least."""
    owners, loads, costs = np.zeros(len(blocks), np.int64), np.zeros(threads), blocks["cost"]
    costs = costs * ~(blocks["small"] & (threads <= parts))  # All threads update their replicas.
    # A halved layer's blocks stay with the threads that read their inputs.
    fixed = halved & (blocks["layer"] == 1) & ~blocks["is_bias"]
    centres = np.cumsum(costs[fixed]) - costs[fixed] / 2
    owners[fixed] = centres * threads / costs[fixed].sum()
    np.add.at(loads, owners[fixed], costs[fixed])
    for block in np.argsort(-costs, kind="stable") if threads > 1 else ():
        if not fixed[block]:
            owners[block] = loads.argmin()
            loads[owners[block]] += costs[block]
    return owners
