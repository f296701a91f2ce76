"""Text, vectors, counts, wide and long tables: in memory, in chunks, saved and exported."""

import warnings

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import onnx_session, python
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import RidgeCV

from steepest import TabularClassifier, TabularRegressor, load
from steepest.tables import open_training
from steepest.tabular.learning.scores import UNSEEN, Scorer
from steepest.tabular.model.terms import hashed_terms

QUICK = {"effort": 0.3, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:.*rare or unseen")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def reviews(rng, rows, space=" "):
    letters = [chr(code) for code in (range(97, 123) if space else range(0x4E00, 0x4F00))]
    words = np.array(
        ["".join(np.random.default_rng(n).choice(letters, 5 if space else 2)) for n in range(60)]
    )
    picks = rng.integers(60, size=(rows, 8))
    return [space.join(row) for row in words[picks]], (picks < 10).sum(axis=1) - (picks >= 50).sum(
        axis=1
    )


def rich_table(rng, rows):
    """Each column adds a term to the target."""
    constants, shop = np.random.default_rng(1), rng.integers(150, size=rows)
    (review, mood), vectors = reviews(rng, rows), rng.normal(size=(rows, 80))
    y = mood + constants.normal(size=150)[shop] + vectors @ constants.normal(size=80) / 9
    return pd.DataFrame(
        {"review": review, "shop": [f"s{n}" for n in shop], "embedding": list(vectors)}
    ), y


@pytest.mark.parametrize("space", [" ", ""])
def test_free_text_is_found_and_learned_with_or_without_spaces(rng, space):
    text, mood = reviews(rng, 900, space)
    table = pd.DataFrame({"review": text})
    model = TabularClassifier(**QUICK).fit(table[:600], mood[:600] > 0)
    with warnings.catch_warnings(action="error"):
        model.predict(table[600:])
    assert (
        model.column_types_ == {"review": "text"} and model.score(table[600:], mood[600:] > 0) > 0.8
    )


def test_terms_are_words_pairs_and_letter_groups_of_one_text():
    def terms(*texts):
        rows, buckets = hashed_terms(texts)
        return [set(buckets[rows == row].tolist()) for row in range(len(texts))]

    # Two words, a pair, and in " to be " five groups of three letters and four of four.
    assert [len(each) for each in terms("to be", None, "", "猫")] == [12, 0, 0, 2]
    assert terms("x", "To, BE!", "y")[1] == terms("to be")[0]
    # Saved models hold these hashes.
    assert terms("a") == [{663730, 250156}]


def test_scores_are_those_of_ridge_models_that_left_the_row_out(rng, monkeypatch):
    monkeypatch.setattr("steepest.tabular.learning.scores._TOLERANCE", 1e-5)
    design = sparse.random_array((80, 30), density=0.2, dtype=np.float32, random_state=rng).tocsr()
    y, parts = rng.normal(size=(80, 1)), np.arange(80) % 8
    scorer = Scorer([design], y, np.ones(80), parts)
    for part in (3, UNSEEN):
        X = design.toarray()[parts != part]
        weights = np.linalg.solve(X.T @ X + 2 * np.eye(30), X.T @ (y - y.mean())[parts != part])
        assert_allclose(scorer.scores([design], np.full(80, part)), design @ weights, atol=1e-4)


def test_scores_are_as_good_as_a_tuned_ridge_model_when_noise_is_low(rng):
    design = (rng.normal(size=(1600, 128)) / np.sqrt(128)).astype(np.float32)
    y = design @ rng.normal(size=128) + 0.1 * rng.normal(size=1600)
    scorer = Scorer([design[:600]], y[:600, None], np.ones(600), np.arange(600) % 8)
    scores = scorer.scores([design[600:]], np.full(1000, UNSEEN))[:, 0]
    ridge = RidgeCV(np.logspace(-3, 1, 9)).fit(design[:600], y[:600]).predict(design[600:])
    assert (scores - y[600:]).std() < 1.05 * (ridge - y[600:]).std()


@pytest.mark.slow
def test_text_levels_and_vectors_are_learned_saved_and_served(rng, tmp_path):
    (table, y), (new, new_y) = rich_table(rng, 1500), rich_table(rng, 300)
    model = TabularRegressor(**QUICK).fit(table, y)
    assert model.score(new, new_y) > 0.75 and model.column_notes_["shop"].startswith("150 levels")
    new.loc[0] = None
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    assert_array_equal(loaded.explain(new).values, model.explain(new).values)
    assert_allclose(loaded.predict(new[:3].to_dict("records")), model.predict(new)[:3], atol=1e-4)
    with pytest.raises(ValueError, match="free text in column 'review'"):
        model.to_onnx(tmp_path / "m.onnx")
    heavy = python(
        f"import sys; from steepest.saving.model_file import read; "
        f"fitted = read({str(tmp_path / 'm')!r}).fitted; "
        "fitted.apply(fitted.predictions, dict.fromkeys(fitted.schema.names), 1); "
        "print([name for name in ('sklearn', 'scipy.optimize', 'pandas') if name in sys.modules])"
    )
    assert heavy.stdout == "[]\n"


def test_onnx_matches_for_many_levels_vectors_and_a_floor(rng, tmp_path):
    (table, y), (new, _) = rich_table(rng, 600), rich_table(rng, 100)
    model = TabularRegressor(column_types={"review": "ignore"}, **QUICK).fit(
        table, np.maximum(y, 0)
    )
    model.to_onnx(tmp_path / "m.onnx")
    new.loc[0, "shop"], vectors = "new", np.stack(new["embedding"])
    new.loc[1, "embedding"], vectors[1] = None, np.nan
    feed = {"shop": new[["shop"]].to_numpy(), "embedding": vectors}
    (outputs,) = onnx_session(tmp_path / "m.onnx").run(None, feed)
    assert_allclose(outputs, model.predict(new), atol=1e-4)
    assert outputs.min() == 0


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_counts_with_an_exposure(rng, loss):
    x, years = rng.normal(size=(2000, 2)), rng.uniform(0.1, 3, 2000)
    rate = 0.5 * np.exp(x[:, 0])
    model = TabularRegressor(loss=loss, **QUICK).fit(x, rng.poisson(rate * years) / years, years)
    assert np.median(abs(np.log(model.predict(x) / rate))) < 0.1
    with pytest.raises(ValueError, match="no negative y"):
        model.fit(x, x[:, 0])


@pytest.mark.parametrize(("loss", "below"), [("quantile", 0.9), ("absolute_error", 0.5)])
def test_quantiles_of_a_skewed_amount(rng, loss, below):
    x = rng.normal(size=(3000, 2))
    y = np.exp(x[:, 0] / 2 + rng.normal(size=3000))
    model = TabularRegressor(loss=loss, quantile=0.9, **QUICK).fit(x[:1500], y[:1500])
    assert (y < model.predict(x))[1500:].mean() == pytest.approx(below, abs=0.04)


def test_a_wide_table_is_learned_as_by_a_linear_model_and_stays_small(rng, tmp_path):
    factors, loadings = rng.normal(size=(360, 5)), rng.normal(size=(5, 1500))
    rows, y = factors @ loadings + 4 * rng.normal(size=(360, 1500)), factors.sum(axis=1)
    model, ridge = TabularRegressor(**QUICK), RidgeCV(np.logspace(0, 6, 13))
    ours, theirs = (each.fit(rows[:60], y[:60]).score(rows[60:], y[60:]) for each in (model, ridge))
    model.save(tmp_path / "m")
    assert ours > theirs - 0.02 and (tmp_path / "m").stat().st_size < 2e6


@pytest.mark.parametrize("split", [None, "groups", "time", "X_val"])
def test_a_dask_frame_is_learned_in_chunks_and_predicted_lazily(rng, monkeypatch, split):
    monkeypatch.setattr("steepest.tabular.learning.long_tables._SAMPLE_ROWS", 1200)
    monkeypatch.setattr("steepest.tables.source.HEAD_BYTES", 20_000)
    (text, mood), x = reviews(rng, 3300), rng.normal(size=3300)
    table = pd.DataFrame({"review": text, "x": x, "n": np.arange(3300) // 5, "y": mood + x})
    table, new = table[:3000], table[3000:]
    options = {split: new if split == "X_val" else "n"} if split else {}
    model = TabularRegressor(max_iter=8, **QUICK).fit(dd.from_pandas(table, 6), "y", **options)
    assert len(model.oof_prediction_) <= 300 and model.oof_score_ > 0.8
    with warnings.catch_warnings(action="error"):
        lazy = model.predict(dd.from_pandas(new, 3))
    lazy = cloudpickle.loads(cloudpickle.dumps(lazy))  # As on its way to a worker.
    assert_allclose(lazy.compute(), model.predict(new), atol=1e-4)
    with pytest.warns(UserWarning, match="gap"):
        model.predict(dd.from_pandas(new.assign(x=np.nan), 1)).compute()
    assert model.score(new, new["y"]) > 0.8


def test_a_long_table_does_not_keep_its_first_rows(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("steepest.tables.source.HEAD_BYTES", 1)
    monkeypatch.setattr("steepest.tables.formats.parquet._BATCH_CELLS", 40_000)
    columns = pd.DataFrame(rng.random((30_000, 4)), columns=["x", "y", "weight", "day"])
    columns.to_parquet(tmp_path / "t.parquet")
    before = pa.total_allocated_bytes()
    table = open_training(
        tmp_path / "t.parquet", "y", classifies=False, sample_weight="weight", time="day"
    )
    assert not table.whole and pa.total_allocated_bytes() - before < 10_000


@pytest.mark.parametrize("other", ["€7.50", "7.50 £", "R$ 7.50"])
def test_amounts_in_two_currencies_are_refused(other):
    prices, y = [f"${number}.50" for number in range(40)], np.arange(40.0)
    model = TabularRegressor(effort=0.1, random_state=0).fit({"price": prices}, y)
    mixed = {"price": [*prices[:-1], other]}
    for use in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"'price'.*7\.50.*not in \$ like the amounts above"):
            use(mixed)
