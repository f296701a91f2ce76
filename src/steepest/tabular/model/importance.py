"""How much worse the predictions get when one column is shuffled."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from .bag import Member

_CELLS, _LEAST_ROWS = 60_000, 200


def rows_to_use(rows: int, columns: int) -> ndarray:
    return np.random.RandomState(0).permutation(rows)[: max(_LEAST_ROWS, _CELLS // columns)]


class _Shuffler:
    """One member's outputs, with and without a shuffle of some of its inputs."""

    def __init__(self, member: Member, matrix: ndarray, owners: ndarray) -> None:
        self._coded = member.coding.sparse(matrix).tocsc()
        self._weights, self._rest = member.network.weights[0], member.after_first_sums()
        self._sums = self._coded @ self._weights + member.network.biases[0]
        self.outputs = self._rest.predict(self._sums).astype(float)
        self.inputs = defaultdict[int, list[int]](list)  # Those of each column that it reads.
        for position, owner in enumerate(owners[member.coding.sources].tolist()):
            self.inputs[owner].append(position)

    def change(self, owner: int, order: ndarray) -> ndarray:
        own = slice(self.inputs[owner][0], self.inputs[owner][-1] + 1)  # They lie side by side.
        terms = self._coded[:, own] @ self._weights[own]
        return self._rest.predict(self._sums + (terms[order] - terms)) - self.outputs


def rises_in_error(
    members: list[Member], matrix: ndarray, owners: ndarray, error: Callable[[ndarray], float]
) -> list[float]:
    """For each owner of the matrix's columns. ``error`` is given the members' mean outputs."""
    total, order = (
        sum(member.share for member in members),
        np.random.RandomState(0).permutation(len(matrix)),
    )
    shufflers = [(member.share / total, _Shuffler(member, matrix, owners)) for member in members]
    outputs: ndarray = np.sum([share * each.outputs for share, each in shufflers], axis=0)
    base, rises = error(outputs), []
    for owner in range(owners.max() + 1):
        changes = (
            share * each.change(owner, order) for share, each in shufflers if owner in each.inputs
        )
        rises.append(error(sum(changes, outputs)) - base)
    return rises
