"""How good predictions are. Each figure has a baseline and a standard error.

The errors come from the delta method: a row's influence is the figure's derivative with respect to
that row's weight. Rows that are not independent, such as one patient's visits, count as one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..plots.ranking import Ranking

# For each figure: its name, and what it means.
_WORDS = {
    "accuracy": ("accuracy", "The share of rows whose likeliest class is right."),
    "auc": ("AUC", "How often an event is ranked above a row that is none."),
    "average_precision": (
        "average precision",
        "The share of flagged rows that are events, over all thresholds.",
    ),
    "log_loss": ("log loss", "How wrong the probabilities are. Lower is better."),
    "rmse": ("RMSE", "The root of the mean squared error. Lower is better."),
    "mae": ("mean absolute error", "How far off a prediction is on average."),
    "r2": ("R²", "The share of the target's variance that is explained."),
}


class Figure(NamedTuple):
    key: str
    value: float
    error: float
    baseline: float

    @property
    def name(self) -> str:
        return _WORDS[self.key][0]

    @property
    def meaning(self) -> str:
        return _WORDS[self.key][1]

    @property
    def with_error(self) -> str:
        """A perfect score has no spread to estimate an error from, so it is shown without one."""
        return self.shown(self.value) + (f" ± {self.shown(self.error)}" if self.error > 0 else "")

    def shown(self, number: float) -> str:
        """With as many decimals as suit the figure's own value."""
        if self.key == "accuracy":
            return f"{number:.2%}"
        if self.key not in ("rmse", "mae"):
            return f"{number:.4f}"
        if not 1e-4 <= self.value < 1e15:
            return f"{number:.4g}"
        return f"{number:,.{max(0, 3 - math.floor(math.log10(self.value)))}f}"


class Scores(NamedTuple):
    figures: list[Figure]
    rows: int
    guess: str  # What the baseline always guesses.
    event: Any = None  # The class that precision is about, if there are two.

    @property
    def beats_guessing(self) -> bool:
        """Whether any loss is lower than the baseline's by more than a hundredth."""
        losses = (each for each in self.figures if each.key in ("log_loss", "rmse", "mae"))
        return any(each.value < 0.99 * each.baseline for each in losses)

    @property
    def legend(self) -> str:
        event = f"The event is {self.event!r}. " * (self.event is not None)
        verdict = "" if self.beats_guessing else " The model does no better than that."
        return f"{event}± is one standard error. Baseline: always guessing {self.guess}.{verdict}"

    def to_json(self) -> dict[str, Any]:
        def of(field: str) -> dict[str, float | None]:
            values = {each.key: float(getattr(each, field)) for each in self.figures}
            return {key: value if math.isfinite(value) else None for key, value in values.items()}

        undefined = {"r2": None} if "rmse" in of("value") else {}
        more = {"rows": self.rows, "baseline": of("baseline"), "standard_error": of("error")}
        event = {} if self.event is None else {"event": str(self.event)}
        return undefined | of("value") | more | event


class Scorer:
    """Gathers batches of predictions, keeping only a few numbers for each row."""

    def __init__(self, classes: ndarray | None = None, event: int = 1) -> None:
        self.rows, self._classes, self._event = 0, classes, event
        self._batches: list[tuple[ndarray, ...]] = []

    def add(self, true: ndarray, outputs: ndarray) -> "Scorer":
        """For classes, ``true`` has their numbers, with -1 for a label that the model lacks."""
        self.rows += len(true)
        if self._classes is None:
            self._batches.append((true.astype(float), outputs))
            return self
        given = np.where(true < 0, 0, outputs[np.arange(len(true)), true])
        of_event = outputs[:, min(self._event, outputs.shape[1] - 1)].copy()
        self._batches.append((true, outputs.argmax(axis=1) == true, given, of_event))
        return self

    def scores(self, weights: ndarray | None = None, units: ndarray | None = None) -> Scores:
        """Rows that depend on each other share a number in ``units``."""
        shares = np.full(self.rows, 1 / self.rows) if weights is None else weights / weights.sum()
        sample = _Sample(
            shares, None if units is None else np.unique(units, return_inverse=True)[1]
        )
        parts = [np.concatenate(each) for each in zip(*self._batches, strict=True)]
        if self._classes is None:
            return Scores(_of_numbers(sample, *parts), self.rows, "the mean (or the median)")
        true, right, given, of_event = parts
        frequencies, labels = (
            np.bincount(true + 1, shares, len(self._classes) + 1),
            self._classes.tolist(),
        )
        entropy = -sum(each * math.log(each) for each in frequencies if each)
        figures = [
            sample.mean("accuracy", right, frequencies[1:].max()),
            sample.mean("log_loss", -np.log(np.maximum(given, 1e-15, dtype=float)), entropy),
        ]
        guess = f"{labels[frequencies[1:].argmax()]!r}, or the classes' frequencies"
        if len(labels) != 2 or not frequencies[1:].all():
            return Scores(figures, self.rows, guess)
        figures[1:1] = _of_ranking(sample, true == self._event, of_event)
        return Scores(figures, self.rows, guess, labels[self._event])


class _Sample(NamedTuple):
    shares: ndarray  # The rows' weights, which add up to one.
    units: ndarray | None

    def figure(self, key: str, value: float, influence: ndarray, baseline: float) -> Figure:
        moves = self.shares * influence
        moves = moves if self.units is None else np.bincount(self.units, moves)
        error = moves.std(ddof=1) * math.sqrt(len(moves)) if len(moves) > 1 else math.nan
        return Figure(key, float(value), float(error), float(baseline))

    def mean(self, key: str, values: ndarray, baseline: float) -> Figure:
        mean = np.average(values, weights=self.shares / self.shares.max())
        return self.figure(key, mean, values - mean, baseline)


def _of_numbers(sample: _Sample, true: ndarray, predicted: ndarray) -> list[Figure]:
    shares, errors, spreads = sample.shares, predicted - true, true - sample.shares @ true
    scale = max(abs(errors).max(), abs(spreads).max()) or 1.0  # Raw squares could overflow.
    misses, chances = (errors / scale) ** 2, (spreads / scale) ** 2
    missed, variance = shares @ misses, shares @ chances * (np.ptp(true) > 0)
    rmse = scale * math.sqrt(missed)
    median = np.quantile(true, 0.5, weights=shares, method="inverted_cdf")
    figures = [
        sample.figure("rmse", rmse, rmse / 2 * (misses / (missed or 1) - 1), scale * variance**0.5),
        sample.mean("mae", abs(errors), shares @ abs(true - median)),
    ]
    if variance:
        ratio = missed / variance
        figures.append(sample.figure("r2", 1 - ratio, (ratio * chances - misses) / variance, 0))
    return figures


def _of_ranking(sample: _Sample, is_event: ndarray, probability: ndarray) -> list[Figure]:
    ranking = Ranking(is_event, probability, sample.shares)
    events, others, place = ranking.events, ranking.others, ranking.places
    all_events, all_others = events.sum(), others.sum()
    # The share of the other class that a row is rightly ranked against. A tie counts half.
    beaten = 1 - ranking.false_alarms + others / all_others / 2
    beaten_by = ranking.recall - events / all_events / 2
    auc = events @ beaten / all_events
    on_auc = np.where(
        is_event, (beaten[place] - auc) / all_events, (beaten_by[place] - auc) / all_others
    )
    precision = ranking.precision
    average = events @ precision / all_events
    # A row also moves the precision at every lower threshold.
    pull = np.divide(events, ranking.flagged, out=np.zeros_like(events), where=events > 0)
    up, down = (np.cumsum(each[::-1])[::-1][place] for each in (pull, pull * precision))
    on_average = (is_event * (precision[place] - average + up) - down) / all_events
    return [
        sample.figure("auc", auc, on_auc, 0.5),
        sample.figure("average_precision", average, on_average, all_events),
    ]
