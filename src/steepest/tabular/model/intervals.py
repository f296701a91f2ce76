"""Conformal prediction intervals, which are wider where errors have been larger."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from . import bag
from .bag import Member

_LEAST_SIZE = 0.02


class Spread(NamedTuple):
    """Each band of expected size has its own quantiles.

    The model of sizes understates how much rows differ, and the errors of calm and noisy rows may
    differ in shape too. One pair of quantiles would be too wide for some and too narrow for others.
    """

    member: Member  # Gives an error's expected size, from the features and then the prediction.
    edges: ndarray  # The expected size at which each band but the first begins.
    scores: ndarray  # A sorted row for each band: held-out errors over their expected sizes.
    reach: ndarray  # The farthest that an end may lie below and above the prediction.

    @staticmethod
    def floored(outputs: ndarray) -> ndarray:
        return _LEAST_SIZE + outputs[:, 0]

    def ends(self, coverage: float) -> ndarray:
        """For each band, the scores between which a new row's falls with this probability."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9. Got {coverage!r}.")
        if beyond := _rank_of_end(coverage, self.scores.shape[1]):
            return self.scores[:, [beyond - 1, -beyond]]
        # One band has too few rows for this coverage, so the bands pool their scores.
        rows = self.scores.size
        if not (beyond := _rank_of_end(coverage, rows)):
            raise ValueError(
                f"An interval that covers {coverage:g} of the rows cannot be measured on {rows:,} "
                f"held-out rows. The most is {math.floor(1e4 * (rows - 1) / (rows + 1)) / 1e4:g}."
            )
        low, high = np.sort(self.scores, axis=None)[[beyond - 1, -beyond]]
        return np.column_stack([self.scores[:, 0].clip(max=low), self.scores[:, -1].clip(min=high)])

    def interval(self, matrix: ndarray, predictions: ndarray, coverage: float) -> ndarray:
        sizes = self.floored(bag.predict([self.member], np.column_stack([matrix, predictions])))
        ends = self.ends(coverage)[self.edges.searchsorted(sizes, "right")]
        return predictions[:, None] + (sizes[:, None] * ends).clip(*self.reach)


def _rank_of_end(coverage: float, rows: int) -> int:
    """Counted from 1 at either end of the sorted scores. It is 0 if they are too few."""
    return math.floor((1 - coverage) / 2 * (rows + 1) + 1e-9)
