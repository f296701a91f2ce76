"""Agreement with scikit-learn, and the features that it lacks."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import neural_network
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import steepest
from steepest import MLPClassifier, MLPRegressor, assert_gradient

rng = np.random.RandomState(0)
X = scale(rng.randn(330, 6))
NUMBERS = scale(np.sin(X[:, 0]) + X[:, 1])
TARGETS = {
    "binary": NUMBERS > 0,
    "multiclass": np.digitize(NUMBERS, [-0.5, 0.5]),
    "multilabel": (X[:, :3] > 0).astype(int),
    "regression": NUMBERS,
    "poisson": rng.poisson(np.exp(NUMBERS / 2)),
}
WINE, GRAPES = load_wine(return_X_y=True)


def estimator(task, module=steepest, **options):
    kind = module.MLPRegressor if task in ("regression", "poisson") else module.MLPClassifier
    options |= {"loss": "poisson"} if task == "poisson" else {}
    return kind(**{"hidden_layer_sizes": (9, 5), "max_iter": 12, "random_state": 0} | options)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_of_scikit_learns_is_here_with_its_default(name):
    ours, theirs = (
        inspect.signature(getattr(m, name)).parameters for m in (steepest, neural_network)
    )
    for parameter in theirs.values():
        assert (ours[parameter.name].default, ours[parameter.name].kind) == (
            parameter.default,
            parameter.kind,
        )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"activation": "logistic", "alpha": 1.0, "batch_size": 37, "beta_1": 0.5, "epsilon": 1e-3},
        {"solver": "sgd", "activation": "tanh", "shuffle": False},
        {"solver": "sgd", "learning_rate": "invscaling", "nesterovs_momentum": False},
        {
            "solver": "sgd",
            "learning_rate": "adaptive",
            "tol": 0.1,
            "n_iter_no_change": 2,
            "max_iter": 50,
        },
        {"tol": 0.01, "n_iter_no_change": 3, "max_iter": 50, "activation": "identity"},
    ],
)
def test_the_same_seed_gives_scikit_learns_curve(options, task, weighted):
    weights = np.linspace(0.5, 2, len(X)) if weighted else None
    ours, theirs = (
        estimator(task, m, **options).fit(X, TARGETS[task], weights)
        for m in (steepest, neural_network)
    )
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-10)
    for name in (
        "n_iter_",
        "t_",
        "n_layers_",
        "n_outputs_",
        "out_activation_",
        "best_loss_",
        "loss_",
    ):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-10)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_early_stopping_draws_scikit_learns_split(task):
    ours, theirs = (
        estimator(task, m, early_stopping=True, max_iter=8).fit(X, TARGETS[task])
        for m in (steepest, neural_network)
    )
    assert_allclose(ours.validation_scores_, theirs.validation_scores_, rtol=1e-9)


@pytest.mark.parametrize("rows", [20, 200, 1797])
def test_pixels_from_0_to_1_are_left_alone(rows):
    pixels, labels = (part[:rows] for part in load_digits(return_X_y=True))
    ours, theirs = (
        estimator("multiclass", m, max_iter=2).fit(pixels / 16, labels)
        for m in (steepest, neural_network)
    )
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-10)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_scale_false_is_scikit_learn_on_raw_columns(name):
    ours = getattr(steepest, name)(max_iter=5, random_state=0, scale=False).fit(WINE, GRAPES * 9)
    theirs = getattr(neural_network, name)(max_iter=5, random_state=0).fit(WINE, GRAPES * 9)
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-9)


def by_hand(model, rows):
    hidden = np.maximum(rows @ model.coefs_[0] + model.intercepts_[0], 0)
    return hidden, hidden @ model.coefs_[1] + model.intercepts_[1]


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_coefs_act_on_raw_inputs_and_edits_take_effect(loss):
    model = MLPRegressor(loss, max_iter=5, random_state=0).fit(WINE, WINE[:, -1])
    link = np.exp if loss == "poisson" else np.asarray
    held = model.coefs_[0]
    for edit in (
        lambda: None,
        lambda: held[3].fill(0),
        lambda: model.intercepts_.__setitem__(1, np.array([2.0])),
        lambda: setattr(model, "coefs_", [W / 2 for W in model.coefs_]),
        lambda: model.partial_fit(WINE, WINE[:, -1]),
    ):
        edit()
        expected = link(by_hand(model, WINE)[1][:, 0])
        assert_allclose(pickle.loads(pickle.dumps(model)).predict(WINE), expected, rtol=1e-9)
        assert_allclose(model.predict(WINE), expected, rtol=1e-9)


def test_looking_at_coefs_loses_no_digits():
    raw = (X + 1e5).astype(np.float32)
    model = estimator("regression").fit(raw, NUMBERS)
    before = model.predict(raw)
    model.coefs_[-1][0] *= 1
    assert_array_equal(model.predict(raw), before)
    model.intercepts_[-1] += 1
    assert_allclose(model.predict(raw), before + 1, atol=1e-5)


def test_hidden_activations():
    model = MLPClassifier(max_iter=5).fit(WINE, GRAPES)
    hidden, logits = by_hand(model, WINE)
    assert_allclose(model.hidden_activations(WINE), hidden, atol=1e-10)
    assert_allclose(model.predict_proba(WINE), softmax(logits, 1))


@pytest.mark.parametrize(
    ("task", "options"), [*((task, {}) for task in TARGETS), ("multiclass", {"loss": "logistic"})]
)
def test_input_gradients(task, options):
    raw, y = (
        X * [1, 10, 100, 1, 1, 0.01] + 3,
        TARGETS[task] * (40 if task in ("regression", "poisson") else 1),
    )
    model = estimator(task, activation=("gelu", "silu"), **options).fit(raw, y)

    def output(rows):
        return (
            model.predict_proba(rows)[:, 0] if hasattr(model, "classes_") else model.predict(rows)
        )

    assert_gradient(
        lambda rows: output(rows).sum(), lambda rows: model.input_gradient(rows, 0), raw[:2]
    )
    many = np.tile(raw, (2, 1))
    assert_allclose(
        model.input_gradient(scipy.sparse.csr_array(many), 0)[-1],
        model.input_gradient(raw[-1:], 0)[0],
    )


def test_class_weight_is_a_sample_weight():
    y = NUMBERS > 1
    balanced = len(y) / 2 / np.bincount(y)
    for class_weight in ("balanced", {False: balanced[0], True: balanced[1]}):
        curve = estimator("binary", class_weight=class_weight).fit(X, y).loss_curve_
        assert_allclose(curve, estimator("binary").fit(X, y, balanced[y.astype(int)]).loss_curve_)
    with pytest.raises(ValueError, match="class_weight"):
        estimator("binary", class_weight={"yes": 2}).fit(X, y)


def test_one_against_rest_and_label_smoothing():
    model = MLPClassifier(loss="logistic", random_state=0).fit(WINE, GRAPES)
    assert model.out_activation_ == "logistic" and model.score(WINE, GRAPES) > 0.98
    assert_allclose(model.predict_proba(WINE).sum(1), 1)
    smooth = MLPClassifier(label_smoothing=0.3, solver="lbfgs", random_state=0).fit(WINE, GRAPES)
    assert_allclose(smooth.predict_proba(WINE).max(1), 0.8, atol=0.03)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 1),
        ({"loss": "absolute_error"}, np.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, np.log(10)),
        ({"loss": "huber", "huber_delta": 0.01}, np.log(2)),
        ({"loss": "poisson"}, 1),
    ],
)
def test_each_loss_aims_at_its_statistic(options, expected):
    y = -1000 * np.log(np.linspace(0, 1, 2002)[1:-1])
    model = MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", random_state=0, **options)
    assert model.fit(np.zeros((2000, 1)), y).predict([[0]])[0] == pytest.approx(
        1000 * expected, rel=0.02
    )


@pytest.mark.parametrize(
    ("schedule", "rate"),
    [
        ("cosine", lambda t: (1 + np.cos(np.pi * t)) / 2),
        ("one_cycle", lambda t: np.minimum(t / 0.15, (1 - t) / 0.85)),
    ],
)
def test_schedules_and_decay(schedule, rate):
    """With inputs of zero, decoupled decay alone moves the weights, by exactly the rate."""
    model = MLPRegressor(
        hidden_layer_sizes=(), alpha=0, weight_decay=2, learning_rate=schedule, max_iter=10, tol=0
    )
    weights = []
    model.fit(
        np.zeros((330, 1)), NUMBERS, callback=lambda _: weights.append(model.coefs_[0].item())
    )
    steps = 1 - 2e-3 * rate((np.arange(10)[:, None] + np.array([100, 265]) / 330) / 10)
    assert_allclose(np.divide(weights[1:], weights[:-1]), steps.prod(1)[1:], rtol=1e-12)


def test_given_validation_rows_a_monitor_and_a_callback():
    y, epochs = TARGETS["binary"], []
    model = estimator("binary", early_stopping=True, monitor="f1", max_iter=60)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:], callback=epochs.append)
    assert (
        model.t_ == 200 * model.n_iter_
        and [e.validation_loss for e in epochs] == model.validation_loss_curve_
    )
    assert model.best_validation_score_ == f1_score(y[200:], model.predict(X[200:]))
    kept_loss = model.validation_loss_curve_[model.best_iteration_ - 1]
    assert kept_loss == pytest.approx(log_loss(y[200:], model.predict_proba(X[200:])))
    assert estimator("binary").fit(X, y, callback=lambda epoch: epoch.number == 3).n_iter_ == 3


def test_a_terminal_gets_a_bar_with_the_loss_and_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    model = estimator("binary", verbose=True).fit(X, TARGETS["binary"])
    shown = capsys.readouterr().out
    assert "━" in shown and f"left  loss = {model.loss_:.6f}" in shown


def test_pipelines_searches_and_calibration():
    pipeline = make_pipeline(
        CalibratedClassifierCV(MLPClassifier(max_iter=50, random_state=0), cv=2)
    )
    search = GridSearchCV(pipeline, {"calibratedclassifiercv__estimator__dropout": [0, 0.2]}, cv=2)
    assert search.fit(WINE, GRAPES).best_score_ > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": -1},
        {"alpha": np.nan},
        {"hidden_layer_sizes": (5, 0)},
        {"hidden_layer_sizes": 2.5},
        {"activation": "swish"},
        {"activation": ["relu"] * 3},
        {"dropout": 1},
        {"batch_size": 0},
        {"loss": "huber"},
        {"n_jobs": 0},
        {"shuffle": "no"},
        {"learning_rate": 0.1},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MLPClassifier(**options).fit(WINE, GRAPES)


@pytest.mark.parametrize(
    "change",
    [
        lambda p: 1 - p,
        lambda p: 0.99 * p + 0.01,
        lambda p: (p - 0.3) / 0.4,
        lambda p: p / np.linalg.norm(p, axis=1)[:, None],
        scale,
    ],
)
def test_other_well_scaled_pixels_are_left_alone(change):
    pixels, labels = load_digits(return_X_y=True)
    assert (
        estimator("multiclass", max_iter=1)
        .fit(change(pixels / 16)[:1000], labels[:1000])
        .input_scaling_.is_none
    )


def test_no_hidden_layer_starts_as_scikit_learns_does():
    options = {"hidden_layer_sizes": (), "activation": "logistic"}
    ours, theirs = (
        estimator("binary", m, **options).fit(X, TARGETS["binary"])
        for m in (steepest, neural_network)
    )
    assert_allclose(ours.loss_curve_, theirs.loss_curve_)


def test_a_callbacks_edits_take_effect():
    model, drift = estimator("regression", max_iter=100, tol=0), []

    def prune(_):
        drift.append(abs(model.coefs_[0][1]).max())
        model.coefs_[0][1] = 0

    model.fit(X, NUMBERS, callback=prune)
    assert max(drift[1:]) < 0.01 and not model.coefs_[0][1].any()


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_rows_prediction_does_not_depend_on_its_company(form):
    model = MLPClassifier((150, 70), max_iter=2, random_state=0).fit(form(X), TARGETS["multiclass"])
    together = model.predict_proba(form(X))
    for count in (1, 2, 16, 17, 100):
        assert_array_equal(model.predict_proba(form(X[:count])), together[:count])


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_short_frame_is_checked_and_read_as_a_long_one_is(kind):
    columns = {"a": X[:, 0], "b": X[:, 1].astype("float32"), "c": np.arange(len(X))}
    frame = kind(columns)
    model = MLPRegressor(max_iter=2).fit(frame, NUMBERS)
    assert_array_equal(model.predict(frame[:3]), model.predict(frame)[:3])
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]][:3])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(kind(columns | {"a": X[:, 0] * np.nan})[:3])


def test_a_regressors_validation_score_is_scikit_learns_r2():
    y, weights = np.column_stack([NUMBERS, X[:, 2], np.zeros(len(X))]), X[:, 3] ** 2
    model = MLPRegressor(max_iter=3).fit(X, y, X_val=X, y_val=y, sample_weight_val=weights)
    assert_allclose(model.validation_scores_[-1], model.score(X, y, weights))


def test_a_replaced_array_keeps_its_values_and_a_dropped_one_is_no_longer_watched():
    model = MLPRegressor(max_iter=2, random_state=0).fit(WINE, WINE[:, 0])
    before, saved = model.predict(WINE), model.coefs_[0]
    model.coefs_[0] = np.zeros_like(saved)
    assert np.ptp(model.predict(WINE)) < 1e-9 and saved.any()
    model.coefs_[0] = saved
    assert_allclose(model.predict(WINE), before)
    assert not model.fitted_.raw_weights.loans
    row = model.coefs_[0][3]
    model.predict(WINE)
    row[:] = 0
    assert_allclose(model.predict(WINE), by_hand(model, WINE)[1][:, 0])
    assert not model.coefs_[0][3].any()


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, lambda table: table["t"][:, None]])
@pytest.mark.parametrize("unit", ["M8[ms]", "m8[ms]"])
def test_dates_and_durations_are_refused(form, unit):
    ticks = np.arange(20)
    model = MLPRegressor(max_iter=1).fit(form({"t": ticks * 1.0}), ticks)
    for call in (model.predict, lambda rows: MLPRegressor().fit(rows, ticks)):
        with pytest.raises(ValueError, match="dates or durations"):
            call(form({"t": ticks.astype(unit)}))
    with pytest.raises(ValueError, match="dates or durations"):
        MLPRegressor().fit(ticks[:, None], ticks.astype(unit))


def test_mixed_precision_reaches_the_same_loss():
    rows = np.random.RandomState(0).randn(2000, 256).astype("float32")
    full, mixed = (
        MLPRegressor(hidden_layer_sizes=(256, 256), max_iter=3, precision=precision, random_state=0)
        .fit(rows, rows[:, 0])
        .loss_curve_
        for precision in ("full", "mixed")
    )
    assert_allclose(mixed, full, rtol=0.05)


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
def test_held_coefs_follow_the_model_through_further_training(method):
    model = MLPRegressor(max_iter=2, warm_start=True).partial_fit(WINE[:20], WINE[:20, 0])
    held = model.coefs_
    getattr(model, method)(WINE, WINE[:, 0])
    assert_array_equal(held[0], pickle.loads(pickle.dumps(model)).coefs_[0])
    held[0][:6] = 0
    held[1] = held[1] * 2
    assert not model.coefs_[0][:6].any()
    assert_array_equal(model.coefs_[1], held[1])
    assert_allclose(model.predict(WINE), by_hand(model, WINE)[1][:, 0])
