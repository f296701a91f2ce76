"""Held-out scores, intervals and explanations must come true."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import houses

from steepest import TabularClassifier, TabularRegressor, load
from steepest.tables import Column, open_training, read
from steepest.tabular.learning import folds
from steepest.tabular.learning.columns import read_column
from steepest.tabular.learning.copies import find_copies
from steepest.tabular.settings import Settings
from steepest.tabular.train import train

QUICK = {"effort": 0.3, "random_state": 0}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def visits(rng, people=120, each=6):
    """Only the person matters to the target, and the columns give the person away."""
    person = np.arange(people).repeat(each)
    traits, level = rng.normal(size=(people, 4)), rng.normal(size=people)
    table = (
        pd.DataFrame(traits[person]).add_prefix("trait").assign(noise=rng.normal(size=len(person)))
    )
    return table, level[person] + 0.1 * rng.normal(size=len(person)), person


@pytest.mark.slow
def test_noise_scores_no_better_than_guessing(rng):
    def noise(rows):
        words = [" ".join(rng.choice(list("abcdefghijklmnopqrst"), 4)) for _ in range(rows)]
        shops = rng.integers(90, size=rows).astype(str)
        return (
            pd.DataFrame(rng.normal(size=(rows, 40)))
            .add_prefix("x")
            .assign(words=words, shop=shops)
        )

    model = TabularRegressor(column_types={"words": "text", "shop": "category"}, **QUICK)
    assert (
        np.mean([model.fit(noise(240), rng.normal(size=240)).oof_score_ for _ in range(4)]) < 0.01
    )


def test_copies_share_a_fold_but_rows_that_are_only_alike_need_not(rng):
    rows, y = rng.normal(size=(200, 6)), rng.random(200) < 0.5
    assert TabularClassifier(**QUICK).fit(np.tile(rows, (3, 1)), np.tile(y, 3)).oof_score_ < 0.6
    flags = pa.table({name: rng.integers(2, size=200).astype(float) for name in "abc"})
    assert_array_equal(find_copies(flags, y), np.arange(200))


def answers(rng, rows, columns=6, levels=5):
    return pd.DataFrame(rng.integers(levels, size=(rows, columns)).astype(float)).add_prefix("q")


@pytest.mark.parametrize("extra", ["nothing", "date", "serial"])
@pytest.mark.parametrize("columns", [5, 6])
def test_copies_of_small_integers_are_found_whenever_they_were_loaded(rng, columns, extra):
    table, y = pd.concat([answers(rng, 250, columns)] * 3), np.tile(rng.random(250) < 0.5, 3)
    loaded = pd.Timestamp("2020") + pd.to_timedelta(np.arange(750) // 250, "D")
    table["extra"] = {"nothing": 0.0, "date": loaded, "serial": np.arange(750.0)}[extra]
    first, *others = find_copies(pa.table(dict(table)), y).reshape(3, -1)
    assert np.mean(first == others) > 0.9


@pytest.mark.parametrize(("columns", "levels"), [(2, 2), (2, 10), (4, 5), (6, 5)])
@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_are_equal_by_chance_are_not_copies(rng, columns, levels, noise):
    table = answers(rng, 600, columns, levels)
    y = (table.sum(axis=1) + noise * rng.integers(2, size=600)).to_numpy() % 2
    assert np.mean(find_copies(pa.table(dict(table)), y) != np.arange(600)) < 0.01


def test_a_few_kinds_of_row_are_not_copies_though_their_columns_say_the_same(rng):
    kind = rng.integers(12, size=600)
    table = pa.table({name: rng.random(12)[kind] for name in "abcdef"})
    assert_array_equal(find_copies(table, kind), np.arange(600))


def test_days_of_one_shop_are_not_copies_because_an_event_is_rare(rng):
    shop = np.arange(200).repeat(10)
    table = {name: rng.random(200)[shop] for name in "abc"} | {"takings": rng.random(2000)}
    assert_array_equal(find_copies(pa.table(table), rng.random(2000) < 0.02), np.arange(2000))


def test_copies_share_a_fold_even_under_different_groups(rng):
    rows, y = np.tile(rng.normal(size=(150, 6)), (3, 1)), np.tile(rng.random(150) < 0.5, 3)
    groups = rng.integers(100, size=450)
    assert TabularClassifier(**QUICK).fit(rows, y, groups=groups).oof_score_ < 0.62


def test_a_validation_set_is_checked(rng):
    rows, y = rng.normal(size=(80, 3)), rng.random(80)
    with pytest.warns(UserWarning, match="repeats the training set in 20 rows of 40"):
        TabularRegressor(**QUICK).fit(rows[:60], y[:60], X_val=rows[40:], y_val=y[40:])
    with pytest.raises(ValueError, match="no negative y"):
        TabularRegressor(loss="poisson").fit(rows[:60], y[:60], X_val=rows[60:], y_val=-y[60:])


def test_the_error_of_a_validation_score_counts_groups(rng):
    table, y, person = visits(rng, people=60, each=10)
    table = table.assign(person=person, y=y + 2 * table["trait0"])
    grouped, loose = (
        TabularRegressor(**QUICK).fit(table[:300], "y", groups="person", X_val=validation)
        for validation in (table[300:], table[300:].drop(columns="person"))
    )
    assert grouped.oof_score_error_ > 2 * loose.oof_score_error_


def test_groups_make_the_score_and_the_model_those_of_new_groups(rng):
    table, y, person = visits(rng)
    new, new_y, _ = visits(rng, people=600, each=1)
    mixed, grouped = (TabularRegressor(**QUICK).fit(table, y, groups=g) for g in (None, person))
    assert mixed.oof_score_ > 0.5 and grouped.oof_score_ < 0.05
    assert grouped.score(new, new_y) > max(-0.1, mixed.score(new, new_y))


def test_a_validation_set_steers_the_model_and_is_what_is_scored(rng):
    (table, y, _), (new, new_y, _) = visits(rng), visits(rng, people=300, each=1)
    model = TabularRegressor(**QUICK).fit(table, y, X_val=new, y_val=new_y)
    assert model.oof_prediction_.shape == (300,) and abs(model.oof_score_) < 0.1
    assert model.score(table, y) < 0.5


def test_in_time_each_scored_row_is_later_than_the_rows_that_predict_it(rng):
    times = rng.integers(50, size=400)
    *splits, last = folds.forward_in_time(folds.periods(times))
    assert all(times[split.train].max() < times[split.held].min() for split in splits)
    assert len(splits) == 5 and len(last.train) == 400


def test_in_time_the_model_learns_from_the_latest_rows(rng):
    day, x = rng.permutation(800), rng.normal(size=800)
    table = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), "x": x})
    y = x + day // 100 + 0.1 * rng.normal(size=800)
    model = TabularRegressor(**QUICK).fit(table, y, time="day")
    scored = ~np.isnan(model.oof_prediction_)
    assert day[scored].min() > day[~scored].max()
    assert (model.predict(table) - y)[day >= 750].mean() == pytest.approx(0, abs=0.4)


@pytest.mark.parametrize("step", [0, 4])
def test_in_time_a_recent_change_is_followed_and_an_idle_time_is_noted(rng, step):
    table = pd.DataFrame({"t": np.arange(1200), "x": rng.normal(size=1200)})
    y = table["x"] + 0.5 * rng.normal(size=1200) + step * (table["t"] > 900)
    model = TabularRegressor(random_state=0).fit(table[:1000], y[:1000], time="t")
    assert np.sqrt(np.mean((model.predict(table) - y)[1000:] ** 2)) < 0.8
    assert ("not used" in model.column_notes_["t"]) == (not step)


def test_times_that_leave_nothing_to_score_are_refused(rng):
    rows, times = rng.normal(size=(80, 2)), np.arange(80)
    with pytest.raises(ValueError, match="Every row has the same time"):
        TabularRegressor().fit(rows, rows[:, 0], time=0 * times)
    with pytest.raises(ValueError, match=r"latest rows .* weight of zero"):
        TabularRegressor().fit(rows, rows[:, 0], 1.0 * (times < 45), time=times)


def test_a_level_that_a_note_cuts_short_ends_in_an_ellipsis():
    cells = pa.chunked_array([["abcdefghij" * 3, "z"] * 2], pa.large_string())
    assert read_column(Column("c", "category"), cells, 1, 1).note.endswith("ij...'")


def test_in_time_the_last_slope_of_a_wave_is_not_extrapolated(rng):
    day = np.arange(900.0)
    y = np.sin(day / 40) + 0.1 * rng.normal(size=900)
    model = TabularRegressor(**QUICK).fit(day[:, None], y, time=day)
    with pytest.warns(UserWarning, match="1 row has a value far outside"):
        near, far = model.predict([[900], [1500]])
    assert far == pytest.approx(near, abs=0.1)


def test_the_error_of_a_score_is_its_spread_over_samples(rng):
    x = rng.normal(size=(400, 1))
    model = TabularClassifier(**QUICK).fit(x, x[:, 0] + rng.normal(size=400) > 0)
    accuracy = model.oof_score_
    assert model.oof_score_error_ == pytest.approx(
        (accuracy * (1 - accuracy) / 400) ** 0.5, rel=0.01
    )


@pytest.mark.parametrize("column", ["patient_id", "day", None])
def test_a_second_opinion_is_given_for_ids_and_dates(rng, column):
    table, y, person = visits(rng)
    extra = {"patient_id": person, "day": np.datetime64("2020-01-01") + person}
    table = table.assign(**{column: extra[column]}) if column else table
    _, held_out = train(open_training(table, y, classifies=False), Settings(**QUICK))
    opinion = held_out.second_opinion()
    assert (opinion and opinion.column) == column and held_out.score > 0.4
    if column:
        assert np.mean((opinion.prediction - opinion.y) ** 2) > 0.9 * opinion.y.var()


def test_intervals_cover_calm_and_noisy_rows_alike(rng):
    rows = rng.normal(size=(6000, 3))
    noisy = rows[:, 1] > 0
    y = 2 * rows[:, 0] + np.where(noisy, 2, 0.4) * rng.normal(size=6000)
    model = TabularRegressor(**QUICK).fit(rows[:1500], y[:1500])
    low, high = model.predict_interval(rows[1500:], coverage=0.8).T
    covered, noisy = (low <= y[1500:]) & (y[1500:] <= high), noisy[1500:]
    assert 0.77 < covered.mean() < 0.85
    assert_allclose([covered[noisy].mean(), covered[~noisy].mean()], 0.8, atol=0.07)
    with pytest.raises(ValueError, match=r"1,500 held-out rows\. The most is 0\.9986"):
        model.predict_interval(rows, coverage=0.9999)


def test_skewed_errors_are_covered_within_calm_and_noisy_rows(rng, tmp_path):
    rows = rng.normal(size=(8000, 3))
    y = rng.poisson(np.exp(0.7 * rows[:, 0])) * rng.gamma(2, 500, 8000)
    TabularRegressor(loss="tweedie", **QUICK).fit(rows[:2000], y[:2000]).save(tmp_path / "m")
    model, rows, y = load(tmp_path / "m"), rows[2000:], y[2000:]
    low, high = model.predict_interval(rows, coverage=0.8).T
    covered = (low <= y) & (y <= high)
    assert_allclose(
        [covered[rows[:, 0] > 1].mean(), covered[rows[:, 0] < 0].mean()], 0.8, atol=0.08
    )
    # The last two are more than one band can measure.
    ends = np.array([model.predict_interval(rows, share) for share in (0.8, 0.99, 0.995, 0.998)])
    assert (np.diff(ends, axis=0) * [-1, 1] >= 0).all()


def test_contributions_are_the_terms_of_an_additive_target(rng):
    rows = rng.uniform(-2, 2, size=(1200, 3))
    town = rng.choice(["a", "b"], 1200)
    terms = np.column_stack(
        [30 * rows[:, 0], 20 * rows[:, 1] ** 2, 0 * rows[:, 2], 50 * (town == "a")]
    )
    table = pd.DataFrame(rows, columns=["line", "bowl", "idle"]).assign(town=town, same=1)
    model = TabularRegressor(**QUICK).fit(table, terms.sum(axis=1) - 100)
    explanation = model.explain(table[:300])
    assert list(explanation.feature_names) == list(table) and not explanation.values[:, 4].any()
    assert abs(explanation.values[:, :4] - (terms - terms.mean(axis=0))[:300]).mean() < 2
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, model.predict(table[:300]), atol=1e-6)
    assert list(explanation.data[0, [0, 3]]) == [rows[0, 0], town[0]]

    effect = model.fitted_.effect(read(model.fitted_.schema, table), "line")
    assert np.polyfit(effect.values, effect.outputs, 1)[0] == pytest.approx(30, rel=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_to_probabilities(classes):
    table = houses()
    model = TabularClassifier(**QUICK).fit(
        table, pd.qcut(table.pop("price"), classes, labels=False)
    )
    explanation, expected = model.explain(table), model.predict_proba(table)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, expected[:, 1] if classes == 2 else expected, atol=1e-6)
    sizes = abs(explanation.values).reshape(240, 7, -1).sum(axis=(0, 2))
    assert explanation.feature_names[sizes.argmax()] == "area"


def test_importance_equals_that_of_shuffling_the_table_itself():
    table = houses()
    y = table.pop("price").to_numpy()
    model = TabularRegressor(**QUICK).fit(table, y)
    order = np.random.RandomState(0).permutation(240)
    table, y = table.iloc[order], y[order]

    def error(rows):
        return np.sqrt(np.mean((model.predict(rows) - y) ** 2))

    found = model.column_importance(table.sort_index(), y[order.argsort()])
    for name, rise in found.items():
        shuffled = table.assign(**{name: table[name].to_numpy()[order]})
        assert rise == pytest.approx(error(shuffled) - error(table), abs=1)
