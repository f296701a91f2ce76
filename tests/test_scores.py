"""The printed figures agree with scikit-learn's, and their errors with a jackknife's."""

import numpy as np
import pytest
from sklearn import metrics

from steepest import plots
from steepest.report.scores import Scorer
from steepest.tabular.model.explaining import Explanation

RNG = np.random.default_rng(0)
ROWS = 400
CHANCE = RNG.beta(1, 4, ROWS).round(2).clip(0.01)  # Rounding makes ties.
EVENT, WEIGHTS = (RNG.random(ROWS) < CHANCE).astype(int), RNG.uniform(0.5, 2, ROWS)
AMOUNT = CHANCE + RNG.normal(0, 0.1, ROWS)
TWINS = {
    "accuracy": lambda w: metrics.accuracy_score(EVENT, CHANCE > 0.5, sample_weight=w),
    "auc": lambda w: metrics.roc_auc_score(EVENT, CHANCE, sample_weight=w),
    "average_precision": lambda w: metrics.average_precision_score(EVENT, CHANCE, sample_weight=w),
    "log_loss": lambda w: metrics.log_loss(EVENT, CHANCE, sample_weight=w),
    "rmse": lambda w: metrics.root_mean_squared_error(AMOUNT, CHANCE, sample_weight=w),
    "mae": lambda w: metrics.mean_absolute_error(AMOUNT, CHANCE, sample_weight=w),
    "r2": lambda w: metrics.r2_score(AMOUNT, CHANCE, sample_weight=w),
}


def figures(chance, amount, units=None):
    classes = Scorer(np.array(["no", "yes"]))
    for rows in np.array_split(np.arange(ROWS), 3):
        classes.add(EVENT[rows], np.column_stack([1 - chance, chance])[rows])
    both = (each.scores(WEIGHTS, units) for each in (classes, Scorer().add(AMOUNT, amount)))
    return {figure.key: figure for scores in both for figure in scores.figures}


@pytest.mark.parametrize("key", TWINS)
def test_a_figure_its_error_and_its_baseline(key):
    units = np.arange(ROWS) % 40
    figure = figures(CHANCE, CHANCE, units)[key]
    assert figure.value == pytest.approx(TWINS[key](WEIGHTS))
    without_each = [TWINS[key](WEIGHTS * (units != unit)) for unit in range(40)]
    assert figure.error == pytest.approx(np.std(without_each) * 39**0.5, rel=0.1)
    centre = np.average(AMOUNT, weights=WEIGHTS) if key != "mae" else np.median(AMOUNT)
    constant = figures(np.full(ROWS, np.average(EVENT, weights=WEIGHTS)), np.full(ROWS, centre))
    assert figure.baseline == pytest.approx(constant[key].value, rel=1e-2, abs=1e-9)


def test_figures_that_are_undefined_are_left_out():
    assert Scorer().add(np.full(3, 0.1), np.ones(3)).scores().to_json()["r2"] is None
    one_class = Scorer(np.array([0, 1])).add(np.array([0]), np.array([[0.8, 0.2]])).scores()
    assert one_class.to_json()["standard_error"] == {"accuracy": None, "log_loss": None}


def test_an_explanations_bars_lead_from_the_base_value_to_the_prediction():
    values, names = RNG.normal(size=(2, 14)), [f"$c{n}" for n in range(14)]
    ax = plots.explanation(Explanation(values, np.full(2, 5.0), values, names), row=1)
    ax.figure.canvas.draw()
    first, *_, last = ax.patches
    assert (first.get_x(), len(ax.patches)) == (pytest.approx(5), 11)
    assert last.get_x() + last.get_width() == pytest.approx(5 + values[1].sum())


def test_a_perfect_score_claims_no_error_of_zero():
    true = np.arange(30) % 2
    accuracy = Scorer(np.array(["a", "b"])).add(true, np.eye(2)[true]).scores().figures[0]
    assert accuracy.with_error == "100.00%"
