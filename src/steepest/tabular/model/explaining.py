"""Each column's contribution to a prediction, by integrated gradients (Sundararajan et al., 2017).

The path runs straight from the mean of training's coded rows to the row itself. Each contribution
is then measured from its mean over training rows, so that the base value is the mean prediction.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ...engine import Reader, input_slopes
from ...network import Network
from . import bag
from .bag import Member
from .coding import FLOAT

_STEPS = 12
_CELLS_AT_ONCE = 1 << 20
# Centring costs a pass for each output, so it uses this many rows in all, if that leaves enough.
_MOST_ROWS, _ROWS_TIMES_OUTPUTS, _LEAST_ROWS = 512, 2048, 32


class Explanation(NamedTuple):
    """The fields of ``shap.Explanation``. With over two classes, the first two gain a last axis."""

    values: ndarray  # (rows, columns)
    base_values: ndarray  # (rows,)
    data: ndarray  # (rows, columns)
    feature_names: list[str]
    output_names: list[str] | None = None


class Reference(NamedTuple):
    """What is typical of training's rows."""

    means: list[ndarray]  # For each member, the mean of each of its inputs.
    centres: ndarray  # (columns of the matrix, outputs): the mean of the raw contributions.

    @classmethod
    def of(cls, members: list[Member], matrix: ndarray) -> "Reference":
        """``matrix`` has a random sample of the training rows."""
        outputs = members[0].network.sizes[-1]
        means = [m.coding.sparse(matrix).mean(axis=0).astype(FLOAT) for m in members]
        uncentred, rows = cls(means, np.zeros((0, outputs))), _ROWS_TIMES_OUTPUTS // outputs
        if rows < _LEAST_ROWS:
            return uncentred
        values, _ = uncentred.contributions(members, matrix[: min(rows, _MOST_ROWS)])
        return cls(means, values.mean(axis=0))

    def contributions(self, members: list[Member], matrix: ndarray) -> tuple[ndarray, ndarray]:
        """(rows, columns, outputs) and (outputs,), which add up to the members' mean output."""
        outputs, total = members[0].network.sizes[-1], sum(member.share for member in members)
        values, base = np.zeros((*matrix.shape, outputs)), np.zeros(outputs)
        for member, mean in zip(members, self.means, strict=True):
            path, share = _Path(member, mean), member.share / total
            step = max(1, _CELLS_AT_ONCE // max(member.coding.width, _STEPS * path.width))
            for rows in (slice(top, top + step) for top in range(0, len(matrix), step)):
                values[rows, member.coding.rules["source"]] += share * path.follow(matrix[rows])
            base += share * path.start_output
        values = made_to_add_up(values, bag.predict(members, matrix) - base)
        if len(self.centres):
            return values - self.centres, base + self.centres.sum(axis=0)
        return values, base


def made_to_add_up(values: ndarray, totals: ndarray) -> ndarray:
    """Share what is missing, such as the integral's small error, in proportion to size."""
    sizes = abs(values) + 1e-300
    return (
        values + sizes / sizes.sum(axis=1, keepdims=True) * (totals - values.sum(axis=1))[:, None]
    )


class _Path:
    """A straight path through a member's inputs is straight in its first layer's sums too."""

    def __init__(self, member: Member, mean: ndarray) -> None:
        self._coding, self._mean, self._weights = member.coding, mean, member.network.weights[0]
        self._rest, self.width = member.after_first_sums(), member.network.sizes[1]
        self._start = mean @ self._weights + member.network.biases[0]
        self.start_output = self._rest.predict(self._start)[0]

    def follow(self, matrix: ndarray) -> ndarray:
        """(rows, rules, outputs)"""
        coded: Any = self._coding.sparse(matrix)
        moves = coded @ self._weights - self._mean @ self._weights
        middles = (np.arange(_STEPS, dtype=FLOAT) + 0.5) / _STEPS
        points = (self._start + middles[:, None, None] * moves).reshape(-1, self.width)
        changes, outputs, values = coded.toarray() - self._mean, self._rest.predict(points), []
        for output in range(outputs.shape[1]):
            slopes = _slopes(self._rest, points, outputs, output).reshape(_STEPS, -1, self.width)
            by_input = changes * (slopes.mean(axis=0) @ self._weights.T)
            values.append(np.add.reduceat(by_input, self._coding.starts, axis=1))
        return np.stack(values, axis=-1)


def _slopes(network: Network, points: ndarray, outputs: ndarray, output: int) -> ndarray:
    """The gradient of one output, after the link, at each point."""
    own, is_own = outputs[:, [output]], np.arange(outputs.shape[1]) == output
    if network.link in ("logistic", "softmax"):
        in_logits = own * (is_own - outputs)
    else:
        in_logits = own if network.link == "exp" else np.ones_like(own)
    reader = Reader(points.shape[1], FLOAT)
    return input_slopes(network.shape, network.parameters, reader, points, in_logits)
