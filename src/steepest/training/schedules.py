"""Learning-rate schedules, as multiples of the starting rate."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

WARM_UP = 0.15


def cosine(progress: ndarray) -> ndarray:
    """½ + ½·cos(πt) (Loshchilov and Hutter, 2017)."""
    return 0.5 + 0.5 * np.cos(np.pi * progress)


def one_cycle(progress: ndarray) -> ndarray:
    """Straight up over the first 15%, then straight down to zero (Smith, 2018)."""
    return np.minimum(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


def waves(progress: ndarray) -> ndarray:
    """Four ever longer waves: ½ − ½·cos(2π·log₂(1 + 15t)) (Holzmüller et al., 2024)."""
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.log2(1 + 15 * progress))


# These follow the share of the whole run that is done. The others depend on the past alone.
PLANNED: dict[str, Callable[[ndarray], ndarray]] = {
    rule.__name__: rule for rule in (cosine, one_cycle, waves)
}
SCHEDULES = ("constant", "invscaling", "adaptive", "cosine", "one_cycle")
