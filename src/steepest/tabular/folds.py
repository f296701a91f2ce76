"""Which rows each network trains on, and which it is judged on.

A matrix here is a coding's ``matrix`` with two more columns: the target and the row's weight.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Examples, density, examples
from ..training.chunks import ChunkSource
from ..training.dataset import Dataset
from ..training.sources import ArraySource, Source
from .coding import Coding

# A network on a long table has rows to spare, and differs less from its fellows.
_FOLDS, _FEWER_FOLDS, _ROWS_FOR_FEWER = 8, 4, 100_000


class Fold(NamedTuple):
    source: Source
    examples: Examples
    held: ndarray  # The examples that the source lacks.


def deal_folds(y: ndarray, rng: np.random.RandomState) -> ndarray:
    """Each row's fold. Dealing them out in the target's order makes the folds alike."""
    numbers = np.empty(len(y), np.int64)
    folds = _FOLDS if len(y) < _ROWS_FOR_FEWER else _FEWER_FOLDS
    numbers[np.lexsort((rng.random_sample(len(y)), y))] = np.arange(len(y)) % folds
    return numbers


def _examples(coding: Coding, matrix: ndarray) -> Examples:
    return examples(coding.rows(matrix), matrix[:, -2:-1], matrix[:, -1], 1)


def folds_in_memory(coding: Coding, matrix: ndarray, numbers: ndarray) -> list[Fold]:
    coded = _examples(coding, matrix)
    return [
        Fold(
            ArraySource(coded, np.flatnonzero(numbers != fold)),
            coded,
            np.flatnonzero(numbers == fold),
        )
        for fold in range(numbers.max() + 1)
    ]


def chunked_fold(coding: Coding, stored: Dataset, held_out: ndarray) -> Fold:
    coded = _examples(coding, held_out)
    sparsity = density(coded.rows, coding.width)
    source = ChunkSource(stored, functools.partial(_examples, coding), density=sparsity)
    return Fold(source, coded, np.arange(len(held_out)))
