"""The scaling rule: outliers, rounding noise, and scales that change while training goes on."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from conftest import onnx_session
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from steepest import MLPRegressor, load
from steepest.engine import survey
from steepest.training import outliers
from steepest.training.dataset import Dataset

X, NEW = np.random.default_rng(0).normal(size=(2, 1200, 4))


def truth(rows):
    return rows[:, 0] - np.cos(rows[:, 1]) + rows[:, 2]


def regressor(**options):
    return MLPRegressor(**{"random_state": 0, "max_iter": 60} | options)


def spoilt(values, count, wild):
    values = values.copy()
    values[5 : 5 + count] = wild
    return values


@given(st.lists(st.integers(-3, 9) | st.sampled_from([-9999, 500, 7000, 7001, 10**6]), min_size=10))
def test_limits_match_their_definition(values):
    distinct, expected = sorted(set(values)), [-np.inf, np.inf]
    for below, above in sorted(itertools.product(range(11), repeat=2), key=sum):
        rest = distinct[below : len(distinct) - above]
        if 0 < below + above <= 10 and len(rest) > below + above:
            span = rest[-1] - rest[0]
            outside = set(distinct) - set(rest)
            if all(not rest[0] - 20 * span <= value <= rest[-1] + 20 * span for value in outside):
                expected[0] = rest[0] - span if below else expected[0]
                expected[1] = rest[-1] + span if above else expected[1]
    column = np.array(values, float)[:, None]
    assert np.ravel(outliers.in_columns(Dataset(column), survey(column), None)).tolist() == expected


@pytest.mark.parametrize("share", [0.01, 0.08])
def test_a_real_minority_of_large_inputs_is_not_clipped(share):
    amount = np.where(np.arange(1200) < 1200 * share, 6000 + 1000 * X[:, 1], 25 + 5 * X[:, 1])
    raw = np.c_[amount, X[:, 0]]
    model = regressor().fit(raw, amount / 1000 + X[:, 0])
    assert model.input_scaling_.high is None and model.score(raw, amount / 1000 + X[:, 0]) > 0.98


@pytest.mark.parametrize(
    ("other", "dtype"), [(300 + 20 * X[:, 1], "f4"), (2e12 + 1e9 * X[:, 1], "f8")]
)
def test_a_small_real_column_beside_a_large_one_is_not_noise(other, dtype):
    raw = np.c_[X[:, 0] * 1e-4, other].astype(dtype)
    assert regressor().fit(raw, X[:, 0]).score(raw, X[:, 0]) > 0.98


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("count", "wild", "unit"), [(1, -999_999, 1), (200, 9999, 1e-3), (6, np.arange(1, 7) * 1e5, 1)]
)
def test_a_column_with_wild_values_is_still_learned_from(count, wild, unit, form):
    raw = X * unit
    raw[:, 0] = spoilt(raw[:, 0], count, wild)
    model = regressor().fit(form(raw), truth(X))
    assert model.score(form(NEW * unit), truth(NEW)) > 0.9
    assert abs(model.predict(form(raw[5:6])))[0] < 10
    assert model.input_gradient(form(raw[5:6]))[0, 0] == 0
    with pytest.raises(ValueError, match="infinity"):
        model.predict(form(np.array([[np.sign(np.mean(wild)) * np.inf, 0, 0, 0]])))


def test_limits_are_saved_and_exported(tmp_path):
    raw = np.c_[spoilt(X[:, 0], 2, 1e8), X[:, 1:]].astype("float32")
    model = regressor(max_iter=3).fit(raw, truth(X))
    model.save(tmp_path / "m")
    model.to_onnx(tmp_path / "m.onnx")
    assert_array_equal(load(tmp_path / "m").predict(raw), model.predict(raw))
    (exported,) = onnx_session(tmp_path / "m.onnx").run(None, {"X": raw})
    assert_allclose(exported, model.predict(raw), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_lone_wild_target_is_pulled_in_and_named(unit):
    with pytest.warns(UserWarning, match="target -1000000000 lies far"):
        model = regressor().fit(X, spoilt(truth(X) * unit, 1, -1e9))
    assert model.score(NEW, truth(NEW) * unit) > 0.95


@pytest.mark.parametrize("loss", ["huber", "absolute_error", "quantile"])
def test_robust_losses_shrug_off_many_wild_targets(loss):
    y = spoilt(truth(X) / 100, 80, np.linspace(1e4, 1e6, 80))
    assert regressor(loss=loss).fit(X, y).score(NEW, truth(NEW) / 100) > 0.95


@pytest.mark.parametrize(("size", "above"), [(5000, 1.8), (1, 2.5)])
def test_rare_large_targets_that_follow_the_inputs_are_not_wild(size, above):
    y = size * ((X[:, 0] > above) + X[:, 1] / 5000)
    scaled, raw = (regressor(max_iter=200, scale=scale).fit(X, y) for scale in (True, False))
    assert scaled.target_scaling_.high is None and scaled.score(X, y) > max(0.3, raw.score(X, y))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("unit", [1, 50])
def test_rounding_noise_is_not_magnified(dtype, unit):
    components = PCA().fit_transform(np.c_[X, X[:, 0] + X[:, 1]].astype(dtype) * unit)
    nearly_one = np.where(X[:, :1] > 0, 1, np.nextafter(1, 2, dtype=dtype)).astype(dtype)
    model = regressor(max_iter=1).fit(np.c_[components, nearly_one], truth(X))
    assert components[:, -1].any() and (model.input_scaling_.scale[-2:] >= 1).all()


def test_sparse_and_dense_input_get_the_same_scales_and_keep_their_zeros():
    raw = np.c_[np.maximum(X - 1, 0) * 500, X[:, 0] + 2000]
    dense, sparse = (
        regressor(max_iter=1).fit(rows, truth(X)).input_scaling_
        for rows in (raw, scipy.sparse.csr_array(raw))
    )
    assert_allclose(dense[:2], sparse[:2])
    assert (dense.offset != 0).tolist() == [False] * 4 + [True]


@pytest.mark.filterwarnings("ignore:.*lies far")
@pytest.mark.parametrize("batch", [1, 40])
@pytest.mark.parametrize("spiked", ["X", "y"])
def test_a_stream_survives_a_spike(spiked, batch):
    raw, y = np.tile(X * 30 + 100, (2, 1)), np.tile(truth(X) * 1000, 2)
    (raw if spiked == "X" else y)[500] = 1e12
    model = regressor()
    for start in list(range(0, len(raw), batch)) * (1 if batch == 1 else 6):
        model.partial_fit(raw[start : start + batch], y[start : start + batch])
    assert model.score(NEW * 30 + 100, truth(NEW) * 1000) > 0.85


@pytest.mark.filterwarnings("ignore:.*different scale")
@pytest.mark.parametrize("first_rows", [1, 3, 1200])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1000, 1), (1, 1e-3), (30, 30), (1e-3, 1e3)])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_new_scales_always_preserve_the_function(method, x_unit, y_unit, first_rows):
    model = regressor(max_iter=2, warm_start=True)
    train = getattr(model, method)
    before = train(X[:first_rows], truth(X)[:first_rows]).predict(NEW)
    model.set_params(learning_rate_init=1e-30)
    assert_allclose(train(X * x_unit + 1, truth(X) * y_unit).predict(NEW), before, atol=1e-9)


def test_a_change_of_units_that_the_weights_cannot_follow_is_pointed_out():
    model = regressor(max_iter=2, warm_start=True).fit(X, truth(X))
    with pytest.warns(UserWarning, match="very different scale"):
        model.fit(X * 1e4, truth(X))


def test_a_warm_start_clips_nothing_that_the_model_has_learned_from():
    raw = np.c_[X[:, :3], 1000 * X[:, 3]]
    model = regressor(warm_start=True).fit(raw, X[:, 3])
    before, narrow = model.predict(raw), raw[np.r_[abs(X[:, 3]).argsort()[:20], X[:, 3].argmax()]]
    model.set_params(learning_rate_init=1e-30, max_iter=1).fit(narrow, narrow[:, 3] / 1000)
    assert_allclose(model.predict(raw), before, atol=1e-9)


@pytest.mark.parametrize("quiet", [slice(0, 1), slice(None)])
def test_a_stream_learns_from_columns_that_were_constant_at_first(quiet):
    raw, model = X * [2e4, 100, 100, 100] + [5e4, 500, 500, 500], regressor()
    first = raw[:100].copy()
    first[:, quiet] = 0
    model.partial_fit(first, X[:100, 1])
    for start in list(range(0, 1200, 40)) * 10:
        model.partial_fit(raw[start : start + 40], truth(X)[start : start + 40])
    assert model.score(raw, truth(X)) > 0.9


def test_a_limit_is_lifted_when_a_stream_moves_beyond_it():
    model = regressor().partial_fit(np.c_[spoilt(X[:, 0], 1, 1e4), X[:, 1:]], truth(X))
    assert np.isfinite(model.input_scaling_.high[0])
    assert model.partial_fit(X, truth(X)).input_scaling_.high is not None
    assert model.partial_fit(X * [9, 1, 1, 1], truth(X)).input_scaling_.high is None
