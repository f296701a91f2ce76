"""Plots of a classifier's predictions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.style import BLUE, GREY, axes
from .labels import shortened
from .ranking import Ranking

_MOST_CLASSES, _MOST_POINTS = 30, 1000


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
    ax, names = axes(ax), shortened(labels[shown])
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
    true: ArrayLike,
    probabilities: ArrayLike,
    classes: ArrayLike,
    ax: Any = None,
    *,
    event: int = 1,
    weights: Any = None,
) -> Any:
    """Whether what is given some probability comes true that often.

    Of two classes, it shows the one at place ``event``. Of more, it shows each row's likeliest.
    """
    probabilities, classes = np.asarray(probabilities), np.asarray(classes)
    chosen = np.full(len(probabilities), event) if len(classes) == 2 else probabilities.argmax(1)
    given, happened = probabilities[np.arange(len(chosen)), chosen], classes[chosen] == true
    weights = np.ones(len(given)) if weights is None else np.asarray(weights)
    order = given.argsort()
    # Groups hold like amounts of evidence, so a rare event's many unlikely rows share a point.
    evidence = np.cumsum(np.sqrt(given * (1 - given))[order] + 0.02)
    points = int(np.clip(min(len(given) / 40, happened.sum() / 10), 1, 12))
    groups = np.split(order, evidence.searchsorted(evidence[-1] * np.arange(1, points) / points))
    claimed, found = (
        np.array([np.average(each[g], weights=weights[g]) for g in groups if weights[g].any()])
        for each in (given, happened)
    )
    ax, ends = axes(ax), [f(f(claimed), f(found)) for f in (min, max)]
    ax.plot(ends, ends, "--", color=GREY, label="perfect")
    ax.plot(claimed, found, "o-", color=BLUE, label="this model")
    ax.set(title="Calibration", xlabel="confidence", ylabel="share that was right")
    if len(classes) == 2:
        ax.set_xlabel(f"predicted probability of {shortened(classes)[event]}", parse_math=False)
        ax.set_ylabel("share where it came true")
    ax.legend(frameon=False)
    return ax


def _thinned(ranking: Ranking) -> np.ndarray:
    """Places along a curve, evenly spread over both events and other rows."""
    progress = ranking.recall + ranking.false_alarms
    return np.unique(progress.searchsorted(np.linspace(0, progress[-1], _MOST_POINTS)))


def roc(is_event: ArrayLike, probability: ArrayLike, ax: Any = None, *, weights: Any = None) -> Any:
    """The share of events caught against the share of other rows flagged, over all thresholds."""
    ax, ranking = axes(ax), Ranking(is_event, probability, weights)
    shown = _thinned(ranking)
    ax.plot([0, 1], [0, 1], "--", color=GREY, label="guessing")
    ax.plot(
        [0, *ranking.false_alarms[shown]],
        [0, *ranking.recall[shown]],
        color=BLUE,
        label="this model",
    )
    ax.set(
        title="ROC curve",
        xlabel="share of other rows flagged",
        ylabel="recall: share of events caught",
    )
    ax.legend(frameon=False, loc="lower right")
    return ax


def precision_recall(
    is_event: ArrayLike, probability: ArrayLike, ax: Any = None, *, weights: Any = None
) -> Any:
    """The share of flagged rows that are events, against the share of events caught."""
    ax, ranking = axes(ax), Ranking(is_event, probability, weights)
    shown = _thinned(ranking)
    ax.plot([0, 1], ranking.precision[[-1, -1]], "--", color=GREY, label="guessing")
    ax.plot(ranking.recall[shown], ranking.precision[shown], color=BLUE, label="this model")
    ax.set(title="Precision and recall", ylim=(0, 1.03))
    ax.set(
        xlabel="recall: share of events caught", ylabel="precision: share of flags that are right"
    )
    ax.legend(frameon=False)
    return ax
