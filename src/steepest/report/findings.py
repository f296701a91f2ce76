"""What the report says about a model and its held-out rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import plots
from ..support.storage import PathLike
from .page import Page

_WORST_ROWS, _WORST_IMAGES, _IMAGES_FOR_IMPORTANCE = 15, 24, 2000


def _begin(
    title: str, summary: Sequence[str], model: Any, true: ndarray, outputs: ndarray
) -> tuple[Page, ndarray, ndarray]:
    """The page so far, each row's prediction, and the rows from worst predicted to best."""
    page = Page(title)
    for line in summary:
        page.paragraph(line)
    page.plot(plots.curves, model)
    if outputs.ndim == 1:
        page.plot(plots.residuals, true, outputs)
        return page, outputs, np.argsort(-abs(true - outputs), kind="stable")
    predicted = model.classes_[outputs.argmax(1)]
    page.plot(plots.confusion, true, predicted)
    page.plot(plots.calibration, true, outputs, model.classes_)
    given_to_truth = outputs[np.arange(len(true)), model.classes_.searchsorted(true)]
    return page, predicted, np.argsort(given_to_truth, kind="stable")


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e16 else f"{value:.6g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def write_table_report(
    path: PathLike,
    title: str,
    summary: Sequence[str],
    columns: Sequence[Sequence[str]],
    model: Any,
    rows: Any,
    true: ndarray,
    importance: Mapping[str, float],
) -> None:
    """``rows`` is an Arrow table, of the rows that the model's ``oof_prediction_`` is for."""
    page, predicted, worst = _begin(title, summary, model, true, model.oof_prediction_)
    page.plot(plots.importance, importance)
    page.paragraph(
        "The loss curves are of single networks. The model blends their best and last epochs, so a "
        "validation loss that rises late does it no harm."
    )
    page.heading("The worst-predicted rows")
    worst = worst[:_WORST_ROWS]
    lines = zip(true[worst], predicted[worst], *rows.take(worst).to_pydict().values(), strict=True)
    page.table(["true", "predicted", *rows.column_names], ([*map(_shown, line)] for line in lines))
    page.heading("How the columns were read")
    page.table(["column", "read as", "notes"], columns)
    page.write(path)


def write_image_report(
    path: PathLike,
    title: str,
    summary: Sequence[str],
    model: Any,
    images: ndarray,
    true: ndarray,
    outputs: ndarray,
) -> None:
    page, predicted, worst = _begin(title, summary, model, true, outputs)
    images = images if images.ndim > 2 else images[:, None]
    page.plot(plots.pixel_importance, model, images[:_IMAGES_FOR_IMPORTANCE])
    if model.label_smoothing:
        page.paragraph("Label smoothing keeps the loss above zero, and the confidence modest.")
    page.heading("The worst-predicted images")
    worst = worst[:_WORST_IMAGES]
    captions = [
        f"{label}, read rightly" if label == guess else f"{label}, read as {guess}"
        for label, guess in zip(true[worst], predicted[worst], strict=True)
    ]
    page.plot(plots.gallery, images[worst], captions, size=(9, 4))
    page.write(path)
