"""``steepest evaluate`` and ``steepest predict``."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..io import predictions
from ..io.model_file import load
from ..io.sniffing import Expected
from ..io.training_table import read_target
from ..tabular import cells
from ..tabular.kinds import overridden, read_as, restyled
from .console import count, note, say
from .images import Images, read_images
from .paths import check_outputs
from .scores import Scores
from .tables import open_table


class _Input:
    """DATA, in batches that suit the model."""

    def __init__(self, model: Any, options: SimpleNamespace) -> None:
        self._model, self._options = model, options
        self._tabular = hasattr(model, "column_types_")
        self.images, self.target = read_images(options.data, "test"), model._origin.get("target")
        if self.images:
            self._check_images(self.images)
            return
        names = list(getattr(model, "feature_names_in_", []))
        origin, had_header = model._origin, model._origin.get("header", True)
        expected = Expected(names if had_header else [], had_header, origin.get("encoding", ""))
        self.table = open_table(options, expected, "test", origin.get("missing", []))
        if getattr(options, "target", None):
            self.target = self.table.column(options.target)
        kinds = getattr(model, "column_types_", None) or dict.fromkeys(
            names or map(str, range(model.n_features_in_)), "number"
        )
        self._kinds = overridden(kinds, options.decimal, options.day_first)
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
            return {name: self.table.column(name, by_number=False) for name in needed}
        trained = self._model._origin.get("columns", [])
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
        rows, notes, unknown = 0, dict[str, str](), Counter[str]()
        kinds = {source: self._kinds[name] for name, source in self._sources.items()}
        for batch in self.table.batches():
            if not rows and not self._options.decimal:
                learned = self._model._origin.get("separator", ",")
                kinds, notes = restyled(batch, kinds, self.table.separator, learned)
            typed = read_as(batch, kinds).rename_columns(list(self._sources))
            if self._tabular:
                unknown.update(self._model._bag.codings[0].count_unknown(typed))
            yield batch, run(self._as_model_input(typed))
            rows += len(batch)
        if not rows:
            raise ValueError(f"{self.table.path} has no rows of data.")
        for name, number in (+unknown).items():
            notes[name] = (
                f"a level that was rare or unseen in training is in {count(number, 'row')}"
            )
        for line in self.table.remarks() + [
            f"In column {name!r}, {text}." for name, text in notes.items()
        ]:
            note(line)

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


def _class_numbers(labels: ndarray, classes: ndarray) -> ndarray:
    """By their text, since 1 in one file is "1" in another. An unknown label gets -1."""
    given, known = (cells.as_categories(pa.array(each)) for each in (labels, classes))
    exact = pc.index_in(pa.array(labels).cast(pa.string()), pa.array(classes).cast(pa.string()))
    return pc.coalesce(exact, pc.index_in(given, known)).fill_null(-1).to_numpy()


def run_evaluate(options: SimpleNamespace) -> None:
    model = load(options.model)
    data, classes = _Input(model, options), getattr(model, "classes_", None)
    if data.images and not len(data.images.labels):
        raise ValueError(f"{options.data} holds no labels to score against.")
    if not data.images:
        if data.target is None:
            raise ValueError(f"Which column of {options.data} is the target? Give --target.")
        data.table.column(data.target, by_number=False)
    scores, unlabelled, unknown = Scores(), 0, 0
    kind = model._origin.get("target_kind", "number" if classes is None else "category")
    (kind,) = overridden({"": kind}, options.decimal, None).values()
    with data.locating_bad_cells():
        for batch, outputs in data.batches():
            if data.images:
                true = data.images.labels
            else:
                present, true = read_target(batch, data.target, kind, classifies=False)
                outputs, unlabelled = outputs[present], unlabelled + len(present) - len(true)
            if outputs.ndim != (1 if classes is None else 2) or _is_multilabel(model):
                raise ValueError(f"{options.model} predicts several targets; evaluate scores one.")
            if not len(true):
                continue
            if classes is None:
                scores.add_numbers(true, outputs)
            else:
                numbers = _class_numbers(true, classes)
                scores.add_classes(numbers, outputs)
                unknown += int((numbers < 0).sum())
    if unknown == scores.rows:
        raise ValueError(f"No row of {options.data} has a target that {options.model} knows.")
    if unlabelled:
        note(f"Left out {count(unlabelled, 'row')} without a target.")
    if unknown:
        note(f"Counted as wrong {count(unknown, 'row')} with a label that was not trained on.")
    say(
        json.dumps(scores.result())
        if options.json
        else f"On {count(scores.rows, 'row')}: {scores}."
    )


def _is_multilabel(model: Any) -> bool:
    return hasattr(model, "classes_") and model._classes.multilabel


def _prediction_columns(model: Any, outputs: ndarray) -> dict[str, Any]:
    classes = getattr(model, "classes_", None)
    if classes is None and outputs.ndim == 1:
        return {"prediction": outputs}
    if classes is None or _is_multilabel(model):
        decided = outputs if classes is None else (outputs > 0.5).astype(int)
        columns = {f"prediction_{n}": column for n, column in enumerate(decided.T)}
    else:
        columns = {"prediction": classes[outputs.argmax(axis=1)]}
    labelled = zip(() if classes is None else classes, outputs.T, strict=False)
    return columns | {f"probability_{label}": column for label, column in labelled}


def run_predict(options: SimpleNamespace) -> None:
    check_outputs([options.model, options.data], [options.output])
    if options.output:
        predictions.check_format(options.output)
    model = load(options.model)
    data, written = _Input(model, options), 0
    if data.images and options.keep:
        raise ValueError(f"--keep names a column, but {options.data} is images.")
    kept = data.table.columns(options.keep) if options.keep else []

    def batches() -> Iterator[pa.Table]:
        nonlocal written
        with data.locating_bad_cells():
            for batch, outputs in data.batches():
                columns = _prediction_columns(model, outputs)
                columns |= {name + "_given" * (name in columns): batch[name] for name in kept}
                yield pa.table(columns)
                written += len(outputs)

    if options.output:
        defused = predictions.write_file(batches(), options.output)
        say(f"Wrote {count(written, 'prediction')} to {options.output}.")
    else:
        defused = predictions.write_csv(batches(), sys.stdout.buffer)
    if defused:
        note(
            f"Put a leading ' on {count(defused, 'cell')} that a spreadsheet would run "
            "as a formula. Parquet output is exact."
        )
