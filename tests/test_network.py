import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from steepest import Network, datasets, minimize, textbook

rng = np.random.default_rng(0)
X, LABELS = rng.normal(size=(30, 4)), rng.integers(3, size=30)
Y = np.eye(3)[LABELS]


def test_the_classic_cost():
    net = Network([4, 5, 3], activation="logistic", loss="logistic", l2=2.0)
    inputs, hidden, h = net.forward(X)
    assert_array_equal(inputs, X)
    assert_allclose(hidden, textbook.sigmoid(X @ net.weights[0] + net.biases[0]))
    assert_allclose(h, textbook.sigmoid(hidden @ net.weights[1] + net.biases[1]))
    penalty = 2.0 / (2 * 30) * sum((W**2).sum() for W in net.weights)
    expected = -(Y * np.log(h) + (1 - Y) * np.log(1 - h)).sum() / 30 + penalty
    assert net.cost(X, Y) == pytest.approx(expected, rel=1e-13) == net.cost(X, LABELS)


def test_weights_and_parameters_are_the_same_numbers():
    net = Network([4, 5, 3])
    net.weights[0][1, 2] = 7
    net.biases[1] = [1, 2, 3]
    assert net.parameters[1 * 5 + 2] == 7 and list(net.parameters[-3:]) == [1, 2, 3]
    net.parameters = 0
    assert_allclose(net.predict(X), 1 / 3)
    with pytest.raises(ValueError, match=r"shape \(4, 5\)"):
        net.weights[0] = np.ones(5)


def test_a_learner_can_differentiate_by_nudging_a_weight_matrix():
    net = Network([4, 5, 3], "tanh")
    numerical = textbook.numerical_gradient(lambda _: net.cost(X, Y), net.weights[0])
    assert_allclose(numerical, net.unflatten(net.gradient(X, Y))[0][0], atol=1e-9)


def test_starts():
    assert not Network([4, 5, 3], init="zeros").parameters.any()
    assert Network([400, 50, 3], init=0.01).weights[0].std() == pytest.approx(0.01, rel=0.05)
    assert Network([400, 50, 3], init="he").weights[0].var() == pytest.approx(2 / 400, rel=0.05)
    assert Network([2, 2], init=lambda _, shape: np.ones(shape)).parameters.tolist() == [
        1,
        1,
        1,
        1,
        0,
        0,
    ]
    first, again, other = (Network([4, 5, 3], seed=seed).parameters for seed in (1, 1, 2))
    assert (first == again).all() and len({*first, *other}) == 2 * len(first)


def test_a_copy_and_a_pickle_stand_alone():
    net = Network([4, 5, 3])
    net.gradient(X, Y)
    for twin in (net.copy(), pickle.loads(pickle.dumps(net))):
        assert twin.cost(X, Y) == net.cost(X, Y)
        twin.weights[0][:] = 0
        assert twin.cost(X, Y) != net.cost(X, Y)


def test_sparse_rows_and_single_rows():
    net = Network([4, 5, 3])
    assert_allclose(net.gradient(scipy.sparse.coo_array(X), Y), net.gradient(X, Y), atol=1e-15)
    assert net.cost(X[0], Y[0]) == net.cost(X[:1], LABELS[:1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network([4]), "two or more"),
        (lambda: Network([4, 0, 1]), "positive"),
        (lambda: Network([4, 3], activation="sigmoid"), "Choose from identity, logistic"),
        (lambda: Network([4, 3, 3], activation=["relu"] * 2), "1 hidden layers but 2"),
        (lambda: Network([4, 3], dtype="float16"), "dtype"),
        (lambda: Network([5, 3]).predict(X), "takes 5 columns"),
        (lambda: Network([4, 3]).predict(X * np.inf), "infinity"),
        (lambda: Network([4, 3]).gradient(X, Y[:, :2]), "Y has shape"),
        (lambda: Network([4, 3]).cost(X, LABELS + 1), "from 0 to 2"),
        (lambda: Network([4, 1]).cost(X, LABELS > 0), "logistic"),
        (lambda: minimize(Network([4, 3]), X, Y, method="newton"), "Unknown method"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_network_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"1,000,001,000,000 parameters needs 48,000.0 GB"):
        Network([10**6, 10**6])


@pytest.mark.parametrize("method", ["lbfgs", "descent"])
def test_minimize_finds_the_ridge_solution(method):
    net, y = Network([4, 1], loss="squared_error", l2=3.0), X @ [1, 2, 3, 4] + 5
    result = minimize(net, X, y, method, max_iter=2000)
    design = np.column_stack([X, np.ones(30)])
    expected = np.linalg.solve(design.T @ design + np.diag([3, 3, 3, 3, 0]), design.T @ y)
    assert result.converged and (np.diff(result.costs) < 0).all()
    assert result.costs[-1] == pytest.approx(net.cost(X, y))
    assert_allclose(net.parameters, expected, atol=1e-3)


def test_minimize_says_why_it_stopped():
    net = Network([4, 5, 3], "identity", "squared_error")
    assert "max_iter=2" in minimize(net, X, Y, max_iter=2).reason
    assert minimize(net, X, Y, callback=lambda epoch: epoch.number == 3).iterations == 3
    assert "Diverged" in minimize(net, X, Y, "descent", learning_rate=100).reason
    assert np.isfinite(net.cost(X, Y))
    line = Network([1, 1], loss="squared_error")
    assert "Diverged" in minimize(line, [[1], [-1]], [5, 3], "descent", 5, 2.1).reason  # Slowly.


def test_the_classic_two_layer_net_reaches_its_known_accuracy(shared):
    (x, t), (x_test, t_test) = datasets.load_mnist(shared / "data/mnist")
    net = Network([784, 50, 10], "logistic", init=0.01, dtype="float32")
    for batch in np.random.default_rng(0).integers(len(x), size=(10_000, 100)):
        net.parameters -= 0.1 * net.gradient(x[batch], t[batch])
    assert 0.942 < (net.predict(x_test).argmax(1) == t_test).mean() < 0.952


def test_minimize_converges_only_by_its_documented_test():
    rows = np.linspace(-1, 1, 20)[:, None]
    for tol in (1e-3, 1e-12):
        net = Network([1, 8, 1], "tanh", "squared_error")
        result = minimize(net, rows, 0.01 * np.sin(rows), tol=tol)
        assert result.converged == (abs(net.gradient(rows, 0.01 * np.sin(rows))).max() <= tol)
