"""The best epoch so far, and its weights."""

import math
from typing import NamedTuple

from numpy import ndarray


class Best(NamedTuple):
    score: float
    epoch: int  # From 1.
    parameters: ndarray | None  # None if no weights were put forward, as without validation.

    def or_better(self, score: float, epoch: int, parameters: ndarray | None) -> "Best":
        if not score > self.score:
            return self
        return Best(score, epoch, None if parameters is None else parameters.copy())


NONE_YET = Best(-math.inf, 0, None)
