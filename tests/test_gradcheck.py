import runpy
from collections import Counter

import hard_gradients
import numpy as np
import pytest

from steepest import Network, assert_gradient, check_gradient

rng = np.random.default_rng(0)
A, POINT = rng.normal(size=(3, 5)), rng.normal(size=(3, 5))


def f(x):
    return np.sum(A * np.sin(x))


def grad(x):
    return A * np.cos(x)


@pytest.mark.slow
def test_the_shared_corpus(shared):
    cases = runpy.run_path(str(shared / "gradient_cases.py"))["cases"]
    verdicts = Counter(
        (case.correct, check_gradient(case.f, case.grad, case.x).verdict)
        for seed in range(10)
        for case in cases(seed)
    )
    assert verdicts[True, "wrong"] == verdicts[False, "correct"] == 0
    assert (
        verdicts[True, "inconclusive"] + verdicts[False, "inconclusive"] <= 0.05 * verdicts.total()
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("build", hard_gradients.CASES)
def test_hard_cases_pass_and_their_planted_bugs_are_found(build, seed):
    f, grad, x = build(np.random.default_rng(seed))
    assert_gradient(f, grad, x)
    spoiled = hard_gradients.with_steepest_entry_scaled(grad, x, 1.05)
    assert check_gradient(f, spoiled, x).verdict == "wrong"


@pytest.mark.parametrize(
    ("wrong", "slip"),
    [
        (lambda x: 64 * grad(x), "1/64 is missing"),
        (lambda x: grad(x) / 2, "factor of 2 is missing"),
        (lambda x: -grad(x), "sign"),
        (lambda x: grad(x).T.reshape(3, 5), "transpose"),
        (lambda x: grad(x).T, "transpose"),
        (lambda x: grad(x) + 0.01 * x, "L2 penalty is extra"),
        (lambda x: grad(x) - 0.01 * x, "L2 penalty is missing"),
        (lambda x: grad(x) - 0.01 * np.sign(x), "L1 penalty is missing"),
        (lambda x: grad(x) * [0, 1, 1, 1, 1], "zero here"),
        (lambda x: grad(x) * np.nan, "is not"),
    ],
)
def test_the_slip_is_named(wrong, slip):
    report = check_gradient(f, wrong, POINT)
    assert report.verdict == "wrong" and slip in str(report)


def test_the_array_and_entry_are_named():
    def wrong(p):
        gradient = {"W": grad(p["W"]), "b": 2 * p["b"]}
        gradient["W"][1, 3] += 1e-5
        return gradient

    W, b = check_gradient(lambda p: f(p["W"]) + p["b"] ** 2, wrong, {"W": POINT, "b": 3}).parts
    assert (W.verdict, b.verdict) == ("wrong", "correct")
    assert [entry.position for entry in W.wrong] == [(1, 3)]


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_entry_among_40_000_takes_under_2_000_calls(seed):
    rng, calls = np.random.default_rng(seed), []
    x, factor, culprit = (
        rng.normal(size=(200, 200)),
        np.ones((200, 200)),
        tuple(rng.integers(200, size=2)),
    )
    factor[culprit] = 1.01
    report = check_gradient(
        lambda x: calls.append(1) or np.tanh(x).mean(), factor / np.cosh(x) ** 2 / x.size, x
    )
    assert [entry.position for entry in report.parts[0].wrong] == [culprit]
    assert report.calls == len(calls) < 2000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_error_of_the_stated_size_is_seen(dtype):
    x = POINT.astype(dtype)

    def rounded(x):
        return dtype(f(x))

    resolution = check_gradient(rounded, grad, x).resolution
    for entry in np.eye(15).reshape(15, 3, 5):
        assert check_gradient(rounded, grad(x) + resolution * entry, x).verdict == "wrong"


def test_what_cannot_be_judged_is_inconclusive():
    for function, reason in [
        (lambda x: f(x * (rng.random(x.shape) < 0.9)), "f is random"),
        (lambda x: f(x) + 1e-9 * rng.normal(), "f is random"),
        (lambda x: f(POINT), "never changed"),
        (lambda x: np.nan, "domain"),
        (lambda x: np.float32(1e7 + f(x)), "noisy"),
    ]:
        report = check_gradient(function, grad, POINT)
        assert report.verdict == "inconclusive" and reason in report.reason, report


def test_a_slope_beyond_a_kink_is_wrong_and_one_within_it_is_not():
    assert check_gradient(abs, lambda x: 0.3, 0.0).verdict == "correct"
    assert check_gradient(abs, lambda x: 1.2, 0.0).verdict == "wrong"


def test_x_is_left_alone_even_by_a_function_that_writes_to_it():
    x = POINT.copy()
    assert check_gradient(lambda x: np.square(x, out=x).sum(), lambda x: 2 * x, x)
    assert (x == POINT).all()


def test_the_assertion_explains():
    with pytest.raises(AssertionError, match="sign"):
        assert_gradient(f, lambda x: -grad(x), POINT)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_network_is_checked_layer_by_layer_and_a_planted_error_is_found(dtype, monkeypatch):
    net, labels = Network([5, 40, 9, 2], "tanh", l2=1, dtype=dtype), [0, 1, 1]
    report = net.check_gradient(A, labels)
    assert report and [part.name for part in report.parts] == ["W1", "b1", "W2", "b2", "W3", "b3"]
    gradient = Network.gradient
    monkeypatch.setattr(
        Network, "gradient", lambda *given: gradient(*given) + 0.01 * (np.arange(629) == 300)
    )
    assert [part.name for part in net.check_gradient(A, labels).parts if part.wrong] == ["W2"]


def test_tied_maxima_must_share_their_slope():
    x = np.array([2.0, 2, 1])
    assert check_gradient(np.max, [0.5, 0.5, 0], x) and check_gradient(np.max, [1, 0, 0], x)
    report = check_gradient(np.max, lambda x: 1.0 * (x == x.max()), x)
    assert report.verdict == "wrong" and "tied" in str(report)


@pytest.mark.parametrize("seed", range(5))
def test_a_gradient_that_is_rounded_inside_raises_no_alarm(seed):
    x = np.random.default_rng(seed).normal(size=6)
    assert_gradient(
        lambda x: np.sin(x).sum() / 3, lambda x: np.cos(x.astype("f4")) / np.float64(3), x
    )


@pytest.mark.parametrize(("factor", "verdict"), [(1, "correct"), (1.02, "wrong")])
def test_a_half_precision_gradient_is_allowed_its_rounding(factor, verdict):
    x = np.random.default_rng(0).normal(size=20)
    gradient = (factor * np.cos(x)).astype("float16")
    assert check_gradient(lambda x: np.sin(x).sum(), gradient, x).verdict == verdict


@pytest.mark.parametrize("container", [list, tuple])
def test_x_may_be_a_sequence_of_arrays(container):
    x = container([np.arange(6.0).reshape(2, 3), np.ones(3)])

    def f(point):
        return np.sum(point[0] ** 2 @ point[1])

    def gradient(point, slip=1):
        return [2 * point[0] * point[1], slip * (point[0] ** 2).sum(0)]

    assert_gradient(f, gradient, x)
    report = check_gradient(f, gradient(x, slip=-1), x)
    assert [part.name for part in report.parts if part.verdict == "wrong"] == ["x[1]"]
    assert check_gradient(f, gradient(x)[:1], x).verdict == "wrong"


@pytest.mark.parametrize("factor", [2, -1, 0])
@pytest.mark.parametrize(
    ("spread", "dtype", "verdict"), [(0.03, float, "wrong"), (0.03, "float32", "inconclusive")]
)
def test_a_faint_layer_is_judged_on_its_own_scale(spread, dtype, verdict, factor):
    f, grad, x = hard_gradients.deep_net(np.random.default_rng(factor + 1), spread, dtype)
    true = grad(x)
    assert abs(true["W0"]).max() < 1e-5 * abs(true["b5"]).max()
    report = check_gradient(f, lambda p: grad(p) | {"W0": factor * grad(p)["W0"]}, x)
    assert report.verdict == report.parts[0].verdict == verdict
    assert all(part.verdict != "wrong" for part in report.parts[1:])


@pytest.mark.parametrize("spread", [0.03, 0.003, 0.001])
def test_kinks_too_near_to_measure_raise_no_alarm(spread):
    f, grad, x = hard_gradients.deep_net(np.random.default_rng(0), spread)
    assert check_gradient(f, grad, x).verdict != "wrong"


def test_an_array_that_f_does_not_depend_on_is_correct():
    x = {"used": POINT, "dead": -np.ones(3), "unused": np.ones(2)}
    gradient = {"used": grad(POINT), "dead": np.zeros(3), "unused": np.zeros(2)}
    assert_gradient(lambda p: f(p["used"]) + np.maximum(p["dead"], 0).sum(), gradient, x)


@pytest.mark.parametrize("factor", [1, 2, -1])
def test_a_layer_fainter_than_rounding_is_not_taken_for_an_unused_one(factor):
    report = check_gradient(
        lambda p: f(p["plain"]) + 1e-20 * np.sin(p["faint"]).sum(),
        lambda p: {"plain": grad(p["plain"]), "faint": factor * 1e-20 * np.cos(p["faint"])},
        {"plain": POINT, "faint": np.ones(2)},
    )
    assert [part.verdict for part in report.parts] == ["correct", "inconclusive"]


@pytest.mark.parametrize("seed", range(5))
def test_a_gradient_that_is_only_rounding_residue_is_correct(seed):
    """Centring cancels the bias, as batch normalisation does."""
    rng = np.random.default_rng(seed)

    def centred(p):
        return p["z"] + p["bias"] - (p["z"] + p["bias"]).mean()

    def gradient(p):
        slopes = np.cos(centred(p)) - np.cos(centred(p)).mean()
        return {"z": slopes, "bias": slopes.sum(keepdims=True)}

    x = {"z": rng.normal(size=9), "bias": rng.normal(size=1)}
    assert_gradient(lambda p: np.sin(centred(p)).sum(), gradient, x)


def test_a_small_gap_is_reported_as_small():
    report = str(check_gradient(f, lambda x: (1 + 3e-6) * grad(x), POINT))
    assert "by only 3e-06 of its size" in report and "too large by only 3e-06" in report
    assert "only" not in str(check_gradient(f, lambda x: 1.5 * grad(x), POINT))
