"""Check a gradient: take the measurements, and give a verdict on each array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from .noise import measure_noise
from .problem import MisshapenGradient, Problem, precision
from .report import SMALL_GAP, Entry, Part, Report, Verdict
from .search import Search
from .slips import likely_slip
from .slope import Trial

_REPEATS = 4
# Repeated calls that differ by no more than this many roundings just sum in another order.
_REORDERING_ROUNDINGS = 64
# An array passes only if an error of this share of its own steepest slope would have shown.
_NEEDED_RESOLUTION = 0.1
# An array with no slope at all has no scale. It passes only if f is flat along it to within this
# share of the steepest slope anywhere, which is more than float32 can show.
_FLAT = 1e-7


def check_gradient(f: Callable[[Any], Any], grad: Any, x: Any, seed: int = 0) -> Report:
    """Compare ``grad(x)`` with finite differences of ``f``. There is no tolerance to tune.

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
            <= _REORDERING_ROUNDINGS * precision(results) * abs(results).max()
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
    spans = {name: span for name, span in problem.spans.items() if span.stop > span.start}
    trials = {name: search.trials(span) for name, span in spans.items()}
    scales = _scales(search, gradient, spans, trials)
    for_flat_arrays = _FLAT * max(scales.values()) or np.inf
    parts = tuple(
        _judge(problem, gradient, name, trials[name], _NEEDED_RESOLUTION * scale or for_flat_arrays)
        for name, scale in scales.items()
    )
    return report(*_conclude(parts), parts)


def assert_gradient(f: Callable[[Any], Any], grad: Any, x: Any, seed: int = 0) -> None:
    """For test suites: fail, with the explanation, unless the verdict is "correct"."""
    __tracebackhide__ = True
    if not (report := check_gradient(f, grad, x, seed)):
        raise AssertionError(str(report))


def _scales(
    search: Search, gradient: ndarray, spans: dict[str, slice], trials: dict[str, list[Trial]]
) -> dict[str, float]:
    """Each array's steepest slope, claimed or seen. Zero if f does not depend on the array."""
    scales, rounding = {}, search.rounding * abs(gradient).max()
    for name, span in spans.items():
        claimed = float(abs(gradient[span]).max())
        seen = max(trial.slope.secant / len(trial.entries) ** 0.5 for trial in trials[name])
        if claimed > rounding or (claimed and search.is_steady(span)):
            scales[name] = max(claimed, seen)
        else:
            # Zero is claimed. Far off, a dead layer comes to life but a faint one stays faint.
            scales[name] = max(seen, search.distant_secant(span))
    return scales


def _conclude(parts: tuple[Part, ...]) -> tuple[Verdict, str]:
    if gaps := [part.relative_gap for part in parts if part.verdict == "wrong"]:
        size = f", but by only {max(gaps):.2g} of its size" if max(gaps) < SMALL_GAP else ""
        return "wrong", f"the gradient disagrees with finite differences{size}."
    if unclear := [part.name for part in parts if part.verdict == "inconclusive"]:
        return "inconclusive", (
            f"f is too noisy, jagged or flat here to measure its slope along {', '.join(unclear)}. "
            "Try float64, or another point."
        )
    return "correct", "the gradient agrees with finite differences."


def _position(problem: Problem, name: str, flat: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, problem.arrays[name].shape)))


def _judge(
    problem: Problem, gradient: ndarray, name: str, trials: list[Trial], needed: float
) -> Part:
    """``needed`` is the resolution without which the array cannot be called correct."""
    array, span = problem.arrays[name], problem.spans[name]

    def entry(trial: Trial) -> Entry:
        position = _position(problem, name, trial.entries[0] - span.start)
        return Entry(position, trial.claimed, float(trial.slope.value), float(trial.slope.width))

    singles = [trial for trial in trials if len(trial.entries) == 1]
    wrong = sorted((t for t in singles if t.fails), key=lambda t: -t.gap)
    tie = next((trial for trial in trials if trial.is_tie and trial.fails), None)
    groups_fail = any(trial.fails for trial in trials if len(trial.entries) > 1)
    resolution = float(max(trial.resolution for trial in trials))
    verdict: Verdict = "correct"
    if wrong or tie:
        verdict = "wrong"
    elif groups_fail or any(t.undecided for t in singles) or not resolution < needed:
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
