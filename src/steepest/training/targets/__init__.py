"""What a network's outputs stand for: classes or numbers. All three families share these two."""

from .classes import Classes, Tally
from .numbers import Extremes, Numbers, checked_numbers
from .weights import ALL_WEIGHTS_ZERO, checked_weights

Targets = Classes | Numbers

__all__ = [
    "ALL_WEIGHTS_ZERO",
    "Classes",
    "Extremes",
    "Numbers",
    "Tally",
    "Targets",
    "checked_numbers",
    "checked_weights",
]
