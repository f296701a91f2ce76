"""A weighted bag of networks, and how their weights are chosen."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray
from scipy.optimize import nnls

from ..engine import infer
from ..network import Network
from ..support.threads import permitted_threads, share_out
from ..training.scaling import Scaling
from .coding import Coding

_CELLS_AT_ONCE = 1 << 17
# Pulls the weights together a little, since out-of-fold errors are noisy.
_RIDGE = 0.003
_NEGLIGIBLE = 0.02


class Member(NamedTuple):
    network: Network
    coding: int
    weight: float
    fold: int


class Bag(NamedTuple):
    codings: list[Coding]  # They read the same features, and differ only in their knots.
    members: list[Member]
    targets: Scaling

    def of_fold(self, fold: int) -> "Bag":
        return self._replace(members=[member for member in self.members if member.fold == fold])

    def predict(self, table: pa.Table, n_jobs: int | None) -> ndarray:
        """The weighted mean of the members' outputs. ``table`` has been through ``read_as``."""
        step = max(256, _CELLS_AT_ONCE // max(8, len(self.codings[0].features)))

        def of_part(start: int) -> ndarray:
            matrix = self.codings[0].matrix(table.slice(start, step))
            rows = {
                n: self.codings[n].rows(matrix) for n in {member.coding for member in self.members}
            }
            total = np.zeros((len(matrix), len(self.targets.scale)))
            for network, coding, weight, _ in self.members:
                total += (
                    weight
                    * infer(network.shape, network.parameters, rows[coding], network.link, 1)[0]
                )
            return total / sum(member.weight for member in self.members)

        outputs = np.concatenate(
            share_out(of_part, range(0, len(table), step), permitted_threads(n_jobs))
        )
        return outputs * self.targets.scale + self.targets.offset


def blend(candidates: list[ndarray], targets: ndarray, weights: ndarray) -> ndarray:
    """Shares, summing to one, that give out-of-fold predictions the least squared error.

    For probabilities that is the Brier score, so the blend is drawn toward being calibrated.
    """
    errors = np.array(
        [((each - targets) * np.sqrt(weights)[:, None]).ravel() for each in candidates]
    )
    products = errors @ errors.T
    products = products / (products.diagonal().min() or 1) + _RIDGE * np.eye(len(errors))
    # Least squares against a row of ones, rescaled, is the minimum under the constraint.
    system = np.vstack(
        [np.linalg.cholesky(products + 1e-9 * np.diag(products.diagonal())).T, np.ones(len(errors))]
    )
    shares, _ = nnls(system, np.eye(len(system))[-1])
    shares[shares < _NEGLIGIBLE * shares.sum()] = 0
    return shares / shares.sum()
