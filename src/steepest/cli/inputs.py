"""DATA as a saved model's input, for ``evaluate`` and ``predict``."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..tables.kinds import overridden, read_as, restyled
from ..tables.sniffing import Expected
from .console import count, note
from .images import Images, read_images
from .tables import date_kind, open_table


def is_multilabel(model: Any) -> bool:
    return hasattr(model, "classes_") and model.fitted_.targets.multilabel


class Input:
    """DATA, in batches that suit the model."""

    def __init__(self, model: Any, options: SimpleNamespace) -> None:
        self._model, self._options = model, options
        self._tabular = hasattr(model, "column_types_")
        self.images, self.target = (
            read_images(options.data, "test"),
            model.fitted_.origin.get("target"),
        )
        if self.images:
            self._check_images(self.images)
            return
        names = list(getattr(model, "feature_names_in_", []))
        origin, had_header = model.fitted_.origin, model.fitted_.origin.get("header", True)
        expected = Expected(names if had_header else [], had_header, origin.get("encoding", ""))
        self.table = open_table(options, expected, "test", origin.get("missing", []))
        if getattr(options, "target", None):
            self.target = self.table.column(options.target)
        kinds = getattr(model, "column_types_", None) or dict.fromkeys(
            names or map(str, range(model.n_features_in_)), "number"
        )
        self._kinds = overridden(kinds, options.decimal, date_kind(options))
        self._sources = self._match(by_name=bool(names) and had_header and self.table.has_header)

    def _check_images(self, images: Images) -> None:
        shape = "×".join(map(str, images.pixels.shape[1:]))
        if self._tabular or images.rows.shape[1] != self._model.n_features_in_:
            takes = "a table" if self._tabular else f"{self._model.n_features_in_} inputs"
            raise ValueError(
                f"{self._options.model} takes {takes}, "
                f"but {self._options.data} has images of {shape}."
            )

    def _match(self, by_name: bool) -> dict[str, str]:
        """The file's column for each one that the model reads."""
        wanted, present = list(self._kinds), self.table.names
        needed = [name for name in wanted if self._kinds[name] != "ignore"]
        if by_name:
            return {name: self.table.counterpart(name, self._kinds) for name in needed}
        trained = self._model.fitted_.origin.get("columns", [])
        if len(present) == len(trained):
            places = dict(zip(trained, present, strict=True))
            self.target = places.get(self.target, self.target)
            return {name: places[name] for name in needed}
        if len(present) == len(wanted):
            self.target = None
        others = [name for name in present if name != self.target]
        if len(others) != len(wanted):
            raise ValueError(
                f"{self.table.path} has {count(len(present), 'column')}, but {self._options.model} "
                f"takes {len(wanted)}, matched by position as there are no names to go by."
            )
        return {name: source for name, source in zip(wanted, others, strict=True) if name in needed}

    def locating_bad_cells(self) -> AbstractContextManager:
        return nullcontext() if self.images else self.table.locating_bad_cells()

    def batches(self) -> Iterator[tuple[Any, ndarray]]:
        """The file's rows, and the model's probabilities or numbers for them."""
        run = getattr(self._model, "predict_proba", self._model.predict)
        if self.images:
            yield None, run(self.images.rows)
            return
        rows, notes, surprises = 0, dict[str, str](), Counter[tuple[str, str]]()
        kinds = {source: self._kinds[name] for name, source in self._sources.items()}
        for batch in self.table.batches():
            if not rows and not self._options.decimal:
                learned = self._model.fitted_.origin.get("separator", ",")
                kinds, notes = restyled(batch, kinds, self.table.separator, learned)
            typed = read_as(batch, kinds).rename_columns(list(self._sources))
            if self._tabular:
                surprises.update(self._model._bag.codings[0].surprises(typed))
            yield batch, run(self._as_model_input(typed))
            rows += len(batch)
        if not rows:
            raise ValueError(f"{self.table.path} has no rows of data.")
        for line in self.table.remarks():
            note(line)
        for name, text in notes.items():
            note(f"In column {name!r}, {text}.")
        for (name, what), number in (+surprises).items():
            note(f"In column {name!r}, {what} is in {count(number, 'row')}.")

    def _as_model_input(self, typed: pa.Table) -> Any:
        if self._tabular:
            absent = pa.nulls(len(typed))
            typed = pa.table(
                {name: typed[name] if name in self._sources else absent for name in self._kinds}
            )
        elif empty := [name for name in self._sources if typed[name].null_count]:
            raise ValueError(
                f"{self.table.path} has missing values in column {self._sources[empty[0]]!r}, "
                "which this model cannot take."
            )
        if hasattr(self._model, "feature_names_in_"):
            return typed
        return np.array(
            [column.to_numpy() for column in typed.columns], object if self._tabular else float
        ).T
