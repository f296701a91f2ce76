"""What a network's outputs stand for: classes or numbers. All three families share these two."""

from .classes import Classes, Tally
from .numbers import Extremes, Numbers, check_possible, checked_numbers, survey_of_bulk
from .weights import ALL_WEIGHTS_ZERO, checked_weights

Targets = Classes | Numbers

__all__ = [
    "ALL_WEIGHTS_ZERO",
    "Classes",
    "Extremes",
    "Numbers",
    "Tally",
    "Targets",
    "check_possible",
    "checked_numbers",
    "checked_weights",
    "survey_of_bulk",
]
