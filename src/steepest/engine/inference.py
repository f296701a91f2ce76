"""Predictions, and the loss on rows that are not trained on."""

import functools
from typing import Any

import numpy as np
from numba import typeof
from numpy import ndarray

from ..support.threads import permitted_threads, share_out
from .memory import layout
from .memory.arena import aligned, round_up
from .memory.padding import Padded
from .memory.records import Examples, Rows
from .rows import NOT_FINITE, Reader, count_rows, frozen
from .rules.losses import LINKS
from .settings import Objective, Shape
from .step.predict import FLAWED_INPUT, Model, predict
from .vectors import code_of

_FEW_ROWS, _ROWS_AT_ONCE = 16, 64
_FIRST_INDICES = frozen(np.arange(_FEW_ROWS), np.int64)
# Multiplications in the part that a thread takes at a time: a millisecond's worth or more.
_LEAST_PART, _MOST_PART = 50_000_000, 400_000_000
_ROW_OVERHEAD = 1000  # In multiplications: what reading a row and writing its outputs cost.
# A padded copy of the parameters is quicker to read, but must be read this often to repay itself.
_READS_A_COPY, _LEAST_PADDED = 32, 2_000_000


@functools.lru_cache(64)
def _prepare(
    shape: Shape,
    dtype: np.dtype,
    link: str,
    objective: Objective | None,
    rows_at_once: int,
    sparse: bool,
    padded: bool,
) -> tuple[layout.Layout, ndarray, tuple[ndarray, ndarray]]:
    places = layout.for_inference(*shape, dtype, rows_at_once, sparse, padded)
    jobs = places.job.copy()
    jobs["link"] = code_of(link, LINKS)
    if objective:
        objective.write(jobs[0], shape.sizes[-1])
    return places, jobs, (frozen(np.zeros((0, 1)), dtype), frozen((), dtype))


def _multiplications_a_row(shape: Shape, rows: Rows) -> int:
    """A sparse row reads only some of the first layer."""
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

    ``parameters`` is a flat vector that came from `with_slack`.
    """
    rows: Any = given.rows if isinstance(given, Examples) else given
    dtype, available = parameters.dtype, count_rows(rows)
    count = available if picks is None else len(picks)
    if not (
        (rows.dense.shape[1], rows.dense.dtype) == (shape.sizes[0], dtype)
        and (isinstance(given, Rows) or given.targets.shape[1] in (1, shape.sizes[-1]))
        and (picks is None or 0 <= picks.min() <= picks.max() < available)
    ):
        raise ValueError("These rows do not fit the network.")
    few, sparse = count <= _FEW_ROWS, len(rows.starts) > 0
    cost = 0 if few else _multiplications_a_row(shape, rows)
    padded = count * cost > _READS_A_COPY * shape.parameter_count + _LEAST_PADDED
    at_once = _FEW_ROWS if few else _ROWS_AT_ONCE
    places, jobs, no_targets = _prepare(shape, dtype, link, objective, at_once, sparse, padded)
    examples = given if objective else Examples(rows, *no_targets)
    if padded:
        flat, parameters = parameters, aligned((places.parameter_size,), dtype)
        Padded(shape, places.layers, parameters).load(flat)
    run = functools.partial(
        predict(dtype), Model(jobs, places.layers, parameters), rows.dense, examples
    )
    out = np.empty((count, shape.sizes[-1]), dtype)
    if few:
        indices = _FIRST_INDICES if picks is None else frozen(picks, np.int64)
        losses = [run(indices, np.empty(places.scratch_size, dtype), out)]
    else:
        cost += _ROW_OVERHEAD
        work = min(max(count * cost // 8, _LEAST_PART), _MOST_PART)
        step = round_up(work // cost + 1, _ROWS_AT_ONCE)

        def run_part(start: int) -> float:
            part = slice(start, min(start + step, count))
            indices = frozen(
                np.arange(start, part.stop) if picks is None else picks[part], np.int64
            )
            return run(indices, aligned((places.scratch_size,), dtype), out[part])

        threads = permitted_threads(n_jobs) if count > step else 1
        losses = share_out(run_part, range(0, count, step), threads)
    if FLAWED_INPUT in losses:
        raise ValueError(NOT_FINITE)
    return out, sum(losses)


class Predictor:
    """`infer` for one network, prepared so that a few dense rows take about a microsecond.

    It reads ``parameters`` in place, so it follows any change to them. Many threads may call it at
    once, and it takes no lock, so a fork is safe too.
    """

    def __init__(self, shape: Shape, parameters: ndarray, link: str, reader: Reader) -> None:
        self._arguments = shape, parameters, link, reader
        self._dtype = parameters.dtype
        self._inputs, self._outputs = shape.sizes[:1], shape.sizes[-1]
        if (reader.width, reader.dtype) != (shape.sizes[0], self._dtype):
            raise ValueError("This reader does not fit the network.")
        self._idle: list[tuple] = []  # What earlier calls used, each with a scratch of its own.

    def __call__(self, X: Any, n_jobs: int | None = None) -> ndarray:
        """The (rows, outputs) predictions for a dense or sparse matrix, or for `Rows`."""
        if type(X) is not ndarray or X.shape[1:] != self._inputs or len(X) > _FEW_ROWS:
            shape, parameters, link, reader = self._arguments
            rows = X if isinstance(X, Rows) else reader.rows(X)
            return infer(shape, parameters, rows, link, n_jobs)[0]
        if X.dtype is not self._dtype or not X.flags.c_contiguous:
            X = X.astype(self._dtype, order="C")
        try:
            run, model, examples, scratch = prepared = self._idle.pop()
        except IndexError:
            run, model, examples, scratch = prepared = self._prepare()
        out = np.empty((len(X), self._outputs), self._dtype)
        loss = run(model, X, examples, _FIRST_INDICES, scratch, out)
        self._idle.append(prepared)
        if loss == FLAWED_INPUT:
            raise ValueError(NOT_FINITE)
        return out

    def _prepare(self) -> tuple:
        shape, parameters, link, reader = self._arguments
        dtype = self._dtype
        places, jobs, no_targets = _prepare(shape, dtype, link, None, _FEW_ROWS, False, False)
        model = Model(jobs, places.layers, parameters)
        scratch = aligned((places.scratch_size,), dtype)
        examples = Examples(reader.rows(np.zeros((0, *self._inputs))), *no_targets)
        out = np.empty((0, self._outputs), dtype)
        # Numba's dispatch on the arguments' types takes longer than the prediction, so skip it.
        sample = model, examples.rows.dense, examples, _FIRST_INDICES, scratch, out
        run = predict(dtype).compile(tuple(map(typeof, sample)))
        return run, model, examples, scratch

    def __reduce__(self) -> Any:
        raise TypeError("A Predictor is not pickled: make a new one.")
