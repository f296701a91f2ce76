"""What the report says about a model of images and its held-out images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .. import plots
from ..images.fitted import FittedImages
from ..images.pixels import with_channels_last
from ..images.sets import Images
from ..support.storage import PathLike
from .page import Page
from .scores import Scores

_WORST_IMAGES, _IMAGES_FOR_IMPORTANCE = 24, 2000
_LEAST_FOR_CALIBRATION = 100
_WARPED_IMAGES, _COPIES = 3, 7


class Findings(NamedTuple):
    """How a model did on images that it was not trained on."""

    heading: str
    scores: Scores
    images: Images
    true: ndarray  # Class numbers, with -1 for a label that the model lacks.
    outputs: ndarray


def write_image_report(
    path: PathLike,
    title: str,
    summary: Sequence[str],
    fitted: FittedImages,
    training: Images,
    findings: Findings,
) -> None:
    page, classes = Page(title), fitted.targets.labels.astype(str)
    true, predicted = findings.true, classes[findings.outputs.argmax(axis=1)]
    labels = np.where(true < 0, findings.images.known_labels.astype(str), classes[true])
    pictures = with_channels_last(findings.images.pixels, fitted.shape)
    page.paragraph(" ".join(summary))
    page.scores(findings.heading, findings.scores)
    page.plot(plots.curves, fitted)
    page.plot(plots.confusion, labels, predicted)
    if len(labels) >= _LEAST_FOR_CALIBRATION:
        page.plot(plots.calibration, labels, findings.outputs, classes)
    sample = findings.images.pixels[:: len(labels) // _IMAGES_FOR_IMPORTANCE + 1]
    page.plot(plots.pixel_importance, fitted, sample)
    if any(fitted.warps):
        page.aside("The training loss is of warped images, so it may exceed the validation loss.")
    page.aside("Label smoothing, if used, keeps the losses above zero and the confidence modest.")
    _show_warps(page, fitted, training)

    page.heading("The worst-predicted images")
    true_probability = np.where(true < 0, 0, findings.outputs[np.arange(len(true)), true])
    worst = np.argsort(true_probability, kind="stable")[:_WORST_IMAGES]
    captions = [
        f"{label}\n(correct)" if label == guess else f"{label}\ntaken for {guess}"
        for label, guess in zip(labels[worst], predicted[worst], strict=True)
    ]
    _gallery(page, pictures[worst], captions)
    page.write(path)


def _show_warps(page: Page, fitted: FittedImages, training: Images) -> None:
    page.heading("How the training images were warped")
    if not any(fitted.warps):
        return page.paragraph("They were not warped.")
    page.paragraph(f"Each row shows an image, and then {_COPIES} of the ways that training saw it.")
    rng = np.random.default_rng(0)
    firsts = np.unique(training.known_labels, return_index=True)[1]
    picks = rng.permutation(firsts)[:_WARPED_IMAGES]
    originals = training.pixels[picks]
    shown = fitted.warped(originals.repeat(1 + _COPIES, axis=0), rng)
    shown[:: 1 + _COPIES] = originals
    captions = [
        text for label in training.known_labels[picks] for text in (str(label), *[""] * _COPIES)
    ]
    _gallery(page, with_channels_last(shown, fitted.shape), captions)


def _gallery(page: Page, pictures: ndarray, captions: Sequence[str]) -> None:
    page.plot(plots.gallery, pictures, captions, size=(9, 1.35 * -(-len(captions) // 8)))
