"""Targets that are numbers."""

import warnings
from typing import Any, NamedTuple, final

import numpy as np
from numpy import ndarray

from ...engine import LOSSES, Survey, survey
from ..scaling import Scaling, for_targets, is_standardised
from ..summary import SAMPLE_ROWS, Summary, weighted_sample

# These losses ask for outliers to be discounted, so a tenth of the targets may be wild. The others
# aim at a mean, which large values rightly move, and call only a lone value wild.
_ROBUST_LOSSES, _ROBUST_WILD_SHARE = ("absolute_error", "huber", "quantile"), 0.1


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

    def summary(self, sample: ndarray, loss: str, past: Summary | None = None) -> Summary:
        """``sample`` has some of the same rows. Adding the ends shows whether one stands alone."""
        whole = past.survey.merged(self.survey) if past else self.survey
        if LOSSES[loss].link == "exp" and whole.low.min() < 0:
            raise ValueError(
                f"The {loss.title()} loss takes no negative y, but one is {whole.low.min():g}."
            )
        if is_standardised(whole):
            return Summary.rough(whole)
        sample = checked_numbers(sample) if len(sample) else self.ends[:0]
        if self.survey.rows > len(sample) or len(sample) == SAMPLE_ROWS:
            sample = np.vstack([np.sort(sample, axis=0)[2:-2], self.ends])
        return Summary.of(whole, sample, _ROBUST_WILD_SHARE * (loss in _ROBUST_LOSSES), past)


def _ends(y: ndarray) -> ndarray:
    places = [0, 1, -2, -1]
    return np.partition(y, [1, -2], axis=0)[places] if len(y) > len(places) else y


@final
class Numbers:
    """An output for each target, in the units that ``scaling`` gives."""

    def __init__(self, scaling: Scaling) -> None:
        self.scaling, self.outputs, self._is_plain = scaling, len(scaling.scale), scaling.is_none

    @classmethod
    def of(cls, y: ndarray, weights: ndarray | None, loss: str = "squared_error") -> "Numbers":
        (sample,) = weighted_sample(len(y), lambda rows: [y[rows]], weights)
        summary = Extremes.of(y, weights).summary(sample, loss)
        numbers = cls.scaled_for(summary, loss)
        numbers.warn_of_wild(summary)
        return numbers

    @classmethod
    def scaled_for(cls, summary: Summary, loss: str) -> "Numbers":
        scaling = for_targets(summary, LOSSES[loss].link)
        # A wild target does a robust loss no harm, so it is trained on as it is.
        return cls(Scaling(*scaling[:2]) if loss in _ROBUST_LOSSES else scaling)

    def warn_of_wild(self, summary: Summary) -> None:
        ends = np.array([summary.survey.low, summary.survey.high])
        pulled_in = self.scaling.clipped(ends)
        for wild, limit in zip(ends[ends != pulled_in], pulled_in[ends != pulled_in], strict=True):
            warnings.warn(
                f"The target {wild:.15g} lies far from all the others, so training takes it for "
                f"{limit:.4g}. If it is a slip or a total, mend it.",
                stacklevel=2,
            )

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
