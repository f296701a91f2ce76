"""The engine's padded copy of a network, its optimiser's moments, and its scratch."""

import functools
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..support.memory import require_memory
from .memory import division, layout
from .memory.arena import aligned, apart, round_up
from .memory.padding import Padded
from .memory.records import (
    CARRIED,
    FIRST_MOMENT,
    PARAMETERS,
    PLANES,
    Entries,
    Examples,
    Memory,
    Plan,
    numpy_view,
)
from .rows import count_rows, frozen
from .rules.updates import MOMENTS
from .settings import Objective, Optimiser, Shape
from .step import increments
from .step.gather import ENTRY_GROUP
from .step.train import train
from .threads.team import Team
from .vectors import host

_LOSSES_APART = 16  # Numbers between one term of `Plan.losses` and the next: two cache lines.
_NO_WEIGHTS = np.zeros(0)


class Workspace:
    """Takes training steps. Use it inside ``with workspace.team:``, from one thread.

    ``density`` is None for dense rows. With ``precision="mixed"``, the layers that would gain on
    this processor multiply in bfloat16. ``to_inputs`` carries the deltas back to `input_deltas`.
    """

    def __init__(
        self,
        shape: Shape,
        dtype: np.dtype,
        objective: Objective,
        optimiser: Optimiser,
        batch_rows: int,
        density: float | None,
        threads: int,
        precision: str = "full",
        to_inputs: bool = False,
    ) -> None:
        self.shape, self.dtype, self.batch_rows = shape, dtype, batch_rows
        may_mix = precision == "mixed" and dtype == np.float32 and host.BFLOAT16_IS_FASTER
        groups = optimiser.input_groups
        places = layout.for_training(*shape, dtype, batch_rows, density, groups, may_mix, to_inputs)
        self._jobs, self._layers = places.job.copy(), places.layers.copy()
        self._blocks, self._job = places.blocks.copy(), self._jobs[0]
        self._describe(objective, optimiser)
        self.is_mixed = bool(self._layers["mixed"].any())

        self._micro_rows = rows = int(self._job["micro_rows"])
        self._shards = division.count_pieces(rows, int(self._job["shard_rows"]))
        partials = division.count_pieces(rows, int(self._job["partial_rows"]))
        threads = max(1, min(threads, rows * shape.parameter_count // division.WORTH_A_THREAD))
        self.team = Team(threads, rows, shape.parameter_count)
        self._owners = functools.partial(layout.block_owners, places, partials)

        self._memory = self._allocate(places, partials, threads, groups)
        self._parameters = Padded(shape, self._layers, self._memory.state[PARAMETERS])
        self._moment_planes = self._memory.state[FIRST_MOMENT:][: MOMENTS[optimiser.rule]]
        self._has_room_for: ndarray | None = None

    def _describe(self, objective: Objective, optimiser: Optimiser) -> None:
        objective.write(self._job, self.shape.sizes[-1])
        optimiser.write(self._job, self.dtype)
        self._job["batch_rows"] = self.batch_rows
        self._layers["dropout"][: len(objective.dropout)] = objective.dropout
        if optimiser.rate_factors:
            which = self._blocks["layer"] - 1, self._blocks["is_bias"].astype(int)
            self._blocks["rate_factor"] = np.array(optimiser.rate_factors)[which]

    def _allocate(
        self, places: layout.Layout, partials: int, threads: int, groups: tuple[int, ...]
    ) -> Memory:
        dtype, replicas = self.dtype, min(threads, partials)
        scratches = replicas if self._job["all_small"] else 1
        require_memory(
            (scratches * places.scratch_size + threads * places.private_size) * dtype.itemsize,
            f"A batch of {self.batch_rows:,} rows through layers of {self.shape.sizes}",
        )
        scratch = apart((scratches,), places.scratch_size, dtype)
        for row in scratch:
            numpy_view(row, self._job["real_inputs"])[:] = 1
        planes = len(PLANES if self.batch_rows > self._micro_rows else PLANES[:CARRIED])
        heights = self._sparse_heights()
        bounds = np.zeros((self._micro_rows if heights else 0, len(heights) + 1), np.int64)
        return Memory(
            self._jobs,
            self._layers,
            self._blocks,
            places.sections,
            state=apart((planes,), places.parameter_size, dtype),
            replicas=apart((replicas - 1, planes), places.small_size, dtype),
            partials=apart((2, partials), places.small_size, dtype),
            scratch=scratch,
            private=apart((threads,), places.private_size, dtype),
            entries=Entries(np.zeros(0, dtype), np.zeros(0, np.int32), bounds),
            block_of_input=np.arange(len(heights), dtype=np.int32).repeat(heights),
            continues_group=increments.mark_continuations(groups),
            gates=increments.open_gates(heights if groups else [], dtype),
        )

    def _sparse_heights(self) -> list[int]:
        """The rows in each block of the first layer, if its input is sparse."""
        return self._blocks["region"]["rows"][self._blocks["sparse_number"] >= 0].tolist()

    def load(self, parameters: ndarray) -> None:
        self._parameters.load(parameters)

    def store(self, parameters: ndarray) -> ndarray:
        return self._parameters.store(parameters)

    @property
    def moments(self) -> list[ndarray]:
        """The update rule's state, laid out as the parameters; then any gates'."""
        count, gates = self.shape.parameter_count, self._gate_views()
        moments = [padded.store(np.empty(count, self.dtype)) for padded in self._padded_moments]
        return [*moments, np.concatenate(gates, axis=-1)] if gates else moments

    @moments.setter
    def moments(self, moments: list[ndarray]) -> None:
        for flat, padded in zip(moments, self._padded_moments, strict=False):
            padded.load(flat)
        start = 0
        for gates in self._gate_views():
            gates[:] = moments[-1][..., start : (start := start + gates.shape[-1])]

    @functools.cached_property
    def _padded_moments(self) -> list[Padded]:
        return [Padded(self.shape, self._layers, plane) for plane in self._moment_planes]

    def _gate_views(self) -> list[ndarray]:
        pairs = zip(self._memory.gates, self._sparse_heights(), strict=False)
        return [planes[: increments.SLOPES, :, :count] for planes, count in pairs]

    @property
    def input_deltas(self) -> ndarray:
        """The last micro-batch's derivatives with respect to its scaled inputs."""
        return numpy_view(self._memory.scratch[0], self._layers[0]["deltas"])

    def train(
        self,
        examples: Examples,
        orders: ndarray,
        rates: ndarray,
        first_step: int,
        seed: int,
        report: Callable[[int], None] = lambda position: None,
    ) -> ndarray:
        """Train for some epochs, and return each one's mean loss.

        orders      (epochs, rows): which examples each epoch visits, in order, none twice
        rates       a learning rate for each step of each epoch
        first_step  how many steps came before, which Adam and dropout need
        report      hears how many rows have been visited so far
        """
        epochs, rows = orders.shape
        self._check(examples, orders, rates.size == epochs * -(-rows // self.batch_rows))
        batch_weights = _NO_WEIGHTS
        if len(examples.weights):
            starts = np.arange(0, rows, self.batch_rows)
            batch_weights = np.add.reduceat(
                examples.weights[orders], starts, 1, dtype=float
            ).ravel()
        losses = np.zeros((epochs, self._shards + len(self._blocks), _LOSSES_APART))[..., 0]
        self._make_room(examples.rows.starts)
        plan = Plan(frozen(orders.ravel(), np.int64), rates.flatten(), batch_weights, losses)
        job = self._job
        job["epoch_rows"], job["first_step"], job["seed"] = rows, first_step, seed
        run = train(self.dtype, "mixed" if self.is_mixed else "")
        arguments, mixed = (self._memory, examples, plan), self.is_mixed or None

        def work(position: int, stop: int, barrier: ndarray, thread: int, threads: int) -> int:
            owners = self._owners(threads)
            return run(*arguments, position, stop, owners, barrier, thread, threads, mixed)

        self.team.run(work, orders.size, report)
        return losses.sum(axis=1) / rows

    def gradient(self, examples: Examples, picks: ndarray) -> tuple[float, ndarray]:
        """With the "report" rule: the objective on one batch, and its gradient."""
        (cost,) = self.train(examples, picks[None], np.zeros(1), 0, 0)
        return float(cost), self.moments[0]

    def _check(self, examples: Examples, orders: ndarray, rates_match: bool) -> None:
        rows, visited = examples.rows, orders.view(np.uint64)  # A negative number reads as huge.
        if not (
            rates_match
            and rows.dense.shape[1] == self.shape.sizes[0]
            and rows.dense.dtype == self.dtype
            and bool(len(rows.starts)) == bool(len(self._memory.entries.bounds))
            and examples.targets.shape[1] in (1, self.shape.sizes[-1])
            and visited.item(visited.argmax()) < count_rows(rows)  # For a few, quicker than `max`.
        ):
            raise ValueError("These examples do not fit the workspace.")

    def _make_room(self, starts: ndarray) -> None:
        """Grow the entries to hold any micro-batch of these sparse rows."""
        if not len(starts) or starts is self._has_room_for:
            return
        sizes = round_up(np.diff(starts), ENTRY_GROUP)
        # A micro-batch lies within one epoch, so it holds no row twice.
        needed = int(np.sort(sizes)[-self._micro_rows :].sum()) + ENTRY_GROUP
        entries = self._memory.entries
        if needed > len(entries.values):
            values, columns = (aligned((needed,), array.dtype) for array in entries[:2])
            self._memory = self._memory._replace(entries=Entries(values, columns, entries.bounds))
        self._has_room_for = starts
