"""Choose the shares of the candidates by their errors on held-out rows.

Snapshots are candidates, so this also decides when training should have stopped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.optimize import nnls

from ...engine import Objective
from ..model import bag
from ..model.bag import Member
from .folds import Fold

# One way to predict, such as one style's third snapshot: its members on each fold.
Candidate = list[list[Member]]

_RIDGE = 0.003  # Pulls the shares together a little, since held-out errors are noisy.
_NEGLIGIBLE = 0.03
_STANDARD_ERRORS, _LARGE_GAIN = 2.0, 0.05
_MOST_ROWS, _ITERATIONS = 50_000, 4
_CLASS_LOSSES = ("logistic", "softmax")


def members_of(
    candidates: Sequence[Candidate], shares: ndarray, folds: Sequence[int]
) -> list[Member]:
    """The members that these folds trained, each with its part of its candidate's share."""
    members = []
    for candidate, share in zip(candidates, shares.tolist(), strict=True):
        own = [member for fold in folds for member in candidate[fold] if share]
        members += [member._replace(share=share / len(own)) for member in own]
    return members


class Timeline(NamedTuple):
    """What the blend must know when the held-out rows are later than the training rows."""

    periods: ndarray  # Each row's. They are shorter than the parts.
    risky: ndarray  # Whether each candidate reads seasons, or columns that drift.

    def allowed(self, losses: ndarray, rows: ndarray) -> ndarray:
        """Risky candidates are allowed only if their best gains steadily, or gains much.

        A recent change gives a large gain in one period alone, which is never steady.
        """
        if not self.risky.any():
            return ~self.risky
        safe, risky = (
            each[each.sum(axis=1).argmin()] for each in (losses[~self.risky], losses[self.risky])
        )
        gains = np.bincount(np.unique(self.periods[rows], return_inverse=True)[1], safe - risky)
        luck = _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
        return ~self.risky | (gains.sum() > min(luck, _LARGE_GAIN * safe.sum()))


class Blender:
    """Holds one number for each candidate and held-out row, from members that never saw the row.

    For classes it is the probability of the true class, and its target is 1.
    """

    def __init__(
        self,
        candidates: list[Candidate],
        folds: list[Fold],
        objective: Objective,
        parts: ndarray,
        timeline: Timeline | None = None,
    ) -> None:
        self._candidates, self._folds, self._parts = candidates, folds, parts
        self._objective, self._timeline = objective, timeline
        every = sum(len(fold.split.held) for fold in folds) // _MOST_ROWS + 1
        rows = [fold.split.held[::every] for fold in folds]
        self._used = np.concatenate(rows)
        self._guesses = np.hstack([self._guess(n, own) for n, own in enumerate(rows) if len(own)])
        y, self._weights = folds[0].shared[self._used, -2:].T
        self._y = np.ones_like(y) if objective.loss in _CLASS_LOSSES else y

    def _guess(self, fold: int, rows: ndarray) -> ndarray:
        matrix = self._folds[fold].matrix(rows)
        y, coded = matrix[:, -2], dict[object, object]()
        guesses = np.empty((len(self._candidates), len(rows)))
        for guess, candidate in zip(guesses, self._candidates, strict=True):
            outputs = bag.predict(candidate[fold], matrix, coded)
            if self._objective.loss == "logistic":
                guess[:] = np.where(y == 1, outputs[:, 0], 1 - outputs[:, 0])
            else:
                guess[:] = outputs[np.arange(len(y)), y.astype(int) if outputs.shape[1] > 1 else 0]
        return np.nan_to_num(guesses).clip(-1e15, 1e15)

    def shares(self, given: ndarray | slice = slice(None)) -> ndarray:
        """The shares with the least loss on the given rows, by reweighted least squares."""
        guesses, y, weights = self._guesses[:, given], self._y[given], self._weights[given]
        shares = np.full(len(guesses), 1 / len(guesses))
        if not weights.any():
            return shares
        errors, blend = guesses - y, np.median(guesses, axis=0)
        for _ in range(1 if self._objective.loss == "squared_error" else _ITERATIONS):
            emphasis = weights * _slope_over_error(self._objective, blend, y)
            products, allowed = (errors * emphasis) @ errors.T, np.ones(len(errors), bool)
            if self._timeline:
                rows = self._used[given]
                products += _cancelled_biases(errors, emphasis, self._parts[rows])
                allowed = self._timeline.allowed(emphasis * errors**2, rows)
            shares = np.zeros(len(errors))
            shares[allowed] = _least_squares(products[np.ix_(allowed, allowed)])
            blend = (blend + 3 * shares @ guesses) / 4
        shares[shares < _NEGLIGIBLE] = 0
        return shares / shares.sum()

    def honest_outputs(self) -> tuple[ndarray, ndarray]:
        """Held-out rows, and their blended outputs by shares that were chosen on other parts.

        In time those are the earlier parts, so the first serves only to choose, if there are more.
        """
        rows, outputs, used_parts = [], [], self._parts[self._used]
        for number, fold in enumerate(self._folds):
            for part in np.unique(self._parts[fold.split.held]):
                others = used_parts < part if self._timeline else used_parts != part
                if not others.any() and (used_parts != part).any():
                    continue
                rows.append(fold.split.held[self._parts[fold.split.held] == part])
                members = members_of(self._candidates, self.shares(others), [number])
                outputs.append(bag.predict(members, fold.matrix(rows[-1])))
        order = np.argsort(np.concatenate(rows))
        return np.concatenate(rows)[order], np.concatenate(outputs)[order]


def _cancelled_biases(errors: ndarray, weights: ndarray, parts: ndarray) -> ndarray:
    """What to add to the errors' products, so that opposite biases in a part do not offset.

    The level of the target wanders with time. That one candidate ran high and another low in a few
    periods is luck, and will not recur.
    """
    membership = weights[:, None] * (parts[:, None] == np.unique(parts))
    biases = errors @ membership / np.sqrt(membership.sum(axis=0) + 1e-30)
    return abs(biases) @ abs(biases).T - biases @ biases.T


def _slope_over_error(objective: Objective, guess: ndarray, y: ndarray) -> ndarray | float:
    """The weights under which squared error has the same slope at ``guess`` as the loss has."""
    loss, parameter = objective.loss, objective.parameter
    if loss == "squared_error":
        return 1.0
    if loss in _CLASS_LOSSES:
        return 1 / ((guess + 0.01) * (1.01 - guess))
    if loss in ("poisson", "tweedie"):
        return (guess + 0.01) ** -(parameter if loss == "tweedie" else 1)
    distance = abs(guess - y)
    if loss == "huber":
        return 1 / np.maximum(distance, parameter)
    slope = np.where(guess > y, 1 - parameter, parameter) if loss == "quantile" else 1
    return slope / (distance + 0.1 * np.median(distance) + 1e-9)


def _least_squares(products: ndarray) -> ndarray:
    """The shares s, none negative and summing to one, with the least s·products·s."""
    products = products / (products.diagonal().min() or 1) + _RIDGE * np.eye(len(products))
    # Least squares against a row of ones, rescaled, is the minimum under the constraint.
    root = np.linalg.cholesky(products + 1e-9 * np.diag(products.diagonal())).T
    system = np.vstack([root, np.ones(len(root))])
    shares, _ = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))
    return shares / shares.sum()
