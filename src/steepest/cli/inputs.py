"""A table as a saved model's input, for ``evaluate`` and ``predict``."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..images.pixel_tables import schema_for
from ..tables import Reader, Schema, TableFile, as_floats
from .quick_start import threads_to_read


class Predicted(NamedTuple):
    """A batch of a model's outputs: a probability for each class, or numbers."""

    outputs: ndarray
    true: ndarray | None = None
    kept: Mapping[str, Any] = {}  # Further columns, to be written beside the predictions.


class TableInput:
    def __init__(self, fitted: Any, file: TableFile, target: str | None = None) -> None:
        self._fitted, self._surprises = fitted, Counter[tuple[str, str]]()
        self._is_tabular = hasattr(fitted, "schema")
        self._order: list[str] = []  # Of an image's pixels.
        if self._is_tabular:
            schema = fitted.schema
        elif hasattr(fitted, "mlp"):
            schema, self._order = schema_for(file, fitted.mlp)
        else:
            schema = Schema.of_numbers(fitted.network.sizes[0], fitted.names)
        self.reader = Reader(schema, file, threads_to_read(Path(file.path)), target)

    def predict(self, table: pa.Table) -> ndarray:
        if self._is_tabular:
            self._surprises.update(self._fitted.surprises(table))
            return self._fitted.predict(table)
        for name, cells in zip(table.column_names, table.columns, strict=True):
            if cells.null_count:
                raise ValueError(
                    f"{self.reader.source.label} has missing values in the model's column "
                    f"{name!r}, which this model cannot take."
                )
        table = table.select(self._order) if self._order else table
        return self._fitted.predict(np.column_stack([as_floats(cells) for cells in table.columns]))

    def remarks(self) -> list[str]:
        """What the user should know of the rows. It is complete once they have been predicted."""
        if not self._surprises:
            return self.reader.source.notes
        from ..tabular.model.ranges import describe_surprises

        return self.reader.source.notes + describe_surprises(self._surprises)


def event_of(fitted: Any) -> int:
    """Which of two classes a threshold, or a figure such as precision, is about."""
    first = str(fitted.targets.labels[0])
    return int(not hasattr(fitted, "schema") or fitted.schema.event != first)
