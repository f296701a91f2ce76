"""A linear model, which is a network with no hidden layer, at ever weaker ridge penalties.

On a wide or a tiny table it is often the best model there is.
"""

import numpy as np
from numpy import ndarray
from scipy.optimize import minimize

from ...engine import Reader, examples
from ...network import Network
from ..model.bag import Member
from ..model.coding import FLOAT, Coding
from .blending import Candidate
from .folds import Fold, coded_examples
from .members import Task, blank_network

# As multiples of the data's total variance, for each row.
_PENALTIES = 10.0 ** np.arange(2, -7.1, -0.75)
_MOST_CELLS, _MOST_ROTATED = 1 << 22, 1024
_MOST_ITERATIONS, _SAME_LOSS = 25, 0.001
_CURVATURE = {"logistic": 0.15, "softmax": 0.1}  # A loss's typical second derivative, if not 1.


class _Solver:
    """Fits one fold's rows. It works along their principal axes, where few steps are needed."""

    def __init__(self, coding: Coding, matrix: ndarray, task: Task) -> None:
        self._coding, self._task = coding, task
        X = coding.sparse(matrix).toarray().astype(float)
        self._mean = X.mean(axis=0)
        X -= self._mean
        # Numbers are standardised. One-hot places are not, or a rare level would count for most.
        scale = np.ones(coding.width)
        numbers = (coding.starts + coding.rules["knots"])[coding.rules["places"] == 0]
        deviations = X[:, numbers].std(axis=0)
        scale[numbers] = np.where(deviations > 1e-6, deviations, 1)
        X /= scale
        axes = _principal_axes(X)
        X = X if axes is None else X @ axes
        self._axes, self._scale, self._variances = axes, scale, np.square(X).mean(axis=0)

        # Any penalty weaker than this shrinks every weight by less than a tenth.
        self.weakest = 0.1 * len(X) * self._variances.min() / (self._variances.sum() or 1)

        outputs, weights = len(task.prior), matrix[:, -1]
        rows = Reader(X.shape[1], FLOAT).rows(X)
        self._examples = examples(rows, matrix[:, -2:-1], weights / (weights.mean() or 1), 1)
        self._network = Network(
            (X.shape[1], outputs), loss=task.objective.loss, dtype=FLOAT, init="zeros", n_jobs=1
        )
        self._layer = np.vstack([np.zeros((X.shape[1], outputs)), task.prior])

    def solve(self, strength: float) -> Member:
        """Minimise the mean loss + ½·penalty·Σw², starting from the last solution."""
        network, objective = self._network, self._task.objective
        picks, curvature = np.arange(len(self._examples.targets)), _CURVATURE.get(objective.loss, 1)
        penalty = curvature * strength * (self._variances.sum() or 1) / len(picks)
        penalties = np.append(np.full(len(self._variances), penalty), 0)[:, None]
        # In these units the cost is nearly a round bowl.
        units = (curvature * np.append(self._variances, 1)[:, None] + penalties) ** -0.5

        def cost_and_gradient(point: ndarray) -> tuple[float, ndarray]:
            layer = point.reshape(self._layer.shape) * units
            network.parameters = layer.ravel()
            cost, gradient = network.differentiate(self._examples, picks, objective)
            slopes = (gradient.reshape(layer.shape) + penalties * layer) * units
            return cost + float((penalties * layer**2).sum()) / 2, slopes.ravel()

        found = minimize(
            cost_and_gradient,
            (self._layer / units).ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxfun": _MOST_ITERATIONS, "ftol": 1e-5, "gtol": 1e-4},
        )
        if np.isfinite(found.fun):
            self._layer = found.x.reshape(self._layer.shape) * units
        return self._member()

    def _member(self) -> Member:
        weights = self._layer[:-1] if self._axes is None else self._axes @ self._layer[:-1]
        weights = weights / self._scale[:, None]
        network = blank_network(self._coding, (), "identity", self._task)
        network.weights[0], network.biases[0] = weights, self._layer[-1] - self._mean @ weights
        return Member(self._coding, network)


def _principal_axes(X: ndarray) -> ndarray | None:
    """Those along which the rows vary, from the smaller of XᵀX and XXᵀ. None if both are large."""
    if min(X.shape) > _MOST_ROTATED:
        return None
    wide = X.shape[0] < X.shape[1]
    values, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = values > 1e-12 * values[-1]
    if not kept.any():
        return None
    return X.T @ (vectors[:, kept] / np.sqrt(values[kept])) if wide else vectors[:, kept]


def linear_candidates(coding: Coding, folds: list[Fold], task: Task) -> list[Candidate]:
    """One for each penalty, until the held-out loss rises twice or the penalty has no effect."""
    solvers, held_out = [], []
    for fold in folds:
        train, held = (_thinned(rows, coding) for rows in fold.split[:2])
        solvers.append(_Solver(coding, fold.matrix(train), task))
        held_out.append(coded_examples(coding, fold.matrix(held)) if len(held) else None)
    candidates: list[Candidate] = []
    losses = [np.inf]
    for strength in _PENALTIES:
        members = [solver.solve(strength) for solver in solvers]
        loss = sum(
            member.network.measure(coded, task.objective)[1]
            for member, coded in zip(members, held_out, strict=True)
            if coded
        )
        if not abs(loss - losses[-1]) <= _SAME_LOSS * loss:
            candidates.append([[member] for member in members])
            losses.append(loss)
        if min(losses[-2:]) > min(losses) or strength < solvers[-1].weakest:
            break
    return candidates


def _thinned(rows: ndarray, coding: Coding) -> ndarray:
    """On a table so long that this drops rows, the networks do better anyway."""
    most = max(_MOST_CELLS // coding.width, _MOST_ROTATED)
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def merged(members: list[Member]) -> Member:
    """One linear member in place of several of the same coding."""
    shares = [member.share for member in members]
    parameters = np.average([member.network.parameters for member in members], 0, shares)
    return Member(members[0].coding, members[0].network.with_parameters(parameters), sum(shares))
