"""Scores that add up over batches."""

import math
from typing import Any

import numpy as np
from numpy import ndarray


class Scores:
    def __init__(self) -> None:
        self.rows = 0
        self._sums: dict[str, float] = {}
        self._centre: Any = None

    def _add(self, rows: int, **terms: ndarray) -> "Scores":
        self.rows += rows
        for name, term in terms.items():
            self._sums[name] = self._sums.get(name, 0.0) + rows * float(np.mean(term, dtype=float))
        return self

    def add_classes(self, true: ndarray, probabilities: ndarray) -> "Scores":
        """``true`` holds class numbers, with -1 for a label that the model does not know."""
        given = np.where(true < 0, 0, probabilities[np.arange(len(true)), true])
        right = probabilities.argmax(axis=1) == true
        return self._add(len(true), accuracy=right, log_loss=-np.log(np.maximum(given, 1e-15)))

    def add_numbers(self, true: ndarray, predicted: ndarray) -> "Scores":
        self._centre = true.mean() if self._centre is None else self._centre
        error, spread = predicted - true, true - self._centre
        return self._add(len(true), square=error**2, mae=abs(error), first=spread, second=spread**2)

    def result(self) -> dict[str, Any]:
        means = {name: total / self.rows for name, total in self._sums.items()}
        if "accuracy" in means:
            return means | {"rows": self.rows}
        variance = means["second"] - means["first"] ** 2
        r2 = 1 - means["square"] / variance if variance > 0 else None
        return {
            "rmse": math.sqrt(means["square"]),
            "mae": means["mae"],
            "r2": r2,
            "rows": self.rows,
        }

    def __str__(self) -> str:
        scores = self.result()
        if "accuracy" in scores:
            return f"accuracy {scores['accuracy']:.2%}, log loss {scores['log_loss']:.4f}"
        fit = "" if scores["r2"] is None else f", R² {scores['r2']:.4f}"
        return f"RMSE {figure(scores['rmse'])}, mean absolute error {figure(scores['mae'])}{fit}"


def figure(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= number < 1e15 else f"{number:.4g}"
