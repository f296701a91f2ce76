"""Choose the features of each column, and say why. Nothing here looks at the target."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ...support.words import count
from ...tables import Column, as_floats
from ..model.features import Category, Feature, Number, Text, Vector, distinct_strings
from ..model.terms import BUCKETS, hashed_terms

_DAY = 86_400.0
YEAR_IN_DAYS = 365.2425
# Besides the time itself: the season, the day of the week and the time of day, as (unit, period).
_CYCLES = [(_DAY, YEAR_IN_DAYS), (_DAY, 7.0), (60.0, 24 * 60.0)]
# Up to this many levels are all one-hot. Of more, only the common ones are, and all get scores.
_FEW_LEVELS, _MOST_ONE_HOT, _ROWS_OF_A_COMMON_LEVEL, _MOST_LEVELS = 64, 256, 100, 100_000
_LEAST_REPEATED = 0.05  # The share of rows whose level recurs, below which a column is an id.
_MOST_TERMS, _TOPICS = 30_000, 48
_SHORT_VECTOR, _COMPONENTS = 64, 32
_LONGEST_SAMPLE = 20  # The characters of a level that a note quotes.


class Choice(NamedTuple):
    feature: Feature
    places: int = 0  # A category's one-hot width.
    scores: int = 0  # How many of its last columns are scores, which are zero until learned.


class Reading(NamedTuple):
    """What becomes of one column."""

    choices: list[Choice]
    note: str


def read_column(column: Column, cells: Any, scores: int, rows_each: float) -> Reading:
    """``cells`` may be a sample, in which each row stands for ``rows_each`` of the table's."""
    if cells.null_count == len(cells):
        return Reading([], "empty")
    if column.kind in ("category", "text"):
        return _read_strings(column, cells, scores, rows_each)
    values = as_floats(cells)
    if (values == values[0]).all():  # A gap equals nothing, so it counts as a value of its own.
        return Reading([], "constant")
    if column.kind == "vector":
        return Reading([_vector(column.name, values, scores)], count(column.size, "number"))
    cycles = [Number(column.name, *cycle) for cycle in _CYCLES if column.kind == "date"]
    varying = [cycle for cycle in cycles if np.nanstd(cycle.of_column(cells))]
    return Reading([Choice(number) for number in [Number(column.name), *varying]], "")


def _read_strings(column: Column, cells: Any, scores: int, rows_each: float) -> Reading:
    levels, rows = distinct_strings(cells)
    if len(levels) < 2:
        return Reading([], "constant")
    counts = np.bincount(rows)
    ranked = sorted(range(len(levels)), key=lambda n: (-counts[n], levels[n] or ""))
    levels, counts = [levels[n] for n in ranked], counts[ranked]
    named = [level for level in levels if level is not None]

    sample = named[0] if len(named[0]) <= _LONGEST_SAMPLE else named[0][:_LONGEST_SAMPLE] + "..."
    choices, note = [], f"{count(len(named), 'level')}, such as {sample!r}"
    if column.kind == "text" and (text := _text(column.name, cells, scores)):
        choices.append(Choice(text, scores=scores))
        note = f"{count(len(named), 'different text')}, {count(len(text.buckets), 'term')}"
    repeated = counts[counts > 1]
    if repeated.sum() >= _LEAST_REPEATED * len(rows):
        # A text that comes once is known by its words, so it need not be a level too.
        kept = counts[: min(_MOST_LEVELS, len(repeated) if choices else len(counts))]
        choices.append(_category(column.name, levels[: len(kept)], kept, scores, rows_each))
    nearly = "nearly " * (len(repeated) > 0)
    return Reading(choices, note if choices else f"{nearly}all different, like an id")


def _category(name: str, levels: list, counts: ndarray, scores: int, rows_each: float) -> Choice:
    # A level that comes once can only be memorised. Together, such levels teach about unseen ones.
    recurring = int((counts > 1).sum())
    if recurring <= _FEW_LEVELS:
        return Choice(Category(name, levels), places=1 + recurring)
    common = min(_MOST_ONE_HOT, int((counts * rows_each >= _ROWS_OF_A_COMMON_LEVEL).sum()))
    projection = np.zeros((1 + len(levels), 1 + scores), np.float32)
    projection[1:, 0] = np.log(counts)
    return Choice(Category(name, levels, projection), 1 + common, scores)


def _text(name: str, cells: Any, scores: int) -> Text | None:
    texts, rows = distinct_strings(cells)
    owners, buckets = hashed_terms(texts)
    frequency = np.bincount(buckets, np.bincount(rows)[owners], BUCKETS)
    recurring = np.flatnonzero(frequency > 1)
    if not len(recurring):
        return None
    kept = np.sort(recurring[np.argsort(-frequency[recurring], kind="stable")[:_MOST_TERMS]])
    rarity = (1 + np.log(len(rows) / frequency[kept])).astype(np.float32)
    text = Text(name, kept.astype(np.int32), rarity, np.zeros((len(kept), 0), np.float32))
    topics = _principal_axes(text.design(cells), _TOPICS)
    return Text(name, text.buckets, rarity, np.pad(topics, [(0, 0), (0, scores)]))


def _vector(name: str, vectors: ndarray, scores: int) -> Choice:
    present = np.isfinite(vectors)
    totals = vectors.sum(axis=0, dtype=float, where=present)
    mean = (totals / np.maximum(present.sum(axis=0), 1)).astype(np.float32)
    centred = np.where(present, vectors - mean, 0)
    scale = float(np.sqrt(np.square(centred, dtype=float).sum() / len(vectors))) or 1.0
    if len(mean) <= _SHORT_VECTOR:
        return Choice(Vector(name, mean, scale, np.eye(len(mean), dtype=np.float32)))
    axes = _principal_axes(centred / scale, _COMPONENTS)
    return Choice(Vector(name, mean, scale, np.pad(axes, [(0, 0), (0, scores)])), scores=scores)


def _principal_axes(matrix: Any, most: int) -> ndarray:
    """The leading right singular vectors, by random projection (Halko et al., 2011)."""
    size = min(most + 8, *matrix.shape)
    span = np.random.default_rng(0).standard_normal((matrix.shape[0], size), np.float32)
    for _ in range(2):
        span = np.linalg.qr(matrix @ (matrix.T @ span))[0]
    axes, strengths, _ = np.linalg.svd(matrix.T @ span, full_matrices=False)
    return np.ascontiguousarray(axes[:, strengths > 1e-4 * strengths[0]][:, :most])
