"""Bring the rows into memory, or a sample of them, and decide which are held out."""

import functools
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...support.words import count
from ...tables import Batch, TrainingTable, joined
from ...training.targets import ALL_WEIGHTS_ZERO, Extremes, Tally
from . import folds
from .copies import find_copies
from .folds import PARTS, Split
from .long_tables import LongTable

_PERIODS_FOR_ERRORS = 32


class Census(NamedTuple):
    """Facts about all the training rows, even if only a sample is in memory."""

    rows: int
    gaps: Counter[str]
    targets: Tally | Extremes


class Arrangement(NamedTuple):
    batch: Batch  # The last split's training rows, and after them any others.
    splits: list[Split]
    parts: ndarray
    units: ndarray  # Rows that are not independent of each other share a number.
    question: str  # What the held-out rows stand for: "rows", "groups", "time" or "validation".
    long_table: LongTable | None = None


def arrange(table: TrainingTable, rng: np.random.RandomState) -> tuple[Arrangement, Census]:
    if table.has_groups and table.has_time:
        raise ValueError("Give groups or time, but not both: each is a way to hold rows out.")
    counts, gaps, facts = list[int](), Counter[str](), []
    describe: Callable = Tally.of if table.classifies else Extremes.of

    def surveyed() -> Iterator[Batch]:
        for batch in table.batches():
            counts.append(len(batch.y))
            columns = zip(batch.table.column_names, batch.table.columns, strict=True)
            gaps.update({name: cells.null_count for name, cells in columns})
            if batch.weights.any():
                # Scales ignore how large a weight is, so that one huge weight cannot collapse them.
                weights = batch.weights if table.classifies else np.sign(batch.weights)
                facts.append(describe(batch.y, weights))
            yield batch

    long_table = None if table.whole else LongTable(table, surveyed(), rng.randint(2**31))
    batch = long_table.sample if long_table else joined(list(surveyed()))
    if not facts:
        raise ValueError(ALL_WEIGHTS_ZERO)
    census = Census(sum(counts), gaps, functools.reduce(lambda a, b: a.merged(b), facts))
    if table.validation:
        arrangement = _with_validation(batch, table.validation, long_table, rng)
    else:
        arrangement = _of_sample(long_table) if long_table else in_memory(batch, rng)
    if arrangement.question == "time":
        _require_late_weights(arrangement)
    return arrangement, census


def _require_late_weights(arrangement: Arrangement) -> None:
    held = [split.held for split in arrangement.splits if len(split.held)]
    scored = np.concatenate(held[1:] or held)  # The first period only chooses the blend.
    if not arrangement.batch.weights[scored].any():
        raise ValueError(
            "The latest rows give the score, but all of them have a weight of zero. Leave them out."
        )


def _units(batch: Batch) -> ndarray:
    if batch.time is not None:
        return folds.cuts(batch.time, _PERIODS_FOR_ERRORS).searchsorted(batch.time, "right")
    originals = find_copies(batch.table, batch.y)
    return originals if batch.groups is None else batch.groups[originals]


def _question(batch: Batch) -> str:
    return "time" if batch.time is not None else "rows" if batch.groups is None else "groups"


def _deal(batch: Batch, units: ndarray, rng: np.random.RandomState) -> ndarray:
    if batch.time is not None:
        return folds.periods(batch.time)
    return folds.deal(units, np.unique(batch.y, return_inverse=True)[1], rng)


def _require_two(parts: ndarray, question: str) -> None:
    if parts.min() == parts.max():
        if question == "time":
            raise ValueError("Every row has the same time, so no later rows can be held out.")
        what = "group" if question == "groups" else "sample"
        raise ValueError(f"1 {what} is too few: some rows must be held out from training.")


def in_memory(batch: Batch, rng: np.random.RandomState) -> Arrangement:
    units, question = _units(batch), _question(batch)
    parts = _deal(batch, units, rng)
    _require_two(parts, question)
    splits = (folds.forward_in_time if question == "time" else folds.across_parts)(parts)
    return Arrangement(batch, splits, parts, units, question)


def _with_validation(
    batch: Batch, validation: Batch, long_table: LongTable | None, rng: np.random.RandomState
) -> Arrangement:
    own_units, units = _units(batch), _units(validation)
    own_parts = long_table.parts if long_table else _deal(batch, own_units, rng)
    parts = np.concatenate([own_parts, _deal(validation, units, rng)])
    (split,) = folds.beside_validation(len(batch.y), len(parts))
    both = joined([Batch(*each[:3]) for each in (batch, validation)])
    if copied := int((find_copies(both.table, both.y)[split.held] < len(batch.y)).sum()):
        warnings.warn(
            f"The validation set repeats the training set in {count(copied, 'row')} of "
            f"{len(split.held):,}, so the score is better than new rows will give.",
            stacklevel=2,
        )
    splits = [split._replace(networks=1) if long_table else split]
    units = np.concatenate([own_units, units])
    return Arrangement(both, splits, parts, units, "validation", long_table)


def _of_sample(long_table: LongTable) -> Arrangement:
    """A long table has one fold, whose held-out rows come last in its sample."""
    batch, rows = long_table.sample, np.arange(len(long_table.parts))
    question, units, parts = _question(batch), _units(batch), long_table.parts.copy()
    _require_two(long_table.held, question)
    splits = [Split(rows[~long_table.held], rows[long_table.held], kept=question != "time")]
    if question == "time":
        splits.append(Split(rows, folds.NO_ROWS))
        return Arrangement(batch, splits, parts, units, question, long_table)
    parts[long_table.held] = np.unique(units[long_table.held], return_inverse=True)[1] % PARTS
    return Arrangement(batch, splits, parts, units, question, long_table)
