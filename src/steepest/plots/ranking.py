"""What happens at each threshold on an event's probability."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike


class Ranking:
    """Each array but ``places`` has an entry for each distinct probability, from the highest down.

    >>> Ranking([True, False, True], [0.9, 0.6, 0.3]).precision.round(2).tolist()
    [1.0, 0.5, 0.67]
    """

    def __init__(
        self, is_event: ArrayLike, probability: ArrayLike, weights: ndarray | None = None
    ) -> None:
        is_event = np.asarray(is_event, bool)
        shares = (
            np.full(len(is_event), 1 / len(is_event))
            if weights is None
            else weights / weights.sum()
        )
        negated, self.places = np.unique(-np.asarray(probability), return_inverse=True)
        self.thresholds = -negated
        self.events = np.bincount(self.places, shares * is_event)
        self.others = np.bincount(self.places, shares * ~is_event)
        caught, alarms = self.events.cumsum(), self.others.cumsum()
        self.flagged = caught + alarms
        self.precision = np.divide(
            caught, self.flagged, out=np.ones_like(caught), where=self.flagged > 0
        )
        self.recall, self.false_alarms = caught / (caught[-1] or 1), alarms / (alarms[-1] or 1)
