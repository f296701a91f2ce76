"""``steepest evaluate``."""

import json
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..saving.model_file import load
from ..tables import cells
from ..tables.kinds import overridden
from ..tables.target_column import doubts_about_numbers, read_target
from .console import count, note, say
from .inputs import Input, is_multilabel
from .scores import Scores


def _class_numbers(labels: ndarray, classes: ndarray) -> ndarray:
    """By their text, since 1 in one file is "1" in another. An unknown label gets -1."""
    given, known = (cells.as_categories(pa.array(each)) for each in (labels, classes))
    exact = pc.index_in(pa.array(labels).cast(pa.string()), pa.array(classes).cast(pa.string()))
    return pc.coalesce(exact, pc.index_in(given, known)).fill_null(-1).to_numpy()


def run(options: SimpleNamespace) -> None:
    model = load(options.model)
    data, classes = Input(model, options), getattr(model, "classes_", None)
    if data.images and not len(data.images.labels):
        raise ValueError(f"{options.data} holds no labels to score against.")
    if not data.images:
        if data.target is None:
            raise ValueError(f"Which column of {options.data} is the target? Give --target.")
        data.target = data.table.counterpart(data.target, getattr(model, "column_types_", ()))
    scores, unlabelled, unknown, doubts = Scores(), 0, 0, list[str]()
    kind = model.fitted_.origin.get("target_kind", "number" if classes is None else "category")
    (kind,) = overridden({"": kind}, options.decimal, None).values()
    with data.locating_bad_cells():
        for batch, outputs in data.batches():
            if data.images:
                true = data.images.labels
            else:
                present, true = read_target(batch, data.target, kind, classifies=False)
                outputs, unlabelled = outputs[present], unlabelled + len(present) - len(true)
            if outputs.ndim != (1 if classes is None else 2) or is_multilabel(model):
                raise ValueError(f"{options.model} predicts several targets; evaluate scores one.")
            if not len(true):
                continue
            if classes is None:
                scores.add_numbers(true, outputs)
                doubts = doubts or doubts_about_numbers(true)
            else:
                numbers = _class_numbers(true, classes)
                scores.add_classes(numbers, outputs)
                unknown += int((numbers < 0).sum())
    if unknown == scores.rows:
        raise ValueError(f"No row of {options.data} has a target that {options.model} knows.")
    for doubt in doubts:
        note(doubt)
    if unlabelled:
        note(f"Left out {count(unlabelled, 'row')} without a target.")
    if unknown:
        note(f"Counted as wrong {count(unknown, 'row')} with a label that was not trained on.")
    say(
        json.dumps(scores.result())
        if options.json
        else f"On {count(scores.rows, 'row')}: {scores}."
    )
