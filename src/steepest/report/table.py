"""What the report says about a tabular model and its held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import plots
from ..plots.labels import cell_text, shortened
from ..plots.ranking import Ranking
from ..support.storage import PathLike
from ..support.words import count
from ..tabular.fitted import FittedTable
from ..tabular.held_out import HeldOut
from ..training.targets import Classes
from .page import Page
from .scores import Scores

_WORST_ROWS, _COLUMNS_SHOWN, _EFFECTS, _CLASSES_IN_AN_EFFECT, _COLUMNS_LISTED = 15, 12, 5, 5, 500
_RECALLS = 0.1, 0.25, 0.5, 0.75, 0.9, 0.97


def write_table_report(
    path: PathLike,
    title: str,
    rows: int,
    assessments: Sequence[tuple[str, Scores]],
    remarks: Sequence[str],
    columns: Sequence[Sequence[str]],
    fitted: FittedTable,
    held: HeldOut,
) -> None:
    """Each assessment is a question, and the scores that answer it."""
    page = Page(title)
    labels = fitted.targets.labels if isinstance(fitted.targets, Classes) else None
    kind = "a number" if labels is None else f"one of {len(labels):,} classes"
    used = count(len(fitted.schema.used), "column")
    page.paragraph(f"The model predicts {kind} from {used}. It learned from {count(rows, 'row')}.")
    for question, scores in assessments:
        page.scores(question, scores)
    event = assessments[0][1].event
    event = None if labels is None or event is None else labels.tolist().index(event)

    page.heading("How good the predictions are")
    if labels is None:
        predicted, badness = held.prediction, abs(held.y - held.prediction)
        page.plot(plots.agreement, held.y, predicted)
        page.plot(plots.residuals, held.y, predicted)
    else:
        predicted = labels[held.prediction.argmax(axis=1)]
        badness = -(held.prediction * (held.y[:, None] == labels)).sum(axis=1)
        _classes(page, held, labels, predicted, event)
    if labels is not None and event is not None:
        _thresholds(page, held.y == labels[event], held.prediction[:, event], held.weights)

    page.heading("What the predictions depend on")
    importance = held.importance()
    leading = sorted(importance, key=importance.__getitem__, reverse=True)
    page.plot(plots.importance, importance)
    notable = [name for name in leading if importance[name] > importance[leading[0]] / 100]
    _effects(page, fitted, held, notable[:_EFFECTS], labels, event)

    page.heading("The worst-predicted rows")
    worst = np.argsort(-badness, kind="stable")[:_WORST_ROWS]
    cells = held.table.select(leading[:_COLUMNS_SHOWN]).take(worst).to_pydict()
    lines = zip(held.y[worst].tolist(), predicted[worst].tolist(), *cells.values(), strict=True)
    page.table(["true", "predicted", *cells], (shortened(map(cell_text, line)) for line in lines))

    page.heading("How training went")
    page.plot(plots.curves, fitted)
    page.aside(
        "The loss curves are of single networks. The model keeps their best epochs, so a "
        "validation loss that rises late does it no harm."
    )

    page.heading("How the table was read")
    for remark in remarks:
        page.paragraph(remark)
    page.table(["column", "read as", "notes"], columns[:_COLUMNS_LISTED])
    if len(columns) > _COLUMNS_LISTED:
        page.aside(f"These are the first {_COLUMNS_LISTED} of {len(columns):,} columns.")
    page.write(path)


def _classes(
    page: Page, held: HeldOut, labels: ndarray, predicted: ndarray, event: int | None
) -> None:
    if event is not None:
        for draw in (plots.roc, plots.precision_recall):
            page.plot(
                draw, held.y == labels[event], held.prediction[:, event], weights=held.weights
            )
    options: Any = {"event": 1 if event is None else event, "weights": held.weights}
    page.plot(plots.calibration, held.y, held.prediction, labels, **options)
    page.plot(plots.confusion, held.y, predicted)


def _thresholds(page: Page, is_event: ndarray, probability: ndarray, weights: ndarray) -> None:
    """Round thresholds that catch few to nearly all of the events, and the usual 0.5."""
    ranking = Ranking(is_event, probability, weights)
    catching = ranking.thresholds[ranking.recall.searchsorted(_RECALLS)]
    rows = []
    for threshold in sorted({0.5, *(float(f"{each:.2g}") for each in catching)}, reverse=True):
        place = np.count_nonzero(ranking.thresholds >= threshold) - 1
        curves = ranking.flagged, ranking.precision, ranking.recall, ranking.false_alarms
        shares = (
            [f"{each[place]:.1%}" for each in curves]
            if place >= 0
            else ["0.0%", "", "0.0%", "0.0%"]
        )
        rows.append([f"{threshold:g}", *shares])
    page.heading("Choosing a threshold")
    page.paragraph(
        "A row is flagged when its probability of the event is at least the threshold. Precision "
        "is the share of flagged rows that are events, and recall the share of events that are "
        "flagged. steepest predict --threshold applies one."
    )
    header = ["threshold", "rows flagged", "precision", "recall", "other rows flagged"]
    page.table(header, rows, "figures")


def _effects(
    page: Page,
    fitted: FittedTable,
    held: HeldOut,
    leading: Sequence[str],
    labels: ndarray | None,
    event: int | None,
) -> None:
    curves = []
    for name in leading:
        if (effect := fitted.effect(held.table, name)) is None:
            continue
        outputs, meanings = effect.outputs, ["mean prediction"]
        if labels is not None and event is not None:
            outputs, meanings = outputs[:, event], [f"probability of {labels[event]}"]
        elif labels is not None:
            moved = np.sort(np.argsort(-np.ptp(outputs, axis=0))[:_CLASSES_IN_AN_EFFECT])
            outputs, meanings = outputs[:, moved], list(labels[moved])
        curves.append((name, effect.values, outputs, meanings))
    if not curves:
        return
    # All share one scale, so that a small effect looks small.
    span = min(each[2].min() for each in curves), max(each[2].max() for each in curves)
    for curve in curves:
        page.plot(plots.effect, *curve, span=span)
    page.aside(
        "An effect is the mean prediction when every row is given that value, with its other "
        "columns left as they are. It shows what the model learned, which need not be a cause."
    )
