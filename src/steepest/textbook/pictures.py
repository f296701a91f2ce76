"""Draw a descent."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.style import BLUE, GREY, ORANGE, RED, axes
from .functions import one_number

if TYPE_CHECKING:
    from .descent import Descent

_STEPS_SHOWN_IF_DIVERGED = 4


def draw_descent(descent: "Descent", ax: Any) -> Any:
    ax = axes(ax)
    # A runaway's last steps would shrink all the others to a dot.
    shown = slice(_STEPS_SHOWN_IF_DIVERGED if descent.diverged else None)
    points, values = descent.path.reshape(len(descent.path), -1)[shown], descent.values[shown]
    points, values = points[np.isfinite(values)], values[np.isfinite(values)]
    centre = (points.max(0) + points.min(0)) / 2
    reach = 0.8 * np.ptp(points, axis=0).max() or 1.0
    grid = centre[:, None] + np.linspace(-reach, reach, 80)

    def f(*point: float) -> float:
        with np.errstate(all="ignore"):
            return one_number(descent.f(np.reshape(point, descent.x.shape)))

    if len(centre) == 2:
        ax.contour(
            *grid, [[f(a, b) for a in grid[0]] for b in grid[1]], 14, colors=GREY, linewidths=0.7
        )
        ax.set(xlabel="$x_0$", ylabel="$x_1$", aspect="equal")
        across, up = points.T
    elif len(centre) == 1:
        ax.plot(grid[0], [f(a) for a in grid[0]], color=GREY)
        ax.set(xlabel="x", ylabel="f(x)")
        across, up = points[:, 0], values
    else:
        ax.set(xlabel="step", ylabel="f(x)")
        across, up = np.arange(len(values)), values
    ax.plot(across, up, ".-", color=RED if descent.diverged else BLUE, linewidth=1)
    ax.plot(across[0], up[0], "o", color=ORANGE)
    ax.annotate("start", (across[0], up[0]), (0, 6), textcoords="offset points", ha="center")
    ax.set_title(f"rate {descent.learning_rate:g}" + (": diverges" if descent.diverged else ""))
    return ax
