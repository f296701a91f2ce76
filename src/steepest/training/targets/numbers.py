"""Targets that are numbers."""

import warnings
from typing import Any, NamedTuple, final

import numpy as np
from numpy import ndarray

from ...engine import LOSSES, Survey, survey
from .. import outliers
from ..scaling import Scaling, for_targets, is_standardised

# These losses ask for outliers to be discounted, however many there are. The others aim at a mean,
# which large values rightly move, so that only a lone value is an outlier.
ROBUST_LOSSES = ("absolute_error", "huber", "quantile")
# The bulk of some values lies within this many median distances of their median: about 5σ.
_BULK = 7.5


def checked_numbers(y: Any) -> ndarray:
    """``y`` as a float matrix with a column for each target."""
    y = np.asarray(y)
    if y.dtype.kind in "mM":
        raise ValueError(
            "y holds dates or durations, whose numbers depend on their unit. Give numbers, such as "
            'y / np.timedelta64(1, "h") for hours.'
        )
    y = y.astype(float, copy=False).reshape(len(y), -1)
    if not np.isfinite(y).all():
        raise ValueError("Input y contains NaN or infinity.")
    return y


class Extremes(NamedTuple):
    """A survey of some targets, with the two least and two greatest of each column."""

    survey: Survey
    ends: ndarray

    @classmethod
    def of(cls, y: Any, weights: ndarray | None) -> "Extremes":
        y = checked_numbers(y)
        return cls(survey(y, weights), _ends(y if weights is None else y[weights > 0]))

    def merged(self, other: "Extremes") -> "Extremes":
        return Extremes(self.survey.merged(other.survey), _ends(np.vstack([self.ends, other.ends])))

    def limits(self, earlier: Survey | None = None) -> outliers.Limits | None:
        """Where to clip a lone outlier among these targets and any ``earlier`` ones."""
        whole = earlier.merged(self.survey) if earlier else self.survey
        if whole.rows < outliers.LEAST_ROWS or is_standardised(whole):
            return None
        ends = np.sort(
            np.vstack([self.ends, *([earlier.low, earlier.high] * 2 if earlier else ())]), 0
        )
        limits = outliers.limits_from(ends, ends[::-1], most=1)
        return limits if len(limits.columns) else None


def _ends(y: ndarray) -> ndarray:
    places = [0, 1, -2, -1]
    return np.partition(y, [1, -2], axis=0)[places] if len(y) > len(places) else y


def survey_of_bulk(y: Any, weights: ndarray | None) -> Survey:
    """A survey of targets whose tails are clipped."""
    y = checked_numbers(y).copy()
    for column in y.T:
        distances = abs(column - (centre := np.median(column)))
        reach = _BULK * np.median(distances[distances > 0]) if distances.any() else 0
        column.clip(centre - reach, centre + reach, out=column)
    return survey(y, weights)


def check_possible(facts: Extremes, loss: str) -> None:
    if LOSSES[loss].link == "exp" and (least := facts.survey.low.min()) < 0:
        raise ValueError(f"The {loss.title()} loss takes no negative y, but one is {least:g}.")


@final
class Numbers:
    """An output for each target, in the units that ``scaling`` gives."""

    def __init__(self, scaling: Scaling) -> None:
        self.scaling, self.outputs, self._is_plain = scaling, len(scaling.scale), scaling.is_none

    @classmethod
    def scaled_for(
        cls,
        facts: Extremes,
        y: ndarray,
        weights: ndarray | None,
        loss: str,
        earlier: Survey | None = None,
    ) -> tuple["Numbers", Survey]:
        """Also gives the survey that the scales rest on, which adds to any ``earlier`` one.

        ``facts`` covers all the rows. ``y`` and ``weights`` may be a sample of them.
        """
        check_possible(facts, loss)
        seen, limits = facts.survey, facts.limits(earlier)
        y = limits.clip(checked_numbers(y)) if limits else y
        if loss in ROBUST_LOSSES and not is_standardised(seen):
            seen, limits = survey_of_bulk(y, weights), None  # Outliers do such a loss no harm.
        elif limits:
            _warn_of_outliers(seen, limits)
            seen = survey(y, weights)
        seen = seen._replace(rows=facts.survey.rows, weight=facts.survey.weight)
        seen = earlier.merged(seen) if earlier else seen
        return cls(for_targets(seen, LOSSES[loss].link).with_limits(limits)), seen

    def encode(self, y: ndarray, weights: ndarray | None) -> tuple[ndarray, ndarray | None]:
        """The engine's matrix of targets, and the rows' weights."""
        y = checked_numbers(y)
        if y.shape[1] != self.outputs:
            raise ValueError(f"y has {y.shape[1]} columns, but the model has {self.outputs}.")
        return (self.scaling.clipped(y) - self.scaling.offset) / self.scaling.scale, weights

    def decode(self, outputs: ndarray) -> ndarray:
        """A network's outputs in the user's units."""
        return outputs if self._is_plain else outputs * self.scaling.scale + self.scaling.offset

    def score(self, y: ndarray, outputs: ndarray, weights: ndarray | None) -> float:
        """R², as by scikit-learn but without its checks, which take longer than a small epoch."""
        if not np.isfinite(outputs).all():
            return -np.inf
        true = y.reshape(outputs.shape)
        errors = np.average((true - self.decode(outputs)) ** 2, axis=0, weights=weights)
        spreads = np.average((true - np.average(true, 0, weights)) ** 2, axis=0, weights=weights)
        unexplained = np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0)
        return float(1 - unexplained.mean())


def _warn_of_outliers(targets: Survey, limits: outliers.Limits) -> None:
    ends = np.array([targets.low, targets.high])
    clipped = limits.clip(ends)
    for outlier, limit in set(zip(ends[ends != clipped], clipped[ends != clipped], strict=True)):
        warnings.warn(
            f"The target {outlier:.15g} lies far from all the others, so training takes it for "
            f"{limit:.4g}. If it is a slip or a total, mend it.",
            stacklevel=2,
        )
