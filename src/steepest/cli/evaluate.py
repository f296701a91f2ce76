"""``steepest evaluate``."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy import ndarray

from ..report.scores import Scorer
from ..saving.model_file import read
from ..support.words import count
from ..tables import class_numbers
from ..training.targets import Classes, Extremes
from .console import note, say
from .inputs import Predicted, TableInput, event_of
from .options import Reading
from .predict_images import predict_images
from .scores import show_scores


def run(model: Path, data: str, reading: Reading, target: str | None, as_json: bool) -> None:
    saved = read(model)
    fitted, targets = saved.fitted, saved.fitted.targets
    classes = targets.labels if isinstance(targets, Classes) else None
    if targets.multilabel if classes is not None else targets.outputs > 1:
        raise ValueError(f"{model} predicts several targets; evaluate scores one.")
    scorer = Scorer() if classes is None else Scorer(classes, event_of(fitted))
    images, unknown, doubts = predict_images(fitted, data, labelled=True), 0, list[str]()
    for outputs, true, _ in _of_table(fitted, data, reading, target) if images is None else images:
        if true is None:
            raise ValueError(f"{data} holds no labels to score against.")
        if classes is None:
            doubts = doubts or _far_targets(true)
        else:
            true = class_numbers(true, classes)
            unknown += int((true < 0).sum())
        scorer.add(true, outputs)
    if unknown == scorer.rows:
        raise ValueError(f"No row of {data} has a target that {model} knows.")
    for doubt in doubts:
        note(doubt)
    if unknown:
        note(f"Counted as wrong {count(unknown, 'row')} with a label that was not trained on.")
    scores = scorer.scores()
    if as_json:
        say(json.dumps(scores.to_json()))
    else:
        show_scores(f"On {count(scores.rows, 'row' if images is None else 'image')}:", scores)


def _far_targets(true: ndarray) -> list[str]:
    """A target that training would clip is scored as it is, and may decide the score alone."""
    if not (limits := Extremes.of(true, None).limits()):
        return []
    far = true[(true < limits.low) | (true > limits.high)]
    advice = "If it is a slip or a total, mend it."
    return [f"The target {each:.15g} lies far from all the others. {advice}" for each in far]


def _of_table(fitted: Any, data: str, reading: Reading, target: str | None) -> Iterator[Predicted]:
    rows = TableInput(fitted, reading.file(data), target)
    for table, true in rows.reader.labelled(isinstance(fitted.targets, Classes)):
        yield Predicted(rows.predict(table), true)
    for remark in rows.remarks():
        note(remark)
    if rows.reader.unlabelled:
        note(f"Left out {count(rows.reader.unlabelled, 'row')} without a target.")
