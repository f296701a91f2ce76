"""Error and time on real tables, against default CatBoost in the same run.

python benchmarks/tables.py [--split SEED] [TABLE...]

The rows are reordered by RandomState(SEED). The first three quarters train, up to 10,000 rows.
Error is the root of the Brier score, or RMSE over the test target's standard deviation.
"""

import argparse
import json

import catboost
import numpy as np
import pandas as pd
from common import best_seconds, print_header, print_row, shared

from steepest import TabularClassifier, TabularRegressor

INDEX = json.loads((shared("tables") / "index.json").read_text())


def split(name, seed):
    frame = pd.read_csv(shared("tables") / f"{name}.csv.gz").drop(columns=INDEX[name]["drop"])
    frame = frame.iloc[np.random.RandomState(seed).permutation(len(frame))]
    y, rows = frame.pop(INDEX[name]["target"]).to_numpy(), min(10_000, 3 * len(frame) // 4)
    return frame[:rows], y[:rows], frame[rows:], y[rows:]


def measure(model, X, y, X_test, y_test):
    """The error, and the seconds to fit and to predict."""
    fitting, _ = best_seconds(lambda: model.fit(X, y), 1)
    predict = getattr(model, "predict_proba", model.predict)
    predicting, outputs = best_seconds(lambda: predict(X_test), 2)
    if outputs.ndim == 2:
        squares = ((outputs - (y_test[:, None] == model.classes_)) ** 2).sum(1)
    else:
        squares = (outputs - y_test) ** 2 / y_test.var()
    return np.sqrt(squares.mean()), fitting, predicting


def ours(name, seed):
    kind = TabularClassifier if INDEX[name]["task"] == "classification" else TabularRegressor
    return measure(kind(random_state=0), *split(name, seed))


def theirs(name, seed):
    X, y, X_test, y_test = split(name, seed)
    text = dict.fromkeys(X.select_dtypes(exclude="number").columns, "missing")
    classifies = INDEX[name]["task"] == "classification"
    kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
    model = kind(cat_features=list(text), verbose=False, allow_writing_files=False)
    return measure(model, X.fillna(text), y, X_test.fillna(text), y_test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(INDEX))
    parser.add_argument("--split", type=int, default=0)
    options = parser.parse_args()
    TabularRegressor(max_iter=1).fit(np.eye(9), np.arange(9))  # Load the compiled engine.
    print_header(
        "Table", "Error", "CatBoost's", "Ratio", "Fit, s", "CatBoost's", "Ratio", "Predict, ratio"
    )
    ratios = []
    for name in options.tables:
        both = np.array([contender(name, options.split) for contender in (ours, theirs)])
        ratios.append(ratio := both[0] / both[1])
        errors, fits = [f"{e:.4f}" for e in both[:, 0]], [f"{s:.1f}" for s in both[:, 1]]
        print_row(name, *errors, f"{ratio[0]:.3f}", *fits, f"{ratio[1]:.2f}", f"{ratio[2]:.1f}")
    error, fit, predict = np.exp(np.log(ratios).mean(0))
    print_row("geometric mean", "", "", f"{error:.3f}", "", "", f"{fit:.2f}", f"{predict:.1f}")
