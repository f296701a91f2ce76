import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import houses
from sklearn.utils.estimator_checks import parametrize_with_checks

from steepest import TabularClassifier, TabularRegressor

TRAIN, TEST = houses(600), houses(300, seed=1)
X, Y = TRAIN.drop(columns="price"), TRAIN["price"]


@parametrize_with_checks(
    [TabularClassifier(effort=0.25), TabularRegressor(effort=0.25)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Repeated rows change the mini-batches."
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_raw_frame_needs_no_preparation():
    extras = {
        "same": 1,
        "empty": np.nan,
        "name": [f"house-{n}" for n in range(600)],
        "late": np.inf,
    }
    model = TabularRegressor(random_state=0).fit(X.assign(**extras), Y)
    assert model.score(TEST, TEST["price"]) > 0.99 and model.oof_score_ > 0.99
    left_out = {
        name: model.column_notes_[name]
        for name, kind in model.column_types_.items()
        if kind == "ignore"
    }
    assert set(left_out) == {"id", *extras} and (left_out["id"], left_out["same"]) == (
        "an id",
        "constant",
    )
    importance = model.column_importance(TEST, TEST["price"])
    assert sorted(importance, key=importance.get)[-3:] == ["sold", "town", "area"]


@pytest.mark.slow
def test_every_form_of_one_table_gives_one_model(tmp_path):
    def predictions(table, target=Y, **options):
        model = TabularRegressor(max_iter=2, random_state=0, **options).fit(table, target)
        return model.predict(table)

    TRAIN.to_csv(tmp_path / "t.csv", index=False)
    expected = predictions(X)
    for form in (
        pl.from_pandas(X),
        X.convert_dtypes(),
        X.astype({"town": "category"}),
        X.astype(object),
        X.astype(str),
    ):
        assert_array_equal(predictions(form), expected)
    assert_array_equal(predictions(X, n_jobs=1), expected)
    assert_array_equal(predictions(X, verbose=True), expected)
    assert_array_equal(predictions(tmp_path / "t.csv", "price"), expected)
    assert_array_equal(predictions(X.to_numpy(), column_types={0: "ignore"}), expected)


def test_new_rows_may_be_reordered_unseen_or_missing():
    model = TabularRegressor(max_iter=8, random_state=0).fit(X, Y)
    assert_array_equal(model.predict(TEST.iloc[:, ::-1]), model.predict(TEST))
    strange = TEST.assign(town="Oslo", zip=None, area=np.nan, sold=pd.NaT, rooms=1e300)
    with pytest.warns(UserWarning, match=r"far .* in 'rooms'. 300 rows have a level .* in 'town'"):
        assert (abs(model.predict(strange) - Y.mean()) < 5 * Y.std()).all()
    with pytest.warns(
        UserWarning, match="1 row has a gap, where training had none, in 'area'"
    ) as said:
        model.predict(TEST[:1].assign(area=np.nan))
    assert said[0].filename == __file__
    with pytest.raises(ValueError, match="no column 'area'"):
        model.predict(TEST.drop(columns="area"))


def test_many_valued_categories_are_learned():
    rng = np.random.default_rng(0)
    levels, effect = rng.integers(400, size=5000), rng.normal(size=400)
    table = pd.DataFrame({"shop": [f"s{n}" for n in levels]})
    assert TabularRegressor(effort=0.2, random_state=0).fit(table, effect[levels]).oof_score_ > 0.95


def test_probabilities_are_calibrated_and_weights_shift_them():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 5))
    truth = 1 / (1 + np.exp(-2 * rows[:, 0] + 1))
    y = rng.random(3000) < truth
    model = TabularClassifier(effort=0.5, random_state=0).fit(rows[:2000], y[:2000])
    assert abs(model.predict_proba(rows[2000:])[:, 1] - truth[2000:]).mean() < 0.03
    assert model.oof_score_ == pytest.approx(model.score(rows[2000:], y[2000:]), abs=0.04)
    by_class = TabularClassifier(max_iter=3, class_weight={True: 4}, random_state=0).fit(rows, y)
    by_row = TabularClassifier(max_iter=3, random_state=0).fit(rows, y, 1 + 3 * y)
    assert_allclose(by_class.predict_proba(rows), by_row.predict_proba(rows), atol=1e-4)
    assert by_class.predict_proba(rows)[:, 1].mean() > truth.mean() + 0.15


def test_awkward_columns_names_and_targets():
    table = pd.DataFrame(
        {"band": pd.cut(X.area, 4), 2020: X.rooms, "raw": X.town.str.encode("utf-8")}
    )
    model = TabularClassifier(max_iter=4, column_types={1: "category"}).fit(
        table, (X.area > 99).astype("boolean")
    )
    assert set(model.column_types_.values()) == {"category"} and model.predict(table).dtype == bool
    assert_array_equal(model.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))
    with pytest.raises(TypeError, match="collect"):
        model.predict(pl.from_pandas(X).lazy())


def test_one_row_in_any_form_is_predicted_as_it_is_among_many():
    model = TabularRegressor(max_iter=2, random_state=0).fit(X, Y)
    rows = TEST.drop(columns="price")
    with warnings.catch_warnings(action="error"):
        expected = model.predict(rows)
    assert_allclose(model.predict(rows[:5]), expected[:5], rtol=1e-5)
    assert_allclose(model.predict(rows.to_dict("records")[:5]), expected[:5], rtol=1e-5)
    assert_allclose(model.predict(rows.iloc[7].to_dict()), expected[7:8], rtol=1e-5)


def test_a_failed_fit_leaves_the_earlier_model():
    model = TabularRegressor(max_iter=1, random_state=0).fit(X, Y)
    before = model.predict(X), model.oof_prediction_
    with pytest.raises(ValueError, match="No column can be learned from"):
        model.fit(np.ones((30, 2)), np.arange(30))
    assert_array_equal((model.predict(X), model.oof_prediction_), before)


def test_one_job_starts_no_thread(monkeypatch, two_cores):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    model = TabularRegressor(max_iter=1, effort=0.1, n_jobs=1).fit(X, Y)
    assert len(model.predict(pd.concat([X] * 40))) == 24_000


def curve(rows):
    return 2 * rows[:, 0] + np.sin(2 * rows[:, 1]) + rows[:, 2] * rows[:, 3]


@pytest.mark.filterwarnings("ignore:The target")
@pytest.mark.parametrize("flaw", ["infinity", "sentinel", "wild target", "wild target, huber"])
def test_one_bad_cell_does_not_spoil_the_model(flaw):
    rows, new = np.random.default_rng(0).normal(size=(2, 600, 4))
    y = curve(rows)
    if "target" in flaw:
        y[3] = 999_999
    else:
        rows[3, 0] = np.inf if flaw == "infinity" else -999_999
    loss = "huber" if "huber" in flaw else "squared_error"
    model = TabularRegressor(effort=0.4, loss=loss, random_state=0).fit(rows, y)
    assert model.score(new, curve(new)) > 0.85


def test_a_huge_weight_or_a_missing_duration():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    model = TabularRegressor(effort=0.2, random_state=0)
    assert abs(model.fit(rows, curve(rows), np.r_[1e12, np.ones(299)]).predict(rows)).max() < 20
    waits = np.arange(300).astype("timedelta64[s]")
    waits[3] = np.timedelta64("NaT")
    with pytest.raises(ValueError):
        model.fit(rows, waits)


def test_too_many_classes_are_refused_before_training():
    with pytest.raises(ValueError, match="3,000 classes, and the limit is 2,000"):
        TabularClassifier().fit(np.arange(6000.0)[:, None] % 7, np.arange(6000) // 2)


def test_a_resumed_fit_ends_with_the_same_bits(tmp_path, monkeypatch):
    from steepest.training.checkpoint import Checkpoint

    offer, offers = Checkpoint.offer, []

    def offer_then_stop(self, runs, last):
        offer(self, runs, True)
        offers.append(last)
        if len(offers) == 4:
            raise KeyboardInterrupt

    model = TabularRegressor(max_iter=8, effort=0.2, random_state=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "offer", offer_then_stop)
        model.fit(X, Y, checkpoint=tmp_path / "c")
    assert np.isnan(model.oof_score_) and np.isfinite(model.predict(X)).all()
    resumed = model.fit(X, Y, checkpoint=tmp_path / "c").predict(X)
    assert_array_equal(resumed, model.fit(X, Y).predict(X))


def test_a_checkpoint_of_another_recipe_is_refused_and_left_alone(tmp_path, monkeypatch):
    model, path = TabularRegressor(max_iter=1, effort=0.1), tmp_path / "c"
    with monkeypatch.context() as patch:
        patch.setattr("steepest.tabular.train.RECIPE", "format 1")
        model.fit(X, Y, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another recipe"):
        model.fit(X, Y, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "target"), [(TabularRegressor, "price"), (TabularClassifier, "garden")]
)
def test_score_takes_a_columns_name_and_lazy_rows(kind, target, tmp_path):
    import dask.dataframe as dd

    model, lazy = kind(max_iter=2, random_state=0).fit(TRAIN, target), dd.from_pandas(TEST, 3)
    TEST.to_csv(tmp_path / "t.csv", index=False)
    expected = pytest.approx(model.score(TEST, TEST[target]))
    for rows, y in ((TEST, target), (tmp_path / "t.csv", target), (lazy, lazy[target])):
        assert model.score(rows, y) == expected
    assert model.column_importance(TEST, target) == model.column_importance(TEST, TEST[target])


def test_a_change_in_the_very_last_rows_is_pointed_out_and_intervals_stay_in_reason():
    x, noise = np.random.default_rng(0).normal(size=(2, 1200))
    table = pd.DataFrame({"x": x, "t": np.arange(1200.0), "y": x + 0.1 * noise})
    table.loc[1175:, "y"] += 5
    with pytest.warns(UserWarning, match="latest 10 targets all lie far above"):
        model = TabularRegressor(effort=0.3, random_state=0).fit(table, "y", time="t")
    assert abs(model.predict_interval({"x": 0.0, "t": 1200.0})).max() < 15
