"""The look of every plot."""

from typing import Any

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#9AA0A6"


def axes(ax: Any = None, size: tuple[float, float] = (5.2, 4)) -> Any:
    """The given axes, or new ones, with light frames."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax
