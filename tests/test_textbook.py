import numpy as np
import pytest
from conftest import python
from numpy.testing import assert_allclose, assert_array_equal

from steepest.textbook import (
    cross_entropy_error,
    gradient_descent,
    minibatches,
    numerical_diff,
    numerical_gradient,
    one_hot,
    softmax,
    sum_squared_error,
)

Y = [0, 0.1, 0, 0, 0, 0.6, 0, 0, 0.2, 0.1]


def bowl(x):
    return np.sum(x**2)


def test_it_imports_without_the_heavy_libraries():
    code = "import sys, steepest; steepest.textbook, steepest.check_gradient, steepest.datasets"
    assert python(f"{code}; print({{'numba', 'sklearn'}} & set(sys.modules))").stdout == "set()\n"


@pytest.mark.parametrize(
    ("y", "t"), [(Y, one_hot(5, 10)), (Y, 5), ([Y, Y], [5, 5]), ([Y, Y], one_hot([5, 5], 10))]
)
def test_losses(y, t):
    assert sum_squared_error(y, t) == pytest.approx(0.11)
    assert cross_entropy_error(y, t) == pytest.approx(0.510825, abs=1e-6)


def test_cross_entropy_is_finite_and_never_negative():
    assert 100 < cross_entropy_error(Y, 0) < np.inf
    assert str(cross_entropy_error([0, 1], 1)) == "0.0"


@pytest.mark.parametrize("loss", [sum_squared_error, cross_entropy_error])
@pytest.mark.parametrize(
    ("y", "t"), [([Y, Y], one_hot(5, 10)), ([Y, Y], 5), (Y, 10), (Y, 0.5), ([[0.5], [0.5]], [0, 1])]
)
def test_targets_are_never_broadcast(loss, y, t):
    with pytest.raises(ValueError, match=r"shape|Labels"):
        loss(y, t)


def test_central_differences():
    assert numerical_diff(np.square, 5) == pytest.approx(10)
    assert numerical_diff(np.square, 1e13) == pytest.approx(2e13)
    assert numerical_diff(np.square, np.float32(5)) == pytest.approx(10, rel=1e-4)
    assert numerical_diff(np.sin, 1e6) == pytest.approx(np.cos(1e6), rel=1e-3)
    assert numerical_diff(np.log, 1e-8, h=1e-13) == pytest.approx(1e8)
    for x in (
        [3, 4],
        np.array([3, 4]),
        np.float32([3, 4]),
        [[3, 4], [5, 6]],
        [3e13, 4e13],
        [1e-12, 4],
    ):
        assert_allclose(numerical_gradient(bowl, x), 2 * np.array(x), rtol=1e-4, atol=1e-8)


def test_the_simple_net_whose_loss_reads_its_own_weights():
    x, t = np.array([0.6, 0.9]), [0, 0, 1]
    W = np.outer(x, np.log([0.35687147, 0.22471278, 0.41841577])) / (x @ x)
    before = W.copy()
    gradient = numerical_gradient(lambda _: cross_entropy_error(softmax(x @ W), t), W)
    expected = [[0.214123, 0.134828, -0.348951], [0.321184, 0.202242, -0.523426]]
    assert_allclose(gradient, expected, atol=1e-6)
    with pytest.raises(ZeroDivisionError):
        numerical_gradient(lambda _: 1 / 0, W)
    assert_array_equal(W, before)


def test_integer_weights_that_f_reads_itself_are_refused():
    W = np.array([3, 4])
    with pytest.raises(TypeError, match="float array"):
        numerical_gradient(lambda _: bowl(W), W)


@pytest.mark.parametrize("gradient", [None, lambda x: 2 * x])
def test_descent(gradient):
    start = np.array([3.0, 4.0])
    descent = gradient_descent(bowl, start, 0.1, 100, gradient)
    assert_allclose(descent.x, [6.1111e-10, 8.1481e-10], rtol=1e-4)
    assert descent.path.shape == (101, 2) and descent.values[0] == 25 and not descent.diverged
    assert list(start) == [3, 4]
    assert_array_equal(descent.plot().lines[0].get_xydata(), descent.path)


def test_descent_says_when_it_diverges():
    with pytest.warns(RuntimeWarning, match="Diverged"):
        descent = gradient_descent(bowl, [3, 4], learning_rate=10)
    assert descent.diverged and "diverges" in descent.plot().get_title()


def test_minibatches():
    rows = np.arange(10_000)
    batches = list(minibatches(rows, -rows, 100, epochs=2, seed=0))
    assert [(b.step, b.epoch) for b in batches if b.ends_epoch] == [(100, 1), (200, 2)]
    assert all((x == -t).all() for x, t in batches)
    assert_array_equal(np.sort(np.concatenate([x for x, _ in batches[:100]])), rows)
    drawn = np.concatenate([x for x, _ in minibatches(rows, rows, 100, replace=True, seed=0)])
    assert len(drawn) == 10_000 and 6000 < len(set(drawn)) < 6600


@pytest.mark.parametrize(("y", "t"), [([[0.99]], [[0]]), ([0.9, 0.2, 0.8], [1, 0, 1])])
def test_cross_entropy_refuses_yes_or_no_targets_whose_noes_it_would_ignore(y, t):
    with pytest.raises(ValueError, match="sum to 1"):
        cross_entropy_error(y, t)
