"""The forward pass alone: predictions, and the loss on rows that are not trained on."""

import functools
from typing import Any

import numpy as np
from numpy import ndarray

from ..support.threads import permitted_threads, share_out
from .memory import layout
from .memory.arrays import aligned, round_up
from .memory.padding import Padded
from .memory.records import Desk, Examples, Rows, view
from .products.dense import multiply, transpose
from .products.sparse import multiply_sparse
from .rows import NOT_FINITE, count_rows, frozen
from .rules.losses import LINKS, apply_link
from .settings import Objective, Shape
from .step.gather import gather_dense
from .step.passes import forward, take_loss
from .vectors.compiler import entry_point
from .vectors.kernels import Variable, code_of, kernel, vectors
from .vectors.subnormals import flush_subnormals, restore_mode
from .vectors.values import Array, Value

_FEW_ROWS = frozen(np.arange(16), np.int64)
_SWEEP_ROWS = 64
# Multiplications in the part that a thread takes at a time: a millisecond's worth or more.
_LEAST_PART, _MOST_PART = 50_000_000, 400_000_000
_WORK_A_ROW_BESIDES = 1000  # What reading it and writing its outputs cost.
# A padded copy of the parameters is quicker to read, but must be read this often to repay itself.
_READS_A_COPY, _LEAST_PADDED = 32, 2_000_000


@kernel
def _flaws(matrix: Array) -> Value:
    """Zero if every entry is finite, else NaN."""
    total = Variable(matrix.zeros())
    for row, column in vectors(matrix):
        x = matrix.vector(row, column)
        total.value += x - x
    return total.value.sum()


@entry_point
def _infer(
    jobs: ndarray,
    layers: ndarray,
    parameters: ndarray,
    scratch: ndarray,
    own: ndarray,
    examples: Examples,
    picks: ndarray,
    out: ndarray,
) -> tuple[float, float]:
    """Write the picked rows' predictions. Returns their summed loss, and NaN for a flawed input."""
    job, rows, mode = jobs[0], examples.rows, flush_subnormals()
    desk = Desk(job, layers, parameters, parameters, scratch, own)
    weights, bias = view(parameters, layers[1].weights), view(parameters, layers[1].bias)
    loss, flaws, zero = 0.0, 0.0, np.int64(0)
    for top in range(0, len(picks), job.sweep_rows):
        count = min(job.sweep_rows, len(picks) - top)
        sums = view(scratch, layers[1].values)[:count]
        if len(rows.starts):
            for i in range(count):
                starts = rows.starts[picks[top + i] :]
                multiply_sparse(
                    rows.values, rows.columns, starts, starts[1:], weights, bias, sums[i : i + 1]
                )
        else:
            inputs = view(scratch, layers[0].values)[:count]
            gather_dense(rows, picks[top:], zero, len(weights), inputs)
            flaws += _flaws(inputs)
            multiply(inputs, weights, bias, sums[:0], sums)
        forward(desk, zero, count, zero)
        outputs = view(scratch, layers[-1].values)[:count]
        if len(examples.targets):
            loss += take_loss(desk, examples, picks[top : top + count], zero)
        if job.link:
            predictions = view(own, job.logits)[:, :count]
            transpose(outputs, predictions)
            apply_link(job.link, predictions)
            transpose(predictions, outputs)
        for i in range(count):
            for j in range(out.shape[1]):
                out[top + i, j] = outputs[i, j]
    restore_mode(mode)
    return loss, flaws


@functools.lru_cache(64)
def _prepare(
    shape: Shape,
    dtype: np.dtype,
    link: str,
    objective: Objective | None,
    sweep_rows: int,
    sparse: bool,
    padded: bool,
) -> tuple[layout.Layout, ndarray, tuple[ndarray, ndarray]]:
    places = layout.for_inference(*shape, dtype, sweep_rows, sparse, padded)
    jobs = places.job.copy()
    jobs["link"] = code_of(link, LINKS)
    if objective:
        objective.write(jobs[0], shape.sizes[-1])
    return places, jobs, (frozen(np.zeros((0, 1)), dtype), frozen((), dtype))


def _work_a_row(shape: Shape, rows: Rows) -> int:
    """Multiplications. A sparse row reads only some of the first layer."""
    unread = shape.sizes[0] - len(rows.values) // count_rows(rows) if len(rows.starts) else 0
    return shape.parameter_count - unread * shape.sizes[1]


def infer(
    shape: Shape,
    parameters: ndarray,
    given: Rows | Examples,
    link: str,
    n_jobs: int | None,
    objective: Objective | None = None,
    picks: ndarray | None = None,
) -> tuple[ndarray, float]:
    """Predictions for all rows or the picked ones; with an objective, their summed loss too.

    ``parameters`` is a flat vector that came from ``arrays.with_slack``.
    """
    rows: Any = given.rows if isinstance(given, Examples) else given
    dtype, available = parameters.dtype, count_rows(rows)
    count = available if picks is None else len(picks)
    if rows.dense.shape[1] != shape.sizes[0] or (
        picks is not None and not 0 <= picks.min() <= picks.max() < available
    ):
        raise ValueError("These rows do not fit the network.")
    few, sparse = count <= len(_FEW_ROWS), len(rows.starts) > 0
    cost = 0 if few else _work_a_row(shape, rows)
    padded = not few and count * cost > _READS_A_COPY * shape.parameter_count + _LEAST_PADDED
    sweep_rows = len(_FEW_ROWS) if few else _SWEEP_ROWS
    places, jobs, no_targets = _prepare(shape, dtype, link, objective, sweep_rows, sparse, padded)
    examples = given if objective else Examples(rows, *no_targets)
    run, out = _infer(dtype), np.empty((count, shape.sizes[-1]), dtype)
    if padded:
        flat, parameters = parameters, aligned((places.parameter_size,), dtype)
        Padded(shape, places.layers, parameters).load(flat)
    if few:  # One row takes ten microseconds, so even a closure would show.
        scratch, own = np.empty(places.scratch_size, dtype), np.empty(places.own_size, dtype)
        picked = _FEW_ROWS[:count] if picks is None else frozen(picks, np.int64)
        loss, flaws = run(jobs, places.layers, parameters, scratch, own, examples, picked, out)
    else:
        cost += _WORK_A_ROW_BESIDES
        work = min(max(count * cost // 8, _LEAST_PART), _MOST_PART)
        step = round_up(work // cost + 1, _SWEEP_ROWS)

        def run_part(start: int) -> tuple[float, float]:
            part = slice(start, min(start + step, count))
            picked = frozen(np.arange(start, part.stop) if picks is None else picks[part], np.int64)
            memory = aligned((places.scratch_size + places.own_size,), dtype)
            scratch, own = memory[: places.scratch_size], memory[places.scratch_size :]
            return run(jobs, places.layers, parameters, scratch, own, examples, picked, out[part])

        threads = permitted_threads(n_jobs) if count > step else 1
        parts = share_out(run_part, range(0, count, step), threads)
        loss, flaws = map(sum, zip(*parts, strict=True))
    if flaws != 0:
        raise ValueError(NOT_FINITE)
    return out, float(loss)
