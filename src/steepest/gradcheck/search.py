"""Hold a claimed gradient against measured slopes: entry by entry, or by groups and bisection."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .noise import Noise
from .problem import Problem, precision
from .slope import Slope, measure_slope

# Up to this many entries in all, or in one of several arrays, each gets its own measurement.
_FEW_IN_ALL, _FEW_IN_AN_ARRAY = 300, 16
_GROUPS, _LEAST_GROUPS = 16, 4
_HUNTS, _SAMPLES, _NEIGHBOURS = 4, 12, 16
# A slope that is off by less than this many error bars raises no alarm.
MARGIN = 2


class Trial(NamedTuple):
    entries: ndarray
    direction: ndarray
    claimed: float
    slope: Slope
    undecided: bool = False
    is_tie: bool = False

    @property
    def fails(self) -> bool:
        gap = abs(self.claimed - self.slope.value)
        return gap > self.slope.kink + MARGIN * self.slope.error and not self.undecided

    @property
    def resolution(self) -> float:
        """The smallest error in one entry that would surely have shown."""
        hidden = 0.0 if self.slope.on_kink else self.slope.kink
        return ((MARGIN + 1) * self.slope.error + hidden) / abs(self.direction).min()


class Search:
    def __init__(
        self, problem: Problem, gradient: ndarray, noise: Noise, rng: np.random.Generator
    ) -> None:
        self._problem, self._gradient, self._noise, self._rng = problem, gradient, noise, rng
        # The gradient has rounding of its own.
        self._rounding = max(16 * precision(gradient), 2 * problem.gradient_rounding)
        self._typical = float(np.median(abs(gradient)))

    def trials(self, span: slice) -> list[Trial]:
        """Measurements that cover one array. A failing group gives way to its entries."""
        entries, total = np.arange(span.start, span.stop), len(self._gradient)
        if total <= _FEW_IN_ALL or len(entries) <= _FEW_IN_AN_ARRAY:
            singles = [self._try(entry) for entry in entries[:, None]]
            return singles + self._ties(singles)
        trials, hunts = [], _HUNTS
        queue = self._groups(entries, max(_LEAST_GROUPS, _GROUPS * len(entries) // total))
        while queue:
            trial = self._try(queue.pop())
            if trial.fails and hunts and len(trial.entries) > 1:
                hunts -= 1
                suspect = self._try(self._bisect(trial))
                if suspect.fails:
                    queue.append(np.setdiff1d(trial.entries, suspect.entries))
                    trial = suspect
            trials.append(trial)
        # The steepest entry is the report's example. A sample shows the pattern of a
        # widespread error, and looks inside groups with kinks.
        doubtful = [
            t.entries for t in trials if len(t.entries) > 1 and (t.fails or t.slope.on_kink)
        ]
        pool = self._rng.permutation(np.concatenate([entries[:0], *doubtful]))
        count = _FEW_IN_ALL if len(entries) <= _FEW_IN_ALL else _SAMPLES
        sample = {*pool[:count], entries[abs(self._gradient[span]).argmax()]}
        sample -= {trial.entries[0] for trial in trials if len(trial.entries) == 1}
        return trials + [self._try(np.array([entry])) for entry in sorted(sample)]

    def _ties(self, singles: list[Trial]) -> list[Trial]:
        """Equal entries that tie for a maximum each have a kink, but none when they move as one."""
        tied = defaultdict(list)
        for trial in singles:
            if trial.slope.on_kink:
                tied[self._problem.x[trial.entries[0]], trial.slope.bends_up].append(
                    trial.entries[0]
                )
        groups = (np.array(entries) for entries in tied.values() if len(entries) > 1)
        joint = (self._measure(group, np.ones(len(group)), self._noise.coarse) for group in groups)
        return [trial._replace(is_tie=True) for trial in joint if not trial.slope.on_kink]

    def _groups(self, entries: ndarray, count: int) -> list[ndarray]:
        """Entries of like size, which suit one step. Zeros, where kinks live, stay apart."""
        size = abs(self._problem.x[entries])
        ordered, zeros = entries[size.argsort(kind="stable")], int((size == 0).sum())
        parts = np.split(ordered, [zeros])
        groups = (
            np.array_split(p, math.ceil(count * len(p) / len(entries))) for p in parts if len(p)
        )
        return [group for each in groups for group in each]

    def _try(self, entries: ndarray) -> Trial:
        # Uneven sizes keep two errors from cancelling.
        count = len(entries)
        direction = self._rng.choice([-1, 1], count) * self._rng.uniform(0.5, 1, count)
        direction = np.ones(1) if count == 1 else direction
        trial = self._measure(entries, direction, self._noise.fine)
        convincing = not trial.fails and abs(trial.claimed) > 10 * trial.slope.width
        if not convincing and self._noise.coarse > 3 * self._noise.fine:
            # Up close, a coarsely rounded part of f looks flat. Stand back to see its slope.
            farther = self._measure(entries, direction, self._noise.coarse)
            trial = farther if trial.fails or farther.fails else trial
        if trial.fails and trial.slope.on_kink:
            return trial._replace(undecided=count > 1 or self._is_a_nearby_gradient(trial))
        if trial.fails:
            # A kink much larger than the bar would have shown as one, and rounding is never large.
            most = max(3 * trial.slope.error, 1e-3 * max(abs(trial.claimed), self._typical))
            error = trial.slope.error + min(self._jaggedness(trial), most)
            return trial._replace(slope=trial.slope._replace(error=error))
        return trial

    def _jaggedness(self, trial: Trial) -> float:
        """How far the gradient jumps within the step, by its rounding or at unseen kinks."""
        places, slopes = np.linspace(-1, 1, _NEIGHBOURS), []
        for place in places:
            point = self._problem.x.copy()
            point[trial.entries] += place * trial.slope.step * trial.direction
            slopes.append(self._problem.gradient_near(point)[trial.entries] @ trial.direction)
        if not np.isfinite(slopes).all():
            return 0.0
        return float(np.ptp(slopes - np.polynomial.Polynomial.fit(places, slopes, 4)(places)))

    def _measure(self, entries: ndarray, direction: ndarray, noise: float) -> Trial:
        terms = self._gradient[entries] * direction
        claimed = float(terms.sum())
        slope = measure_slope(self._problem, entries, direction, noise, claimed)
        rounding = self._rounding * (math.hypot(*terms) + self._typical * math.sqrt(len(terms)))
        return Trial(entries, direction, claimed, slope._replace(error=slope.error + rounding))

    def _is_a_nearby_gradient(self, trial: Trial) -> bool:
        """Where kinks cross, a valid subgradient need not lie between the one-sided slopes."""
        x = self._problem.x
        nudges = (trial.slope.step * self._rng.standard_normal(len(x)) for _ in range(_NEIGHBOURS))
        nearby = [self._problem.gradient_near(x + nudge)[trial.entries[0]] for nudge in nudges]
        return bool(min(nearby) < trial.claimed < max(nearby))

    def _bisect(self, trial: Trial) -> ndarray:
        """Follow the half that disagrees more, with one central difference each."""

        def gap(part: ndarray) -> float:
            entries, direction = trial.entries[part], trial.direction[part]
            move, step = np.zeros_like(self._gradient), trial.slope.step / 4
            move[entries] = step * direction
            rise = self._problem.at(self._problem.x + move) - self._problem.at(
                self._problem.x - move
            )
            return abs(rise / (2 * step) - self._gradient[entries] @ direction)

        part = np.arange(len(trial.entries))
        while len(part) > 1:
            part = max(np.array_split(part, 2), key=gap)
        return trial.entries[part]
