"""The engine against its naive twin, on shapes that fill no whole vector or tile."""

import os
import sys
import threading

import naive
import numpy as np
import pytest
import scipy.sparse
from conftest import python
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from steepest import Network, assert_gradient
from steepest.engine import (
    ACTIVATIONS,
    LOSSES,
    Objective,
    Optimiser,
    Predictor,
    Reader,
    Shape,
    Workspace,
    density,
    examples,
    infer,
    shuffle,
    with_slack,
)
from steepest.engine.surveys import survey

DTYPES = [np.dtype("float32"), np.dtype("float64")]


def problem(rng, sizes, activation, loss, rows, filled=1.0):
    shape = Shape(tuple(sizes), (activation,) * (len(sizes) - 2) + ("identity",))
    parameters = np.concatenate(
        [
            rng.normal(size=layer.size) / len(layer) ** 0.5
            for layer in shape.split(np.zeros(shape.parameter_count))
        ]
    )
    X = rng.normal(size=(rows, sizes[0])) * (rng.random((rows, sizes[0])) < filled)
    one_hot = np.eye(sizes[-1])[rng.integers(sizes[-1], size=rows)]
    Y = one_hot if loss in ("softmax", "logistic") else rng.poisson(1.0, one_hot.shape)
    return shape, parameters, X, Y


def engine(shape, parameters, X, Y, objective, optimiser, batch, dtype, weights=None, threads=1):
    rows = Reader(shape.sizes[0], dtype).rows(X)
    sparsity = density(rows, shape.sizes[0])
    workspace = Workspace(shape, dtype, objective, optimiser, batch, sparsity, threads)
    workspace.load(parameters)
    return workspace, examples(rows, Y, weights, shape.sizes[-1])


def engine_gradient(shape, parameters, X, Y, objective, dtype, weights=None):
    count = X.shape[0]
    workspace, given = engine(
        shape, parameters, X, Y, objective, Optimiser("report"), count, dtype, weights
    )
    return workspace.gradient(given, np.arange(count))


def assert_close(actual, expected, dtype):
    assert_allclose(
        actual, expected, rtol=0, atol=200 * np.finfo(dtype).eps * np.abs(expected).max()
    )


def test_the_twin_knows_every_rule():
    assert set(naive.ACTIVATIONS) == set(ACTIVATIONS)
    assert set(naive.LOSSES) == set(LOSSES) - {"linear"}


@pytest.mark.slow
@pytest.mark.parametrize("l2", [0, 0.7])
@pytest.mark.parametrize("loss", naive.LOSSES)
@pytest.mark.parametrize("activation", naive.ACTIVATIONS)
class TestEveryCombination:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_matches_the_twin(self, activation, loss, l2, dtype):
        case = problem(np.random.default_rng(0), [13, 27, 9, 3], activation, loss, 21)
        objective = Objective(loss, 1.3 if loss == "tweedie" else 0.3, l2=l2)
        for actual, expected in zip(
            engine_gradient(*case, objective, dtype),
            naive.cost_and_gradient(*case, objective),
            strict=True,
        ):
            assert_close(actual, expected, dtype)

    def test_matches_finite_differences(self, activation, loss, l2):
        _, _, X, Y = problem(np.random.default_rng(1), [3, 3, 2], activation, loss, 11)
        report = Network([3, 3, 2], activation, loss, l2).check_gradient(X, Y)
        assert report and report.resolution < 1e-5, report


def test_dropout_smoothing_and_weights_match_finite_differences():
    rng = np.random.default_rng(2)
    shape, parameters, X, Y = problem(rng, [4, 5, 3], "gelu", "softmax", 9)
    objective, weights = Objective("softmax", 0, 0.5, 0.1, 0.3, (0.2, 0.4)), rng.random(9)

    def both(point):
        return engine_gradient(shape, point, X, Y, objective, DTYPES[1], weights)

    assert_gradient(lambda point: both(point)[0], lambda point: both(point)[1], parameters)


widths = st.integers(1, 40) | st.sampled_from([64, 65, 100, 129, 257, 300, 530])


@given(
    sizes=st.lists(widths, min_size=2, max_size=4),
    rows=st.integers(1, 70) | st.sampled_from([129, 200, 513, 1100]),
    activation=st.sampled_from(["relu", "tanh", "logistic"]),
    loss=st.sampled_from(["softmax", "logistic", "squared_error"]),
    filled=st.sampled_from([0, 0.02, 0.3, 1]),
    sparse=st.booleans(),
    dropout=st.sampled_from([0, 0.3]),
    dtype=st.sampled_from(DTYPES),
)
def test_any_shape_matches_the_twin(sizes, rows, activation, loss, filled, sparse, dropout, dtype):
    rng = np.random.default_rng(rows)
    activation = "tanh" if dtype == "float32" else activation  # Rounding could cross a kink.
    shape, parameters, X, Y = problem(rng, sizes, activation, loss, rows, filled)
    objective, weights = (
        Objective(loss, 0, 1, 0.1, 0.5, (dropout,) * (len(sizes) - 1)),
        rng.random(rows),
    )
    stored = scipy.sparse.csr_array(X) if sparse else X
    cost, gradient = engine_gradient(shape, parameters, stored, Y, objective, dtype, weights)
    expected = naive.cost_and_gradient(shape, parameters, X, Y, objective, weights, first_row=rows)
    assert_close(cost, expected[0], dtype)
    assert_close(gradient, expected[1], dtype)

    network = Network(sizes, activation, "squared_error", dtype=dtype, init=parameters)
    plain = naive.cost_and_gradient(shape, parameters, X, Y, Objective("squared_error"))[0]
    assert_close(network.cost(stored, Y), plain, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("classes", [3, 31, 64, 65, 79, 300])
def test_class_numbers_match_the_twin_on_their_one_hot_rows(classes, dtype):
    rng = np.random.default_rng(classes)
    shape, parameters, X, Y = problem(rng, [6, 20, classes], "tanh", "softmax", 71)
    shape.split(parameters)[-1][-1] -= 30  # Every logit lies below the zeros of the padding.
    objective, weights = Objective("softmax", 0, 0.5, 0.1), rng.random(71)
    numbers = Y.argmax(axis=1)[:, None]
    cost, gradient = engine_gradient(shape, parameters, X, numbers, objective, dtype, weights)
    expected = naive.cost_and_gradient(shape, parameters, X, Y, objective, weights)
    assert_close(cost, expected[0], dtype)
    assert_close(gradient, expected[1], dtype)


def test_a_class_number_out_of_range_writes_nothing_out_of_bounds():
    shape, parameters, X, _ = problem(np.random.default_rng(0), [6, 100], "tanh", "softmax", 4)
    wrong, nearest = np.array([[-1e9, 1e9, np.nan, 100], [0, 99, 0, 99]])[..., None]
    gradients = (
        engine_gradient(shape, parameters, X, numbers, Objective("softmax"), DTYPES[1])[1]
        for numbers in (wrong, nearest)
    )
    assert_array_equal(*gradients)


def test_a_narrow_last_layer_on_any_number_of_rows():
    objective = Objective("softmax")
    for rows in range(1, 41):
        case = problem(np.random.default_rng(rows), [5, 67, 3], "logistic", "softmax", rows)
        gradient = engine_gradient(*case, objective, DTYPES[1])[1]
        assert_close(gradient, naive.cost_and_gradient(*case, objective)[1], DTYPES[1])


@pytest.mark.slow
def test_the_same_with_the_narrowest_vectors():
    """Padding that is ample for this processor's vectors may be too little for another's."""
    code = "import test_engine; test_engine.test_a_narrow_last_layer_on_any_number_of_rows()"
    path = os.pathsep.join(sys.path)
    python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="", PYTHONPATH=path)


def trained(case, objective, optimiser, batch, weights, dtype=DTYPES[1], threads=1):
    rng, rows = np.random.default_rng(0), case[2].shape[0]
    orders = np.array([rng.permutation(rows) for _ in range(3)])
    rates = rng.uniform(0.001, 0.01, (3, -(-rows // batch)))
    workspace, given = engine(*case, objective, optimiser, batch, dtype, weights, threads)
    threads_before = threading.active_count()
    with workspace.team:
        losses = workspace.train(given, orders, rates, 0, 2**40)
        assert threading.active_count() == threads_before + threads - 1
    return workspace.store(np.zeros(len(case[1]), dtype)), losses, (orders, rates)


@pytest.mark.parametrize("rule", ["descent", "momentum", "nesterov", "adam"])
@pytest.mark.parametrize(
    ("sizes", "batch"), [([7, 11, 3], 17), ([270, 90, 70, 5], 200), ([9, 20, 2], 600)]
)
def test_training_matches_the_twin(rule, sizes, batch):
    rng = np.random.default_rng(3)
    case, weights = problem(rng, sizes, "relu", "softmax", 700, 0.4), rng.random(700)
    objective = Objective("softmax", smoothing=0.1, l2=0.1, dropout=(0.1, 0.2))
    optimiser = Optimiser(rule, 0.8, 0.99, 1e-6, weight_decay=0.3)
    parameters, losses, plan = trained(case, objective, optimiser, batch, weights)
    expected = naive.train(*case, objective, optimiser, batch, *plan, weights, 2**40)
    assert_allclose(parameters, expected[0], atol=1e-11)
    assert_allclose(losses, expected[1], rtol=1e-12)


@pytest.mark.parametrize("hidden", [6, 20])
def test_input_groups_train_as_gated_increments_of_the_dense_code(hidden):
    rng, groups = np.random.default_rng(4), (5, 1, 60, 1, 1, 7)
    shape, parameters, X, Y = problem(
        rng, [sum(groups), hidden, 2], "tanh", "squared_error", 40, 0.2
    )
    objective, optimiser = (
        Objective("squared_error"),
        Optimiser("adam", 0.9, 0.95, 1e-8, 0.1, input_groups=groups),
    )
    case = shape, parameters, scipy.sparse.csr_array(X), Y
    actual, _, (_, rates) = trained(case, objective, optimiser, 40, None)

    group = np.repeat(np.arange(len(groups)), groups)
    same_group = group[:, None] == group
    running_sum = np.tril(same_group) * 1.0
    expected, gates, paces = parameters.copy(), np.ones((2, len(group))), np.array([[1], [2]])
    moments, gate_moments = np.zeros((2, len(expected))), np.zeros((2, *gates.shape))
    for count, rate in enumerate(rates.ravel(), start=1):
        gradient = naive.cost_and_gradient(shape, expected, X, Y, objective)[1]
        W, slopes = shape.split(expected)[0][:-1], shape.split(gradient)[0][:-1]
        W[:], slopes[:] = np.linalg.solve(running_sum, W), running_sum.T @ slopes
        stretch, before = (W * slopes).sum(1), gates.prod(0)
        gate_slopes = np.array([stretch, same_group @ stretch]) / gates
        gates = gates * (1 - paces * rate * 0.1) - paces * naive.step(
            optimiser, rate, count, gate_slopes, *gate_moments
        )
        step = naive.step(optimiser, rate, count, gradient, *moments)
        shape.split(step)[0][:-1] *= gates.prod(0)[:, None]
        W *= (gates.prod(0) / before)[:, None]
        for layer in shape.split(expected):
            layer[:-1] *= 1 - rate * 0.1
        expected -= step
        W[:] = running_sum @ W
    assert_allclose(actual, expected, atol=1e-10)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("sizes", "batch"), [([20, 50, 4], 300), ([330, 90, 70, 5], 100), ([70, 130, 3], 700)]
)
def test_any_thread_count_gives_the_same_bits(sizes, batch, sparse, all_threads):
    shape, parameters, X, Y = problem(np.random.default_rng(5), sizes, "relu", "softmax", 900, 0.3)
    case = shape, parameters, scipy.sparse.csr_array(X) if sparse else X, Y
    objective = Objective("softmax", l2=0.1, dropout=(0.1, 0.2))
    alone, *others = (
        trained(case, objective, Optimiser("adam", 0.9, 0.999), batch, None, DTYPES[0], threads)
        for threads in (1, 2, 3, 5)
    )
    for parameters, losses, _ in others:
        assert_array_equal(parameters, alone[0])
        assert_array_equal(losses, alone[1])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", naive.ACTIVATIONS)
def test_activations_are_accurate_to_the_type(name, dtype):
    z = np.concatenate([np.linspace(-30, 30, 4001), [1e-20, -1e-8, 700, -700, 1e30, -1e30]]).astype(
        dtype
    )
    network = Network([1, 1, 1], name, "squared_error", dtype=dtype, init=[1, 0, 1, 0])
    expected, eps = naive.ACTIVATIONS[name][0](z.astype(float)), np.finfo(dtype).eps
    slack = 0 if name == "tanh" else 4 * eps
    assert_allclose(network.forward(z[:, None])[1][:, 0], expected, rtol=4 * eps, atol=slack)


@pytest.mark.parametrize("rows", [1, 3, 16, 17])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_predictor_gives_the_bits_of_a_long_prediction_for_any_form_of_rows(rows, dtype):
    shape, flat, X, _ = problem(np.random.default_rng(6), [21, 70, 19], "relu", "softmax", 90)
    parameters, reader = with_slack(flat.astype(dtype)), Reader(21, dtype, 0.5, 2.0)
    predictor = Predictor(shape, parameters, "softmax", reader)
    for _ in range(2):
        expected = infer(shape, parameters, reader.rows(X), "softmax", 1)[0][:rows]
        for form in (X.astype(dtype), np.asfortranarray(X), X.astype(">f8")):
            assert_array_equal(predictor(form[:rows]), expected)
        parameters *= 0.5  # It must follow.
    X[rows - 1, 20] = np.inf
    for bad in (X[:rows], X[:rows, :20], X[0]):
        with pytest.raises(ValueError):
            predictor(bad)


@pytest.mark.parametrize("rows", [1, 3001, 4097, 70_000])
@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_shuffling_is_numpys_and_leaves_the_same_stream(rows, bits):
    ours, numpys = (np.random.RandomState(bits(rows)) for _ in range(2))
    order = np.arange(rows)
    shuffle(order, ours)
    assert_array_equal(order, numpys.permutation(rows))
    assert ours.rand() == numpys.rand()


def test_dropout_drops_the_stated_share_independently():
    kept = naive.dropout_factors(0.3, 1, 12345, (2000, 200)) > 0
    assert abs(kept.mean() - 0.7) < 0.003
    assert abs(np.corrcoef(kept.T) - np.eye(200)).max() < 0.11
    assert abs(np.corrcoef(kept[1:].ravel(), kept[:-1].ravel())[0, 1]) < 0.01


@given(rows=st.integers(1, 70), columns=st.integers(1, 40), dtype=st.sampled_from(DTYPES))
def test_a_survey_matches_numpy(rows, columns, dtype):
    rng = np.random.default_rng(rows)
    X = (rng.normal(100, 1, (rows, columns)) * (rng.random((rows, columns)) < 0.8)).astype(dtype)
    weights = np.append(1, rng.integers(3, size=rows - 1))
    found, kept = survey(X, weights), X[weights > 0]
    assert_array_equal(found[2:5], [kept.min(0), kept.max(0), (kept != 0).sum(0)])
    repeated = X.astype(float).repeat(weights, axis=0)
    assert_allclose(found[5:], [repeated.mean(0), repeated.var(0)], atol=1e-9)


def test_inference_refuses_rows_and_targets_that_its_scratch_could_not_hold():
    shape, parameters, X, Y = problem(np.random.default_rng(0), [5, 4, 3], "tanh", "softmax", 9)
    other_type = Reader(5, DTYPES[0]).rows(X)
    more_outputs = examples(Reader(5, DTYPES[1]).rows(X), np.tile(Y, 9), None, 27)
    for rows, objective in ((other_type, None), (more_outputs, Objective("softmax"))):
        with pytest.raises(ValueError, match="do not fit"):
            infer(shape, with_slack(parameters), rows, "softmax", 1, objective)
