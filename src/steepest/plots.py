"""The report's plots. Each draws on ``ax``, or on new axes, and returns the axes.

Labels and column names are drawn as they are: a ``$`` in one never starts mathematics.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .support.style import BLUE, GREY, ORANGE, RED, axes

_MOST_CLASSES, _MOST_COLUMNS, _MOST_POINTS, _LONGEST_LABEL = 30, 20, 3000, 28


def _short(labels: Any) -> list[str]:
    texts = [" ".join(str(label).split()) for label in labels]
    return [
        text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…" for text in texts
    ]


def curves(model: Any, ax: Any = None) -> Any:
    """A fitted estimator's training loss and, if it has one, validation loss."""
    ax = axes(ax)
    for label, losses, colour in (
        ("training", model.loss_curve_, BLUE),
        ("validation", model.validation_loss_curve_, ORANGE),
    ):
        if losses:
            style = ".-" if len(losses) < 40 else "-"
            ax.plot(np.arange(1, len(losses) + 1), losses, style, color=colour, label=label)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(title="Loss", xlabel="epoch", ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def confusion(true: ArrayLike, predicted: ArrayLike, ax: Any = None) -> Any:
    """How often each class was taken for each other. Of many, the most often mistaken are shown."""
    labels, numbers = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    rows, columns = numbers.reshape(2, -1)
    mistakes = np.bincount(rows, rows != columns, len(labels))
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
    counts = np.array(
        [np.bincount(columns[rows == row], minlength=len(labels))[shown] for row in shown]
    )
    shares = counts / np.maximum(1, np.bincount(rows, minlength=len(labels))[shown, None])
    ax, names = axes(ax), _short(labels[shown])
    edges = np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares**0.5, cmap="Blues", vmin=0, vmax=1)
    size = min(10, 100 / len(shown))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.4 else "black"
        ax.text(
            column,
            row,
            counts[row, column],
            ha="center",
            va="center",
            color=colour,
            size=0.8 * size + 1,
        )
    slant = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 30 else {}
    ax.set_xticks(range(len(shown)), names, parse_math=False, size=max(size, 7), **slant)
    ax.set_yticks(range(len(shown)), names, parse_math=False, size=max(size, 7))
    title = "Confusion" + f" ({len(shown)} of {len(labels)} classes)" * (len(shown) < len(labels))
    ax.set(title=title, xlabel="predicted", ylabel="true", ylim=(edges[-1], edges[0]))
    return ax


def calibration(
    true: ArrayLike, probabilities: ArrayLike, classes: ArrayLike, ax: Any = None
) -> Any:
    """Whether predictions made with some confidence are right that often."""
    probabilities = np.asarray(probabilities)
    confidence, right = (
        probabilities.max(1),
        np.asarray(classes)[probabilities.argmax(1)] == np.asarray(true),
    )
    groups = np.array_split(confidence.argsort(), int(np.clip(len(right) // 40, 1, 12)))
    claimed, found = (
        np.array([each[group].mean() for group in groups]) for each in (confidence, right)
    )
    ax, low = axes(ax), min(claimed.min(), found.min()) - 0.03
    ax.plot([low, 1], [low, 1], "--", color=GREY, label="perfect")
    ax.plot(claimed, found, "o-", color=BLUE, label="this model")
    ax.set(title="Calibration", xlabel="confidence", ylabel="share that was right")
    ax.legend(frameon=False)
    return ax


def residuals(true: ArrayLike, predicted: ArrayLike, ax: Any = None) -> Any:
    """Each error against its prediction. A pattern means that something is left to learn."""
    true, predicted = np.asarray(true), np.asarray(predicted)
    every = slice(None, None, len(true) // _MOST_POINTS + 1)
    ax = axes(ax)
    ax.axhline(0, color=GREY)
    opacity = float(np.clip(200 / len(true), 0.25, 0.8))
    ax.plot(predicted[every], (true - predicted)[every], ".", color=BLUE, alpha=opacity, mew=0)
    ax.locator_params(nbins=6)
    ax.set(title="Residuals", xlabel="predicted", ylabel="true − predicted")
    return ax


def importance(rises: Mapping[str, float], ax: Any = None) -> Any:
    """The columns that matter most, from ``column_importance``."""
    names = sorted(rises, key=rises.__getitem__)[-_MOST_COLUMNS:]
    ax = axes(ax)
    ax.barh(range(len(names)), [rises[name] for name in names], color=BLUE)
    ax.set_yticks(range(len(names)), _short(names), parse_math=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set(title="Column importance", xlabel="rise in error when shuffled")
    return ax


def pixel_importance(model: Any, images: ArrayLike, ax: Any = None) -> Any:
    """How much each pixel sways a classifier: its mean absolute gradient, times its spread."""
    images = np.asarray(images)
    flat = images.reshape(len(images), -1).astype(np.float32)
    sway = abs(model.input_gradient(flat)).mean(0) * flat.std(0)
    ax = axes(ax)
    picture = ax.imshow(sway.reshape(*images.shape[1:3], -1).sum(-1), cmap="Blues")
    ax.figure.colorbar(picture, ax=ax, shrink=0.8, label="change in probability")
    ax.set(title="Pixel importance", xticks=[], yticks=[])
    return ax


def gallery(images: ArrayLike, captions: Sequence[str], ax: Any = None) -> Any:
    """Small images in rows of eight, each with a caption."""
    images, ax = np.asarray(images, float), axes(ax, (9, 1.3 * -(-len(captions) // 8) + 0.3))
    images = (images - images.min()) / (np.ptp(images) or 1)
    for number, (image, caption) in enumerate(zip(images, captions, strict=True)):
        top, left = 1.3 * (number // 8), 1.15 * (number % 8)
        ax.imshow(
            image.squeeze(), cmap="gray_r", vmin=0, vmax=1, extent=(left, left + 1, top + 1, top)
        )
        ax.text(
            left + 0.5,
            top + 1.04,
            caption,
            ha="center",
            va="top",
            color=RED,
            size=9,
            parse_math=False,
        )
    ax.set(xlim=(0, 9.05), ylim=(1.3 * -(-len(captions) // 8), 0))
    ax.set_axis_off()
    return ax
