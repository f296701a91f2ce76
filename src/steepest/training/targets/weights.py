"""Sample weights."""

from typing import Any

import numpy as np
from numpy import ndarray

ALL_WEIGHTS_ZERO = "Every row has a weight of zero. At least one must be a non-zero number."


def checked_weights(sample_weight: Any, rows: int, name: str = "sample_weight") -> ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if not weights.ndim:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {rows} rows.")
    if not np.isfinite(weights).all():
        raise ValueError(f"Input {name} contains NaN or infinity.")
    if weights.min(initial=0) < 0:
        raise ValueError(f"{name} must not be negative, but row {weights.argmin()}'s is.")
    return weights
