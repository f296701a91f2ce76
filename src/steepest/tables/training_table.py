"""A table file as a tabular estimator's input: its target, its task, and its stream of rows."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..support.storage import PathLike
from .files import TableFile
from .guessing import guess_kinds
from .kinds import read_as, read_strictly, restyled
from .sniffing import Expected
from .stream import Batch, Stream
from .target_column import (
    are_words,
    choose_task,
    doubts_about_labels,
    doubts_about_numbers,
    ends_in_total,
    read_target,
)

_ADVICE = (
    "Mend the cell, call it missing (--missing), or have the column read as categories or left out "
    "(--categorical, --drop)."
)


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
            may_sum = whole and not classifies and asked.get(target, "number") == "number"
            self._had_total = may_sum and ends_in_total(head, target, decimal, file.separator)
            head = head.slice(0, len(head) - self._had_total)
            kinds, notes = guess_kinds(head, asked, decimal, dates, file.separator)
            kind = kinds.pop(target)
            if asked.get(target) == "category" and are_words(head[target]):
                kind = "label"  # Words are categories anyway, so the user means that NA is one.
            self.classifies, self.target_kind = choose_task(head, target, kind, classifies, whole)
        notes |= dict.fromkeys(labels, "the saved index")
        self._target_note = notes.get(target, "")
        if set(kinds.values()) <= {"ignore"}:
            raise ValueError(
                f"{file.path} has no column to learn {target!r} from. Is --separator needed?"
            )
        self._head, self._doubts = head if whole else None, list[str]()
        self.stream = Stream(self._batches, kinds, notes, named=True, asked=asked, whole=whole)

    def remarks(self) -> list[str]:
        """What the user should know of the target. Complete once the stream has been read."""
        remarks = [f"In the target, {self._target_note}."] if self._target_note else []
        if self._had_total:
            remarks.append("Left out the last row, whose target is the total of the others.")
        if self.unlabelled:
            rows = f"{self.unlabelled:,} row" + "s" * (self.unlabelled > 1)
            remarks.append(f"Left out {rows} whose target is empty, NA or the like.")
            if self.target_kind == "category":
                remarks[-1] += " If NA is a class, give the target to --categorical."
        return remarks + self._doubts

    def _batches(self) -> Iterator[Batch]:
        rows = labelled = 0
        with self.file.locating_bad_cells(_ADVICE):
            for batch in self.file.batches() if self._head is None else [self._head]:
                present, y = read_target(batch, self.target, self.target_kind, self.classifies)
                rows, labelled = rows + len(batch), labelled + len(y)
                if not len(y):
                    continue
                doubts = doubts_about_labels if self.classifies else doubts_about_numbers
                self._doubts = self._doubts or doubts(y)
                kept = batch if present.all() else batch.filter(present)
                yield Batch(read_strictly(kept, self.stream.kinds), y, np.ones(len(y)))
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
