"""The kinds of network that are trained, and for how long."""

import math
from typing import NamedTuple

from ..settings import Settings


class Style(NamedTuple):
    has_knots: bool  # Without, the network sees only each number's smooth copy.
    hidden: tuple[int, ...]
    activation: str
    start: float  # The first layer's spread. A wide one makes members differ, which bagging needs.
    rate: float
    schedule: str
    decay: float
    epochs: int
    dropout: float = 0.0


# Some tables turn on thresholds and others on smooth mixtures. The blend finds out which.
_USUAL = (
    Style(True, (96, 64), "relu", start=4, rate=0.05, schedule="waves", decay=0.015, epochs=75),
    Style(False, (96,) * 3, "silu", start=3, rate=0.1, schedule="one_cycle", decay=0.01, epochs=32),
)
_EXTRA = (
    Style(True, (96,) * 3, "silu", start=4, rate=0.07, schedule="one_cycle", decay=0.01, epochs=52),
    Style(
        False, (128,) * 2, "relu", start=3, rate=0.1, schedule="one_cycle", decay=0.005, epochs=52
    ),
)
_EFFORT_FOR_EXTRA, _DROPOUT_A_DOUBLING, _MOST_DROPOUT = 4, 0.01, 0.1
# When snapshots are taken, as shares of a run. The "waves" schedule rests at 1, 3, 7 and 15 of 15.
SNAPSHOTS = (0.03, 1 / 15, 3 / 15, 7 / 15, 1.0)
# Beyond this many rows, epochs fall with the root of the rows: each teaches more.
_ROWS_AT_FULL_EPOCHS, _LEAST_EPOCHS = 10_000, 3


def styles_for(rows: int, settings: Settings) -> list[Style]:
    """More effort buys more epochs, a little dropout to go with them, and then more styles."""
    effort, first = settings.effort, _USUAL[0].epochs
    usual = max(_LEAST_EPOCHS, first * min(1, math.sqrt(_ROWS_AT_FULL_EPOCHS / rows)))
    epochs = settings.max_iter or math.ceil(usual * min(effort, math.sqrt(effort)))
    dropout = min(_DROPOUT_A_DOUBLING * math.log2(max(effort, 1)), _MOST_DROPOUT)
    return [
        style._replace(epochs=math.ceil(epochs * style.epochs / first), dropout=dropout)
        for style in _USUAL + _EXTRA * (effort >= _EFFORT_FOR_EXTRA)
    ]
