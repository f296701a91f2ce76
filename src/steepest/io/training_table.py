"""A table file as a tabular estimator's input: its target, its task, and its stream of rows."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..storage import PathLike
from ..tabular import cells
from ..tabular.date_cells import DATE_KINDS
from ..tabular.guessing import guess_kinds
from ..tabular.kinds import read_as, read_strictly, restyled
from ..tabular.number_cells import plain_numbers
from ..tabular.stream import Batch, Stream
from .sniffing import Expected
from .tables import TableFile

_MOST_WHOLE_NUMBER_CLASSES, _GLANCE = 20, 1000
_ADVICE = (
    "Mend the cell, or have the column read as categories or left out (--categorical, --drop)."
)


def read_target(table: pa.Table, name: str, kind: str, classifies: bool) -> tuple[ndarray, ndarray]:
    """Which rows have a target, and their targets: numbers, or labels as the user wrote them."""
    column: Any = table[name]
    if kind in ("category", "label") or (classifies and pa.types.is_integer(column.type)):
        column = cells.as_labels(column, literally=kind == "label")
        column = column.cast(pa.string()) if pa.types.is_floating(column.type) else column
        return np.asarray(column.is_valid()), column.drop_null().to_numpy()
    values = read_as(table, {name: kind})[name].to_numpy()
    present = ~np.isnan(values)
    bad = present & (np.isinf(values) | classifies & (values != values.round()))
    if bad.any():
        expected = "a whole number" if classifies else "a finite number"
        raise cells.BadCell(column[int(bad.argmax())].as_py(), expected, name)
    return present, values[present].astype(np.int64 if classifies else float)


def _are_words(column: cells.Column) -> bool:
    labels = cells.as_labels(column)
    return cells.is_text(labels) and plain_numbers(labels) is None


class TrainingTable:
    def __init__(
        self,
        file: TableFile,
        target: str,
        asked: Mapping[str, str],
        classifies: bool | None,
        decimal: str | None = None,
        dates: str | None = None,
    ) -> None:
        """If ``classifies`` is None, the target's cells decide."""
        self.file, self.target, self.rows, self.unlabelled = file, target, 0, 0
        asked = {**asked, target: "number"} if classifies is False else asked
        labels = [name for name in file.row_labels if name != target and name not in asked]
        asked = {**asked, **dict.fromkeys(labels, "ignore")}
        head, whole = file.head()
        with file.locating_bad_cells(_ADVICE):
            kinds, notes = guess_kinds(head, asked, decimal, dates, file.separator)
            kind = kinds.pop(target)
            if asked.get(target) == "category" and _are_words(head[target]):
                kind = "label"  # Words are categories anyway, so the user means that NA is one.
            self.classifies, self.target_kind = self._task(head, kind, classifies, whole)
        notes |= dict.fromkeys(labels, "the saved index")
        self._target_note = notes.get(target, "")
        if set(kinds.values()) <= {"ignore"}:
            raise ValueError(
                f"{file.path} has no column to learn {target!r} from. Is --separator needed?"
            )
        self._head = head if whole else None
        self.stream = Stream(self._batches, kinds, notes, named=True, asked=asked, whole=whole)

    def _task(
        self, head: pa.Table, kind: str, classifies: bool | None, whole: bool
    ) -> tuple[bool, str]:
        """Whether to classify, and the kind to read the target as."""
        subject = f"The target, {self.target!r},"
        if kind == "ignore" or kind in DATE_KINDS:
            raise ValueError(f"{subject} must be numbers or categories, and cannot be left out.")
        _, values = read_target(head, self.target, kind, classifies=False)
        distinct = len(set(values[:_GLANCE].tolist()))
        labelled = kind in ("category", "label")
        if labelled or distinct <= _MOST_WHOLE_NUMBER_CLASSES:
            distinct = len(pa.array(values).unique())
        if whole and distinct < 2:
            raise ValueError(f"{subject} is {values[0] if distinct else 'empty'} in every row.")
        if labelled:
            if classifies is None and distinct > max(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 2):
                raise ValueError(
                    f"{subject} has {distinct:,} different labels in {len(values):,} rows. If it "
                    "holds numbers give --task regression; if classes, --task classification."
                )
            return True, kind
        integral = bool((values == values.round()).all())
        if classifies is None:
            few = distinct <= max(2, min(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 5))
            classifies = integral and few
        # Labels such as +1, 1.0 and 1,000 stay as they were written.
        column = head[self.target]
        if cells.is_text(column):
            plain = pc.match_substring_regex(
                cells.trimmed(column.slice(0, _GLANCE)), r"^-?\d{1,15}$"
            )
            integral = integral and pc.all(plain).as_py()
        return classifies, "category" if classifies and not integral else kind

    def remarks(self) -> list[str]:
        """What the user should know of the target. Complete once the stream has been read."""
        remarks = [f"In the target, {self._target_note}."] if self._target_note else []
        if self.unlabelled:
            rows = f"{self.unlabelled:,} row" + "s" * (self.unlabelled > 1)
            remarks.append(f"Left out {rows} whose target is empty, NA or the like.")
            if self.target_kind == "category":
                remarks[-1] += " If NA is a class, give the target to --categorical."
        return remarks

    def _batches(self) -> Iterator[Batch]:
        rows = labelled = 0
        with self.file.locating_bad_cells(_ADVICE):
            for batch in self.file.batches() if self._head is None else [self._head]:
                present, y = read_target(batch, self.target, self.target_kind, self.classifies)
                rows, labelled = rows + len(batch), labelled + len(y)
                if len(y):
                    table = read_strictly(
                        batch if present.all() else batch.filter(present), self.stream.kinds
                    )
                    yield Batch(table, y, np.ones(len(y)))
        self.rows, self.unlabelled = rows, rows - labelled


def open_for_training(
    path: PathLike, target: Any, sample_weight: Any, asked: Mapping[str, str], classifies: bool
) -> TrainingTable:
    if not isinstance(target, str | int) or sample_weight is not None:
        raise ValueError(
            "With a file as X, y is a column's name or number, and there is no sample_weight."
        )
    file = TableFile(path, expected=Expected([str(target)]))
    asked = {file.column(name): kind for name, kind in asked.items()}
    return TrainingTable(file, file.column(str(target)), asked, classifies)


def map_file(
    function: Callable[[pa.Table], ndarray], path: PathLike, names: Mapping[str, str]
) -> ndarray:
    file = TableFile(path, expected=Expected(names))
    with file.locating_bad_cells():
        results = [
            function(read_as(batch, restyled(batch, names, file.separator)[0]))
            for batch in file.batches()
        ]
    if not results:
        raise ValueError(f"{path} has no rows of data.")
    return np.concatenate(results)
