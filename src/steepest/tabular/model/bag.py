"""A weighted mean of networks, each with its own coding of one matrix of features."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ...engine import Rows, infer
from ...network import Network
from .coding import FLOAT, Coding


class Member(NamedTuple):
    coding: Coding
    network: Network
    share: float = 1.0

    def predict(self, rows: Rows) -> ndarray:
        return infer(self.network.shape, self.network.parameters, rows, self.network.link, 1)[0]

    def after_first_sums(self) -> Network:
        """The rest of the network, whose input is the first layer's sums.

        Each column of a table adds a term of its own to those sums. So the effect of changing one
        column can be found there, at a cost that does not grow with the number of columns.
        """
        whole, width = self.network, self.network.sizes[1]
        rest = Network(
            (width, *whole.sizes[1:]),
            whole.activations,
            whole.loss,
            dtype=FLOAT,
            init="zeros",
            n_jobs=1,
        )
        rest.weights = [np.eye(width), *whole.weights[1:]]
        rest.biases = [np.zeros(width), *whole.biases[1:]]
        return rest


def predict(members: list[Member], matrix: ndarray, coded: dict | None = None) -> ndarray:
    """The mean of the members' outputs, weighted by their shares. It uses one thread.

    ``coded`` keeps each coding's rows, for a caller who will ask about this matrix again.
    """
    coded = {} if coded is None else coded
    total = np.zeros((len(matrix), members[0].network.sizes[-1]))
    for member in members:
        if member.coding not in coded:
            coded[member.coding] = member.coding.rows(matrix)
        total += member.share * member.predict(coded[member.coding])
    return total / sum(member.share for member in members)
