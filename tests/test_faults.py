"""Faults that users of other trainers meet. docs/from-scikit-learn.md describes each."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier

from steepest import MLPClassifier as C
from steepest import MLPRegressor as R
from steepest import load

IRIS = load_iris(return_X_y=True)
X = np.random.RandomState(0).randn(400, 5)
Y = X @ [1, -2, 3, 0.5, 0] / 3.8
SEEDS = range(5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-3, 0), (1e3, 0), (1, 1e9), (1e-12, 1e-6), (1e200, 0)]
)
def test_the_target_may_have_any_unit(unit, offset, dtype):
    predicted = R(random_state=0).fit(X.astype(dtype), Y * unit + offset).predict(X.astype(dtype))
    assert np.var((predicted - offset) / unit - Y) < 0.02 * Y.var()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("units", "offset"),
    [
        (1e-4, 0),
        (1e6, 0),
        ([1, 1, 1e-3, 1, 1], 0),
        (1, [0, 0, 1.7e9, 0, 0]),
        (1e-200, 0),
        (1e300, 0),
    ],
)
def test_the_columns_may_have_any_unit(units, offset, form):
    raw = form(X * units + offset)
    assert R(random_state=0).fit(raw, Y).score(raw, Y) > 0.98


def test_a_faint_column_among_unit_ones_is_rescaled():
    raw = np.random.RandomState(0).rand(400, 3) * [1, 1, 0.01]
    assert R(random_state=0).fit(raw, raw[:, 2]).score(raw, raw[:, 2]) > 0.98


def test_pixels_and_sparse_rows_keep_their_zeros():
    digits, labels = load_digits(return_X_y=True)
    counts = scipy.sparse.random(1797, 300, 0.02, random_state=0) * 50
    for raw in (digits * 15, counts, counts.toarray()):
        inputs = C(max_iter=1).fit(raw, labels).input_scaling_
        zeros = (scipy.sparse.csr_array(raw) != 0).mean(axis=0) < 0.45
        assert not inputs.offset[zeros].any() and inputs.scale.max() > 20


def test_the_largest_floats_give_finite_weights_or_an_error():
    raw = np.finfo(float).max * np.random.RandomState(0).rand(10, 2)
    assert np.isfinite(R().fit(raw, Y[:10]).predict(raw)).all()
    with pytest.raises(ValueError, match="diverged"):
        R(scale=False).fit(raw, Y[:10])


@pytest.mark.parametrize("seed", SEEDS)
def test_raw_wine(seed):
    x, x_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)
    assert C(random_state=seed).fit(x, y).score(x_test, y_test) > 0.93


@pytest.mark.parametrize("seed", range(20))
def test_early_stopping_on_iris_returns_a_trained_model(seed):
    assert C(early_stopping=True, random_state=seed).fit(*IRIS).score(*IRIS) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_early_stopping_with_rare_positives(seed):
    x, y = make_classification(1000, weights=[0.98], class_sep=3, flip_y=0, random_state=seed)
    assert (
        roc_auc_score(y, C(early_stopping=True, random_state=seed).fit(x, y).predict_proba(x)[:, 1])
        > 0.95
    )


def test_the_split_is_stratified_and_a_class_of_one_row_trains():
    y = np.r_[IRIS[1][:-1], 3]
    held = C(early_stopping=True, max_iter=1).fit(IRIS[0], y).fitted_.state.held_out
    assert np.bincount(y[held], minlength=4).tolist() == [5, 5, 5, 0]
    assert (
        len(C(early_stopping=True).fit([[1, 2], [2, 3], [3, 4], [4, 5]], [0, 0, 0, 1]).classes_)
        == 2
    )


def test_several_outputs_follow_the_gradient_of_the_reported_loss():
    targets = np.column_stack([Y, X[:, 0], X[:, 1]])
    model = R(
        solver="sgd", momentum=0, batch_size=400, learning_rate_init=1e-6, alpha=0, random_state=0
    )
    before = np.concatenate(
        [a.ravel() for a in model.partial_fit(X, targets).coefs_ + model.intercepts_]
    )
    after = np.concatenate(
        [a.ravel() for a in model.partial_fit(X, targets).coefs_ + model.intercepts_]
    )
    fall = model.loss_curve_[1] - model.partial_fit(X, targets).loss_
    assert fall == pytest.approx(np.sum((after - before) ** 2) / 1e-6, rel=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"early_stopping": True}, {"max_iter": 2}, {"scale": False}]
)
def test_no_diverged_model_is_returned(options):
    model = R(activation="identity", solver="sgd", learning_rate_init=1, random_state=0, **options)
    with pytest.raises(ValueError, match="learning_rate_init"):
        model.fit(*IRIS)
    with pytest.raises(NotFittedError):
        model.predict(IRIS[0])


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_leaves_the_earlier_model(warm_start):
    def broken(_):
        raise RuntimeError

    model = R(solver="sgd", random_state=0, warm_start=warm_start).fit(X, Y)
    before = pickle.dumps(model.fitted_)
    for error, arguments, options in (
        (ValueError, (X[:, :2] * np.nan, Y), {}),
        (ValueError, (X * 9, Y), {"X_val": X * np.nan, "y_val": Y}),
        (RuntimeError, (X * 9, Y), {"callback": broken}),
    ):
        with pytest.raises(error):
            model.fit(*arguments, **options)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate_init=50).fit(X * 9, Y)
    assert pickle.dumps(model.fitted_) == before


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_ctrl_c_is_raised_and_leaves_usable_weights(solver):
    def interrupt(epoch):
        if epoch.number == 30:
            raise KeyboardInterrupt

    model = R(solver=solver, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(model, X, Y, params={"callback": interrupt})
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, callback=interrupt)
    assert model.n_iter_ == 30 and model.score(X, Y) > 0.8


def test_a_changed_rate_is_used():
    model = R(random_state=0).partial_fit(X, Y)
    before = model.predict(X)
    assert_allclose(model.set_params(learning_rate_init=1e-14).partial_fit(X, Y).predict(X), before)


@pytest.mark.parametrize(
    "options", [{}, {"dropout": 0.2, "learning_rate": "cosine"}, {"solver": "sgd"}]
)
def test_four_partial_fits_or_two_warm_starts_are_four_epochs(options):
    options, raw = options | {"random_state": 0, "max_iter": 4}, X * 100 + 7
    model, whole = R(**options), R(**options).fit(raw, Y * 50)
    for _ in range(4):
        model = pickle.loads(pickle.dumps(model.partial_fit(raw, Y * 50)))
    assert_array_equal(model.predict(raw), whole.predict(raw))
    if "learning_rate" not in options:
        warm = R(**options | {"max_iter": 2, "warm_start": True}).fit(raw, Y * 50).fit(raw, Y * 50)
        assert warm.loss_curve_ == whole.loss_curve_


def test_partial_fit_takes_a_batch_that_lacks_a_class_and_follows_early_stopping():
    model = C(warm_start=True, early_stopping=True, random_state=0).fit(*IRIS)
    model.set_params(early_stopping=False).partial_fit(IRIS[0][:60], IRIS[1][:60])
    assert model.score(*IRIS) > 0.9 and model.best_loss_ is not None


def test_a_warm_start_has_fresh_patience_and_keeps_its_split():
    model = R(warm_start=True, early_stopping=True, random_state=0).fit(X, Y)
    held = model.fitted_.state.held_out.copy()
    assert model.fit(X, -Y).n_iter_ > 11 and model.score(X, -Y) > 0.95
    assert_array_equal(model.fitted_.state.held_out, held)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("unit", "offset"), [(1000, 0), (1e-3, 0), (1, 1e4)])
def test_scales_are_estimated_anew(unit, offset, seed):
    raw, target = X * unit + offset, Y * unit + offset
    model = R(random_state=seed).partial_fit(raw[seed : seed + 1], target[seed : seed + 1])
    for _ in range(150):
        model.partial_fit(raw, target)
    assert model.score(raw, target) > 0.98


def test_new_scales_preserve_the_function():
    model = R(warm_start=True, random_state=0).fit(X, Y)
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-18, max_iter=1).fit(X * 5 + 2, Y * 1000 + 500)
    assert model.target_scaling_.scale[0] > 900
    assert_allclose(model.predict(X), before, atol=1e-9)


def test_a_warm_start_refuses_other_layers():
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        R(warm_start=True, max_iter=1).fit(X, Y).set_params(hidden_layer_sizes=7).fit(X, Y)


def test_lbfgs_has_progress_a_curve_and_early_stopping(capsys):
    noisy = Y + np.random.RandomState(1).randn(400)
    model = R(solver="lbfgs", early_stopping=True, verbose=True, random_state=0).fit(X, noisy)
    assert model.best_iteration_ < model.n_iter_ == len(model.loss_curve_) < 60
    assert f"Iteration {model.n_iter_}, loss" in capsys.readouterr().out
    assert model.score(X, Y) > 0.85


def test_the_adaptive_rate_applies_to_adam():
    constant, adaptive = (
        R(learning_rate=name, tol=0.5, random_state=0).fit(X, Y)
        for name in ("constant", "adaptive")
    )
    assert adaptive.n_iter_ == constant.n_iter_ + 5 * 11  # From 1e-3 to below 1e-6, by fifths.


def test_a_batch_of_no_weight_trains():
    weights = np.r_[np.zeros(200), np.ones(200)]
    assert R(shuffle=False, batch_size=50, random_state=0).fit(X, Y, weights).score(X, Y) > 0.98


def test_negative_counts_and_weights_are_named():
    with pytest.raises(ValueError, match="Poisson loss takes no negative"):
        R(loss="poisson").fit(X, Y)
    with pytest.raises(ValueError, match="sample_weight must not be negative"):
        R().fit(X, Y, Y)


@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_are_finite(classes):
    model = C(random_state=0).fit(IRIS[0], IRIS[1] % classes)
    assert -np.inf < model.predict_log_proba(IRIS[0] * 1e5).min() < -1000


def test_one_class_gets_one_column():
    model = C().fit(X, ["only"] * 400)
    assert model.predict_proba(X[:2]).tolist() == [[1], [1]] and model.predict(X[:1]) == ["only"]


def test_a_generator_is_a_random_state():
    first, again = (
        R(random_state=np.random.default_rng(0), max_iter=2).fit(X, Y).loss_ for _ in range(2)
    )
    assert first == again


def test_weights_never_turn_subnormal_and_the_callers_mode_is_kept():
    raw = np.column_stack([X, np.zeros(400)]).astype(np.float32)
    model = R(batch_size=20, max_iter=200, n_iter_no_change=np.inf, alpha=1, random_state=0).fit(
        raw, Y
    )
    tiny = np.finfo(np.float32).tiny
    for array in (model.fitted_.network.parameters, *model.fitted_.state.moments):
        assert not ((array != 0) & (abs(array) < tiny)).any()
    assert tiny / np.float32(4) > 0


@pytest.mark.parametrize("kind", [C, R])
def test_a_data_frame_with_early_stopping_raises_no_warning_about_names(kind):
    frame = pd.DataFrame(X[:10, :2], columns=["a", "b"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*feature names")
        model = kind(early_stopping=True, validation_fraction=0.2).fit(frame, pd.Series([1] * 10))
    assert list(model.feature_names_in_) == ["a", "b"]


@pytest.mark.parametrize(
    "options",
    [
        {"momentum": 0.5},
        {"solver": "sgd", "beta_1": 0.5},
        {"solver": "lbfgs", "dropout": 0.5},
        {"power_t": 1},
        {"validation_fraction": 0.3},
        {"quantile": 0.9},
        {"max_fun": 5},
    ],
)
def test_no_parameter_is_ignored_silently(options):
    with pytest.warns(UserWarning, match=f"{list(options)[-1]}=.* has no effect"):
        R(max_iter=1, **options).fit(X, Y)


@pytest.mark.parametrize("rate", [1, 0.12])
def test_partial_fit_returns_no_diverged_model(rate):
    model = R(
        activation="identity", solver="sgd", momentum=0, learning_rate_init=rate * 4, random_state=0
    )
    with pytest.raises(ValueError, match="learning_rate_init"):
        for _ in range(50):
            assert model.partial_fit(*IRIS).score(*IRIS) > -1e6


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("quiet_rows", [40, 1200])
def test_a_stream_that_starts_constant(unit, quiet_rows):
    rows = np.random.RandomState(0).randn(12_000, 3)
    rows[:quiet_rows, 1] = 0
    raw, model = rows * [1, unit, 1], R(random_state=0)
    for batch in np.split(raw, 600):
        model.partial_fit(batch, batch[:, 1])
    assert model.score(raw, raw[:, 1]) > 0.98


@pytest.mark.parametrize("unit", [1e-4, 0.1, 1, 1e3])
@pytest.mark.parametrize("others", [1, 100])
def test_one_columns_unit_among_many_that_are_mostly_zero(unit, others):
    rng = np.random.RandomState(0)
    value = rng.rand(2000) * (rng.rand(2000) < 0.2)
    raw = np.c_[(rng.rand(2000, 80) < 0.03) * others, value * unit]
    assert R(random_state=0).fit(raw[::2], value[::2]).score(raw[1::2], value[1::2]) > 0.85


def test_a_sparse_column_with_an_offset_and_a_stray_zero():
    raw = X[:, :2] * [10, 1] + [2000, 0]
    raw[0, 0] = 0
    assert (
        C(random_state=0).fit(scipy.sparse.csr_array(raw), X[:, 0] > 0).score(raw, X[:, 0] > 0)
        > 0.9
    )


def test_a_warm_start_on_a_narrow_subset_keeps_the_function():
    model, narrow = R(warm_start=True, random_state=0).fit(X, 100 * Y), abs(Y).argsort()[:20]
    before = model.predict(X)
    model.set_params(max_iter=1, learning_rate_init=1e-15).fit(X[narrow], 100 * Y[narrow])
    assert_allclose(model.predict(X), before, atol=1e-6)


def test_a_saved_model_keeps_its_split(tmp_path):
    model = R(warm_start=True, early_stopping=True, max_iter=2).fit(X, Y)
    model.save(tmp_path / "m")
    assert_array_equal(
        load(tmp_path / "m").fit(X, Y).fitted_.state.held_out, model.fitted_.state.held_out
    )


def test_tf_idf_with_very_common_words_trains_as_in_scikit_learn():
    shares = 1 / np.arange(1, 301)
    counts = np.random.default_rng(0).multinomial(200, shares / shares.sum(), 100)
    X, y = TfidfTransformer().fit_transform(counts), np.arange(100) % 2
    ours, theirs = (kind(max_iter=3, random_state=0).fit(X, y) for kind in (C, MLPClassifier))
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-8)


def test_inverse_scaling_does_not_stall_adam():
    with pytest.warns(UserWarning, match="learning_rate='invscaling' has no effect"):
        scaled = R(learning_rate="invscaling", max_iter=5, random_state=0).fit(X, Y)
    assert scaled.loss_curve_ == R(max_iter=5, random_state=0).fit(X, Y).loss_curve_


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_missing_value_is_named_by_its_column(form):
    with pytest.raises(ValueError, match=r"NaN.*number 2, from 0.*Tabular"):
        C().fit(form([[1, 2, np.nan], [3, 4, 5]]), [0, 1])


def test_a_subnormal_epsilon_is_no_division_by_zero():
    model = R(hidden_layer_sizes=50, activation="tanh", epsilon=1e-40, max_iter=3, random_state=0)
    losses = model.fit(X.astype("float32"), Y).loss_curve_
    assert losses[-1] < losses[0]
