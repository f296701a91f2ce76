"""Training rows, from wherever they come, as batches that can be read again and again."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray
from sklearn.utils import check_consistent_length

from ..training.checkpoint import fingerprint
from ..training.dataset import Dataset, is_large
from ..training.targets import checked_weights
from .guessing import guess_kinds
from .kinds import read_strictly
from .old_frames import to_table, to_vector


class Batch(NamedTuple):
    table: pa.Table
    y: ndarray
    weights: ndarray

    def take(self, rows: ndarray) -> "Batch":
        return Batch(self.table.take(rows), self.y[rows], self.weights[rows])


def joined(batches: list[Batch]) -> Batch:
    tables, ys, weights = zip(*batches, strict=True)
    return Batch(pa.concat_tables(tables), np.concatenate(ys), np.concatenate(weights))


@dataclass(frozen=True)
class Stream:
    read: Callable[[], Iterable[Batch]]  # Their tables have been through `read_strictly`.
    kinds: dict[str, str]
    notes: dict[str, str]
    named: bool
    asked: Collection[str]  # The columns whose kind the user gave.
    whole: bool  # Whether all rows may be held at once.

    def fingerprint(self) -> str:
        digests = [
            fingerprint(y, weights, *(column.to_numpy() for column in table.columns))
            for table, y, weights in self.read()
        ]
        return fingerprint(self.kinds, digests)


def _batch(X: Any, y: Any, sample_weight: Any) -> tuple[Batch, bool]:
    table, named = to_table(X)
    y = to_vector(y)
    check_consistent_length(table, y)
    weights = checked_weights(sample_weight, len(y))
    return Batch(table, y, np.ones(len(y)) if weights is None else weights), named


def stream_arrays(X: Any, y: Any, sample_weight: Any, asked: Mapping[str, str]) -> Stream:
    whole = not is_large(X)
    chunks = (lambda: [(X, y, sample_weight)]) if whole else Dataset(X, y, sample_weight).chunks
    first, named = _batch(*next(iter(chunks())))
    names = first.table.column_names
    places = {str(place): name for place, name in enumerate(names)} | {name: name for name in names}
    asked = {places.get(key, key): kind for key, kind in asked.items()}
    if strangers := set(asked) - set(first.table.column_names):
        raise ValueError(f"column_types names {strangers}, which X does not have.")
    kinds, notes = guess_kinds(first.table, asked)
    if set(kinds.values()) == {"ignore"}:
        raise ValueError("column_types leaves no column to learn from.")

    def read() -> Iterable[Batch]:
        batches = [first] if whole else (_batch(*chunk)[0] for chunk in chunks())
        return (batch._replace(table=read_strictly(batch.table, kinds)) for batch in batches)

    return Stream(read, kinds, notes, named, asked, whole)
