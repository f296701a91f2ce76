"""What the report says about a model of images and its held-out images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import plots
from ..support.storage import PathLike
from .page import Page
from .scores import Scores

_WORST_IMAGES, _IMAGES_FOR_IMPORTANCE = 24, 2000


def write_image_report(
    path: PathLike,
    title: str,
    summary: Sequence[str],
    scores: Scores,
    model: Any,
    images: ndarray,
    true: ndarray,
    outputs: ndarray,
) -> None:
    page, predicted = Page(title), model.classes_[outputs.argmax(1)]
    page.paragraph(" ".join(summary))
    page.scores(f"On {len(true):,} held-out images:", scores)
    page.plot(plots.curves, model)
    page.plot(plots.confusion, true, predicted)
    page.plot(plots.calibration, true, outputs, model.classes_)
    images = images if images.ndim > 2 else images[:, None]
    page.plot(plots.pixel_importance, model, images[:_IMAGES_FOR_IMPORTANCE])
    if model.label_smoothing:
        page.aside("Label smoothing keeps the loss above zero, and the confidence modest.")
    page.heading("The worst-predicted images")
    given_to_truth = outputs[np.arange(len(true)), model.classes_.searchsorted(true)]
    worst = np.argsort(given_to_truth, kind="stable")[:_WORST_IMAGES]
    captions = [
        f"{label}, read rightly" if label == guess else f"{label}, read as {guess}"
        for label, guess in zip(true[worst], predicted[worst], strict=True)
    ]
    page.plot(plots.gallery, images[worst], captions, size=(9, 4))
    page.write(path)
