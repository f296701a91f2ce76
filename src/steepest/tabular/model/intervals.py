"""Conformal prediction intervals, which are wider where errors have been larger."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from . import bag
from .bag import Member

_LEAST_SIZE = 0.02


class Spread(NamedTuple):
    member: Member  # Gives an error's expected size, from the features and then the prediction.
    scores: ndarray  # Held-out errors over their expected sizes, sorted.

    @staticmethod
    def floored(outputs: ndarray) -> ndarray:
        return _LEAST_SIZE + outputs[:, 0]

    def ends(self, coverage: float) -> ndarray:
        """The two scores between which a new row's falls with at least this probability."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9. Got {coverage!r}.")
        rows = len(self.scores)
        beyond = math.floor((1 - coverage) / 2 * (rows + 1) + 1e-9)
        if not beyond:
            raise ValueError(
                f"An interval that covers {coverage:g} of the rows cannot be measured on {rows:,} "
                f"held-out rows. The most is {math.floor(1e4 * (rows - 1) / (rows + 1)) / 1e4:g}."
            )
        return self.scores[[beyond - 1, -beyond]]

    def interval(self, matrix: ndarray, predictions: ndarray, coverage: float) -> ndarray:
        sizes = self.floored(bag.predict([self.member], np.column_stack([matrix, predictions])))
        return predictions[:, None] + sizes[:, None] * self.ends(coverage)
