"""Some training rows, with what goes beside each."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray


class Batch(NamedTuple):
    table: pa.Table
    y: ndarray
    weights: ndarray
    groups: ndarray | None = None  # A number for each group.
    time: ndarray | None = None  # Numbers, or dates as seconds.

    def take(self, rows: ndarray) -> "Batch":
        others: Any = (None if values is None else values[rows] for values in self[1:])
        return Batch(self.table.take(rows), *others)


def joined(batches: Iterable[Batch]) -> Batch:
    tables, *fields = zip(*batches, strict=True)
    others: Any = (None if parts[0] is None else np.concatenate(parts) for parts in fields)
    return Batch(pa.concat_tables(tables), *others)
