"""Plots of images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.style import RED, axes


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
