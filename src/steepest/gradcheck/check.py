"""From measurements to a verdict."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from .noise import measure_noise
from .problem import MisshapenGradient, Problem, precision
from .report import Entry, Part, Report, Verdict
from .search import Search, Trial
from .slips import likely_slip

_REPEATS = 4
# Repeated calls that differ by no more than this many roundings just sum in another order.
_MERE_ROUNDINGS = 64
# A check that could not see an error of this share of the steepest slope has not shown much.
_BLIND = 0.1


def check_gradient(f: Callable[[Any], Any], grad: Any, x: Any, seed: int = 0) -> Report:
    """Hold ``grad(x)`` against finite differences of ``f``. There is no tolerance to tune.

    ``x`` is a number, an array, or a list or dict of arrays, and is left alone. ``grad`` returns
    the same structure; it may also be that gradient itself. ``seed`` picks the random directions.

    >>> check_gradient(lambda x: np.sum(x**2), lambda x: 2 * x, [3, 4]).verdict
    'correct'
    >>> check_gradient(lambda x: np.mean(x**2), lambda x: 2 * x, [3, 4, 5]).parts[0].slip
    'the gradient is 3 times the true one, so a factor of 1/3 is missing (1/m, if f is a mean)'
    """
    problem, rng = Problem(f, grad, x), np.random.default_rng(seed)

    def report(verdict: Verdict, reason: str, parts: tuple[Part, ...] = ()) -> Report:
        return Report(verdict, reason, problem.calls, parts)

    if not np.isfinite(problem.value):
        return report("inconclusive", f"f(x) is {problem.value}. Choose a point in f's domain.")
    values = [problem.value, *(problem.at(problem.x) for _ in range(_REPEATS))]
    try:
        gradient, again = problem.gradient_at(problem.x), problem.gradient_at(problem.x)
    except MisshapenGradient as error:
        return report("wrong", str(error))
    for name, span in problem.spans.items():
        if len(bad := np.flatnonzero(~np.isfinite(gradient[span]))):
            where = list(_position(problem, name, bad[0]))
            return report("wrong", f"f is finite, but the gradient of {name}{where} is not.")
    for name, results in (("f", np.array(values)), ("grad", np.array([gradient, again]))):
        if (
            not np.ptp(results, axis=0).max()
            <= _MERE_ROUNDINGS * precision(results) * abs(results).max()
        ):
            return report(
                "inconclusive",
                f"{name} is random: calls at the same point differ. "
                "Fix its seed, its batch or its dropout mask.",
            )
    noise = measure_noise(problem, rng)
    if noise.constant:
        return report("inconclusive", "f never changed. Does it read its argument?")

    search = Search(problem, gradient, noise, rng)
    trials = {
        name: search.trials(span) for name, span in problem.spans.items() if span.stop > span.start
    }
    secants = (t.slope.secant / len(t.entries) ** 0.5 for each in trials.values() for t in each)
    steepest = max(abs(gradient).max(), *secants) or np.inf
    parts = tuple(_judge(problem, gradient, name, each, steepest) for name, each in trials.items())
    verdicts = {part.verdict for part in parts}
    if "wrong" in verdicts:
        return report("wrong", "the gradient disagrees with finite differences.", parts)
    if "inconclusive" in verdicts:
        advice = "Try float64, or another point."
        return report("inconclusive", f"f is too noisy or jagged here to tell. {advice}", parts)
    return report("correct", "the gradient agrees with finite differences.", parts)


def assert_gradient(f: Callable[[Any], Any], grad: Any, x: Any, seed: int = 0) -> None:
    """For test suites: fail, with the explanation, unless the verdict is "correct"."""
    __tracebackhide__ = True
    if not (report := check_gradient(f, grad, x, seed)):
        raise AssertionError(str(report))


def _position(problem: Problem, name: str, flat: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, problem.arrays[name].shape)))


def _judge(
    problem: Problem, gradient: ndarray, name: str, trials: list[Trial], steepest: float
) -> Part:
    array, span = problem.arrays[name], problem.spans[name]

    def entry(trial: Trial) -> Entry:
        position = _position(problem, name, trial.entries[0] - span.start)
        return Entry(position, trial.claimed, float(trial.slope.value), float(trial.slope.width))

    singles = [trial for trial in trials if len(trial.entries) == 1]
    wrong = sorted((t for t in singles if t.fails), key=lambda t: -abs(t.claimed - t.slope.value))
    tie = next((trial for trial in trials if trial.is_tie and trial.fails), None)
    groups_fail = any(trial.fails for trial in trials if len(trial.entries) > 1)
    resolution = float(max(trial.resolution for trial in trials))
    verdict: Verdict = "correct"
    if wrong or tie:
        verdict = "wrong"
    elif groups_fail or any(t.undecided for t in singles) or not resolution < _BLIND * steepest:
        verdict = "inconclusive"
    slip = tie and (
        f"{len(tie.entries)} tied entries must share a slope of {tie.slope.value:.6g}, "
        f"but theirs add up to {tie.claimed:.6g}"
    )
    if wrong:
        places = np.array([trial.entries[0] - span.start for trial in wrong])
        measured, error = np.array([(t.slope.value, t.slope.width) for t in wrong]).T
        slip = likely_slip(array, gradient[span].reshape(array.shape), places, measured, error)
    kinked = [trial.entries for trial in trials if trial.slope.on_kink]
    return Part(
        str(name),
        array.size,
        verdict,
        resolution,
        entry(max(singles, key=lambda trial: abs(trial.claimed))),
        tuple(map(entry, wrong)),
        groups_fail,
        slip,
        len(np.unique(np.concatenate(kinked))) if kinked else 0,
    )
