"""Plots of images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from ..support.style import axes

_MOST_CHANNELS, _CAPTION_WIDTH = 4, 16


def _channels_last(images: ndarray) -> ndarray:
    """A stack as (n, height, width, channels). Flat rows are square if they can be."""
    if images.ndim == 2:
        side = round(images.shape[1] ** 0.5)
        return images.reshape(len(images), side if side**2 == images.shape[1] else 1, -1, 1)
    if images.ndim == 4 and images.shape[1] <= _MOST_CHANNELS < images.shape[3]:
        return images.transpose(0, 2, 3, 1)
    return images.reshape(*images.shape[:3], -1)


def pixel_importance(model: Any, images: ArrayLike, ax: Any = None) -> Any:
    """How much each pixel sways a classifier: its mean absolute gradient, times its spread."""
    images = np.asarray(images)
    flat = images.reshape(len(images), -1).astype(np.float32)
    sway = abs(model.input_gradient(flat)).mean(0) * flat.std(0)
    ax = axes(ax)
    picture = ax.imshow(_channels_last(sway.reshape(1, *images.shape[1:]))[0].sum(-1), cmap="Blues")
    ax.figure.colorbar(picture, ax=ax, shrink=0.8, label="change in probability")
    ax.set(title="Pixel importance", xticks=[], yticks=[])
    return ax


def gallery(images: ArrayLike, captions: Sequence[str], ax: Any = None) -> Any:
    """Small images in rows of eight, each with a caption."""
    rows = -(-len(captions) // 8)
    images, ax = _channels_last(np.asarray(images, float)), axes(ax, (9, 1.4 * rows + 0.3))
    images = (images - images.min()) / (np.ptp(images) or 1)
    height, width = np.array(images.shape[1:3]) / max(images.shape[1:3])
    for number, (image, caption) in enumerate(zip(images, captions, strict=True)):
        bottom, left = 1.4 * (number // 8) + 1, 1.15 * (number % 8)
        extent = left + (1 - width) / 2, left + (1 + width) / 2, bottom, bottom - height
        shown = image if image.shape[2] in (3, 4) else image.mean(axis=2)
        ax.imshow(shown, cmap="gray", vmin=0, vmax=1, extent=extent)
        lines = str(caption).splitlines()
        text = "\n".join(
            t if len(t) <= _CAPTION_WIDTH else t[: _CAPTION_WIDTH - 1] + "…" for t in lines
        )
        ax.text(left + 0.5, bottom + 0.04, text, ha="center", va="top", size=8, parse_math=False)
    ax.set(xlim=(0, 9.05), ylim=(1.4 * rows, 0))
    ax.set_axis_off()
    return ax
