"""Error and fit time on real tables, against default CatBoost in the same run.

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
    seconds, _ = best_seconds(lambda: model.fit(X, y), 1)
    if hasattr(model, "predict_proba"):
        errors = model.predict_proba(X_test) - (y_test[:, None] == model.classes_)
        return np.sqrt((errors**2).sum(1).mean()), seconds
    return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)) / y_test.std(), seconds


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
    print_header("Table", "Error", "CatBoost's", "Ratio", "Seconds", "CatBoost's", "Ratio")
    ratios = []
    for name in options.tables:
        (error, seconds), (peer_error, peer_seconds) = (
            f(name, options.split) for f in (ours, theirs)
        )
        ratios.append((error / peer_error, seconds / peer_seconds))
        print_row(
            name,
            f"{error:.4f}",
            f"{peer_error:.4f}",
            f"{ratios[-1][0]:.3f}",
            f"{seconds:.1f}",
            f"{peer_seconds:.1f}",
            f"{ratios[-1][1]:.2f}",
        )
    error, seconds = np.exp(np.log(ratios).mean(0))
    print_row("geometric mean", "", "", f"{error:.3f}", "", "", f"{seconds:.2f}")
