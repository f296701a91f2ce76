"""Error and time on real tables.

python benchmarks/tables.py [--split SEED] [--effort E] [--no-peer] [TABLE...]
python benchmarks/tables.py --hard [--effort E] [TABLE...]

The plain tables are set against default CatBoost in the same run. Their rows are reordered by
RandomState(SEED), and the first three quarters train, up to 10,000 rows. Error is the root of the
Brier score, or RMSE over the test target's standard deviation. Predictions are timed on a data
frame of one row, and on one of 20,000.

The hard tables come already split, and are set against the best of three default peers, whose
errors are in their index. Error is the root of the log loss; for counts, the root of the mean
Poisson deviance; and otherwise RMSE. The model is told of groups, time and counts.
"""

import argparse
import functools
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_seconds, print_header, print_row, shared
from sklearn.metrics import mean_poisson_deviance

from steepest import TabularClassifier, TabularRegressor

warnings.filterwarnings("ignore", message=r"[\d,]+ rows? ha")  # Test rows have new levels.
MANY_ROWS = 20_000


def index(folder):
    return json.loads((shared(folder) / "index.json").read_text())


def estimator(about, effort, **options):
    kind = TabularClassifier if about["task"] == "classification" else TabularRegressor
    return kind(effort=effort, random_state=0, **options)


def geometric_mean(rows):
    return np.exp(np.log(rows).mean(axis=0))


def split(name, about, seed):
    frame = pd.read_csv(shared("tables") / f"{name}.csv.gz").drop(columns=about["drop"])
    frame = frame.iloc[np.random.RandomState(seed).permutation(len(frame))]
    y, rows = frame.pop(about["target"]).to_numpy(), min(10_000, 3 * len(frame) // 4)
    return frame[:rows], y[:rows], frame[rows:], y[rows:]


def measure(model, X, y, X_test, y_test):
    """The error, and the seconds to fit, to predict one row, and to predict many."""
    fitting, _ = best_seconds(lambda: model.fit(X, y), 1)
    predict = getattr(model, "predict_proba", model.predict)
    outputs = predict(X_test)
    if outputs.ndim == 2:
        squares = ((outputs - (y_test[:, None] == model.classes_)) ** 2).sum(1)
    else:
        squares = (outputs - y_test) ** 2 / y_test.var()
    one, many = X_test[:1], X_test.sample(MANY_ROWS, replace=True, random_state=0)
    serving = best_seconds(lambda: predict(one), 30)[0], best_seconds(lambda: predict(many), 4)[0]
    return np.sqrt(squares.mean()), fitting, *serving


def measure_catboost(about, X, y, X_test, y_test):
    import catboost

    text = dict.fromkeys(X.select_dtypes(exclude="number").columns, "missing")
    classifies = about["task"] == "classification"
    kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
    model = kind(cat_features=list(text), verbose=False, allow_writing_files=False)
    return measure(model, X.fillna(text), y, X_test.fillna(text), y_test)


def plain(options):
    tables = index("tables")
    timings = ["Fit, s", "Ratio", "One row, ms", "Ratio", f"{MANY_ROWS:,} rows, ms", "Ratio"]
    print_header("Table", "Error", "Ratio", *timings)
    results = []
    for name in options.tables or tables:
        data = split(name, tables[name], options.split)
        ours = np.array(measure(estimator(tables[name], options.effort), *data))
        theirs = np.nan if options.no_peer else measure_catboost(tables[name], *data)
        results.append(np.column_stack([ours * [1, 1, 1e3, 1e3], ours / theirs]).ravel())
        print_row(name, *(f"{figure:.4g}" for figure in results[-1]))
    print_row("geometric mean", *(f"{figure:.4g}" for figure in geometric_mean(results)))


def hard_error(model, about, X, y):
    if about["task"] == "classification":
        is_true = y.to_numpy()[:, None] == model.classes_  # A class that training lacked has none.
        return np.sqrt(-np.log(model.predict_proba(X)[is_true].clip(1e-6)).mean())
    if about["kind"] == "counts":
        return np.sqrt(mean_poisson_deviance(y, model.predict(X).clip(0.01)))
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def megabytes(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        return path.stat().st_size / 1e6


def hard(options):
    tables, ratios = index("hard_tables"), []
    print_header("Table", "Kind", "Error", "Best peer", "Ratio", "Fit, s", "File, MB")
    for name in options.tables or tables:
        about = tables[name]
        X, X_test = (
            pd.read_parquet(shared("hard_tables") / f"{name}.{part}.parquet")
            for part in ("train", "test")
        )
        loss = {"loss": "poisson"} if about["kind"] == "counts" else {}
        model = estimator(about, options.effort, **loss)
        roles = {role: about[role] for role in ("groups", "time") if role in about}
        seconds, _ = best_seconds(functools.partial(model.fit, X, about["target"], **roles), 1)
        error = hard_error(model, about, X_test, X_test[about["target"]])
        peer = min(about["peer_errors"], key=about["peer_errors"].get)
        ratios.append(error / about["peer_errors"][peer])
        figures = f"{ratios[-1]:.3f}", f"{seconds:.1f}", f"{megabytes(model):.1f}"
        print_row(name, about["kind"], f"{error:.4g}", peer, *figures)
    print_row("geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--hard", action="store_true")
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--no-peer", action="store_true", help="Do not run CatBoost.")
    options = parser.parse_args()
    TabularRegressor(max_iter=1).fit(np.eye(9), np.arange(9))  # Load the compiled engine.
    (hard if options.hard else plain)(options)
