"""Plots of how training went, and of the errors that remain."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.style import BLUE, GREY, ORANGE, axes

_MOST_POINTS = 3000


def _losses(model: Any) -> tuple[Any, Any]:
    """From an estimator, or from the fitted value that it holds."""
    if hasattr(model, "loss_curve_"):
        return model.loss_curve_, model.validation_loss_curve_
    if hasattr(model, "history"):
        return model.history.loss_curve, model.history.validation_loss_curve
    return model.state.losses, model.state.validation_losses


def curves(model: Any, ax: Any = None) -> Any:
    """A fitted estimator's training loss and, if it has one, validation loss."""
    ax = axes(ax)
    for label, losses, colour in zip(
        ("training", "validation"), _losses(model), (BLUE, ORANGE), strict=True
    ):
        if losses:
            style = ".-" if len(losses) < 40 else "-"
            ax.plot(np.arange(1, len(losses) + 1), losses, style, color=colour, label=label)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(title="Loss", xlabel="epoch", ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def agreement(true: ArrayLike, predicted: ArrayLike, ax: Any = None) -> Any:
    """Each true value against its prediction."""
    ax, predicted = axes(ax), np.asarray(predicted)
    ends = [predicted.min(), predicted.max()]
    ax.plot(ends, ends, color=GREY)
    _scatter(ax, predicted, np.asarray(true))
    ax.set(title="True against predicted", xlabel="predicted", ylabel="true")
    return ax


def _scatter(ax: Any, x: np.ndarray, y: np.ndarray) -> None:
    every, opacity = len(x) // _MOST_POINTS + 1, float(np.clip(200 / len(x), 0.25, 0.8))
    ax.plot(x[::every], y[::every], ".", color=BLUE, alpha=opacity, mew=0)
    ax.locator_params(nbins=6)


def residuals(true: ArrayLike, predicted: ArrayLike, ax: Any = None) -> Any:
    """Each error against its prediction. A pattern means that something is left to learn."""
    true, predicted = np.asarray(true), np.asarray(predicted)
    ax = axes(ax)
    ax.axhline(0, color=GREY)
    _scatter(ax, predicted, true - predicted)
    ax.set(title="Residuals", xlabel="predicted", ylabel="true − predicted")
    return ax
