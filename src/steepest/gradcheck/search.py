"""Compare a claimed gradient with measured slopes: entry by entry, or by groups and bisection."""

import math
from collections import defaultdict

import numpy as np
from numpy import ndarray

from .noise import Noise
from .problem import Problem, precision
from .slope import MARGIN, Trial, measure_slope

# Up to this many entries in all, or in one of several arrays, each gets its own measurement.
_FEW_IN_ALL, _FEW_IN_AN_ARRAY = 300, 16
_GROUPS, _LEAST_GROUPS = 16, 4
_BISECTIONS, _SAMPLES, _NEIGHBOURS = 4, 12, 16
_NUDGE = 1e-6  # As a share of each entry: a few roundings of float32.


class Search:
    def __init__(
        self, problem: Problem, gradient: ndarray, noise: Noise, rng: np.random.Generator
    ) -> None:
        self._problem, self._gradient, self._noise, self._rng = problem, gradient, noise, rng
        # The gradient's own rounding, as a share of its size.
        self.rounding = max(16 * precision(gradient), 2 * problem.gradient_rounding)
        self._typical = float(np.median(abs(gradient)))

    def trials(self, span: slice) -> list[Trial]:
        """Measurements that cover one array. A failing group is bisected to find an entry."""
        entries, total = np.arange(span.start, span.stop), len(self._gradient)
        if total <= _FEW_IN_ALL or len(entries) <= _FEW_IN_AN_ARRAY:
            singles = [self._try(entry) for entry in entries[:, None]]
            return singles + self._ties(singles)
        trials, bisections = [], _BISECTIONS
        queue = self._groups(entries, max(_LEAST_GROUPS, _GROUPS * len(entries) // total))
        while queue:
            trial = self._try(queue.pop())
            if trial.fails and bisections and len(trial.entries) > 1:
                bisections -= 1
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

    def distant_secant(self, span: slice) -> float:
        """How steeply f changes, beyond its noise, when a whole array moves a long way."""
        x, move = self._problem.x, np.zeros_like(self._problem.x)
        step = 4 * max(abs(x[span]).max(), 1)
        move[span] = step * self._rng.standard_normal(span.stop - span.start)
        rises = [abs(self._problem.at(x + way * move) - self._problem.value) for way in (1, -1)]
        rise = max((each for each in rises if np.isfinite(each)), default=0.0)
        # Rounding inside f grows with the entries, so the allowance for it does too.
        return max(0.0, rise - 10 * step * self._noise.coarse) / float(np.linalg.norm(move))

    def is_steady(self, span: slice) -> bool:
        """Whether a tiny claimed gradient is real. Rounding residue changes at the least nudge."""
        if not self._problem.has_gradient_function:
            return False
        x, claimed = self._problem.x, self._gradient[span]
        nudges = (_NUDGE * self._rng.standard_normal(len(x)) for _ in range(_NEIGHBOURS))
        nearby = (self._problem.gradient_near(x * (1 + nudge))[span] for nudge in nudges)
        return all(abs(each - claimed).max() < abs(claimed).max() / 2 for each in nearby)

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
        smooth = (trial for trial in joint if not trial.slope.on_kink)
        return [self._allow_for_kinks(trial)._replace(is_tie=True) for trial in smooth]

    def _groups(self, entries: ndarray, count: int) -> list[ndarray]:
        """Group entries of like size, which suit one step. Zeros, often on kinks, stay apart."""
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
            # Up close, a coarsely rounded part of f looks flat. Longer steps show its slope.
            farther = self._measure(entries, direction, self._noise.coarse)
            if trial.fails and farther.fails:  # Give the claim the benefit of the doubt.
                trial = min(trial, farther, key=lambda each: each.gap)
            elif trial.fails or farther.fails:
                trial = farther
        return self._allow_for_kinks(trial)

    def _allow_for_kinks(self, trial: Trial) -> Trial:
        """A trial that fails is only undecided if kinks could explain its gap."""
        if not trial.fails:
            return trial
        if trial.slope.on_kink:
            undecided = len(trial.entries) > 1 or self._is_a_nearby_gradient(trial)
            return trial._replace(undecided=undecided or self._is_right_on_both_sides(trial))
        # Small jumps in the gradient widen the error bar. A large one is a kink too near to show
        # above f's noise: it may explain the gap, but then nothing has been checked.
        jumps = self._gradient_jumps(trial)
        small = max(3 * trial.slope.error, 1e-3 * max(abs(trial.claimed), self._typical))
        error = trial.slope.error + min(jumps, small)
        trial = trial._replace(slope=trial.slope._replace(error=error))
        explained = trial.gap < MARGIN * (jumps + error)
        return trial._replace(undecided=trial.fails and explained)

    def _claimed_along(self, trial: Trial, places: ndarray) -> ndarray:
        """The slopes that the gradient claims at these multiples of the trial's step."""
        slopes = []
        for place in places:
            point = self._problem.x.copy()
            point[trial.entries] += place * trial.slope.step * trial.direction
            slopes.append(self._problem.gradient_near(point)[trial.entries] @ trial.direction)
        return np.array(slopes)

    def _gradient_jumps(self, trial: Trial) -> float:
        """How far the gradient jumps within the step, by its rounding or at unseen kinks."""
        # Fifteenths fall between the values that a gradient rounded in binary can take.
        places = np.append(np.linspace(-1, 1, _NEIGHBOURS), 0)
        slopes = self._claimed_along(trial, places)
        if not np.isfinite(slopes).all():
            return 0.0
        return float(np.ptp(slopes - np.polynomial.Polynomial.fit(places, slopes, 4)(places)))

    def _is_right_on_both_sides(self, trial: Trial) -> bool:
        """Two kinks very near x look like one, and between them any slope may be the true one."""
        sides = self._claimed_along(trial, np.array([-0.5, 0.5]))
        outside = abs(np.append(sides, trial.claimed) - trial.slope.value) - trial.slope.width
        return bool(outside[:2].max() < outside[2] / 10)

    def _measure(self, entries: ndarray, direction: ndarray, noise: float) -> Trial:
        terms = self._gradient[entries] * direction
        claimed = float(terms.sum())
        slope = measure_slope(self._problem, entries, direction, noise, claimed)
        rounding = self.rounding * (math.hypot(*terms) + self._typical * math.sqrt(len(terms)))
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
