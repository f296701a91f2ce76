"""What each column of a table becomes: one or more columns of a matrix of floats.

Everything after this step, in training and in predicting, works on that matrix.
"""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ...tables import as_floats
from .terms import BUCKETS, hashed_terms

_PADDED_CODE = re.compile(r"0+(\d+)")


def distinct_strings(cells: Any) -> tuple[list[str | None], ndarray]:
    """A column's distinct strings, and each row's position among them."""
    coded = cells.dictionary_encode(null_encoding="encode")
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    return coded.dictionary.to_pylist(), np.asarray(coded.indices)


def _loosely(level: str | None) -> str | None:
    """What survives a spreadsheet: not case, nor a code's leading zeros, nor true for 1."""
    if level is None:
        return None
    level = level.lower()
    padded = _PADDED_CODE.fullmatch(level)
    return padded[1] if padded else {"true": "1", "false": "0"}.get(level, level)


@dataclass(frozen=True, eq=False)
class Number:
    """A number or a time. With a ``period`` it is floor(x / unit) mod period, such as a weekday."""

    column: str
    unit: float = 0.0
    period: float = 0.0

    @property
    def width(self) -> int:
        return 1

    def of_column(self, cells: Any) -> ndarray:
        x = as_floats(cells)
        return np.floor(x / self.unit) % self.period if self.period else x

    def of_cell(self, x: float) -> Sequence[float]:
        return (x // self.unit % self.period if self.period else x,)


@dataclass(frozen=True, eq=False)
class Category:
    """The level's position, from 1, or 0 if it is unknown. None, for missing, may be a level.

    If there are many levels, the position's row of ``projection`` follows: how common the level
    is, and its scores.
    """

    column: str
    levels: list[str | None]
    projection: ndarray | None = None

    @property
    def width(self) -> int:
        return 1 if self.projection is None else 1 + self.projection.shape[1]

    @functools.cached_property
    def _positions(self) -> dict[str | None, int]:
        return dict(reversed([(level, n) for n, level in enumerate(self.levels, start=1)]))

    @functools.cached_property
    def _loose_positions(self) -> dict[str | None, int]:
        return {_loosely(level): n for level, n in self._positions.items()}

    def _position(self, level: str | None) -> int:
        return self._positions.get(level) or self._loose_positions.get(_loosely(level), 0)

    def _positions_of(self, cells: Any) -> ndarray:
        distinct, rows = distinct_strings(cells)
        return np.array([self._position(level) for level in distinct], int)[rows]

    def design(self, cells: Any) -> Any:
        """One-hot rows."""
        from scipy.sparse import eye_array

        return eye_array(len(self.levels) + 1, dtype=np.float32).tocsr()[self._positions_of(cells)]

    def of_column(self, cells: Any) -> ndarray:
        positions = self._positions_of(cells)
        if self.projection is None:
            return positions
        return np.column_stack([positions, self.projection[positions]])

    def of_cell(self, level: str | None) -> Sequence[float]:
        position = self._position(level)
        return (position,) if self.projection is None else (position, *self.projection[position])


@dataclass(frozen=True, eq=False)
class Text:
    """The tf-idf of a text's terms, times ``projection``, which gives topics and then scores."""

    column: str
    buckets: ndarray  # The hashes of the terms that training met often enough.
    rarity: ndarray  # Each one's inverse document frequency.
    projection: ndarray

    @property
    def width(self) -> int:
        return self.projection.shape[1]

    @functools.cached_property
    def _positions(self) -> ndarray:
        positions = np.full(BUCKETS, -1, np.int32)
        positions[self.buckets] = np.arange(len(self.buckets))
        return positions

    def _tf_idf(self, texts: list[str | None]) -> Any:
        """Rows of unit length. A term counts once, however often a text has it."""
        from scipy.sparse import csr_array

        rows, buckets = hashed_terms(texts)
        positions = self._positions[buckets]
        rows, positions = rows[positions >= 0], positions[positions >= 0]
        values = self.rarity[positions]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        starts = rows.searchsorted(np.arange(len(texts) + 1)).astype(np.int32)
        return csr_array((values, positions, starts), (len(texts), len(self.buckets)))

    def design(self, cells: Any) -> Any:
        distinct, rows = distinct_strings(cells)
        return self._tf_idf(distinct)[rows]

    def of_column(self, cells: Any) -> ndarray:
        distinct, rows = distinct_strings(cells)
        return (self._tf_idf(distinct) @ self.projection)[rows]

    def of_cell(self, text: str | None) -> Sequence[float]:
        return (self._tf_idf([text]) @ self.projection)[0].tolist()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_positions"}


@dataclass(frozen=True, eq=False)
class Vector:
    """Whether the cell is missing, then the vector, centred and scaled, times ``projection``."""

    column: str
    mean: ndarray
    scale: float
    projection: ndarray

    @property
    def width(self) -> int:
        return 1 + self.projection.shape[1]

    def _scaled(self, vectors: ndarray) -> ndarray:
        return np.nan_to_num((vectors - self.mean) / self.scale, posinf=0, neginf=0)

    def _of_vectors(self, vectors: ndarray) -> ndarray:
        missing = np.isnan(vectors).all(axis=1)
        return np.column_stack([missing, self._scaled(vectors) @ self.projection])

    def design(self, cells: Any) -> ndarray:
        return self._scaled(as_floats(cells))

    def of_column(self, cells: Any) -> ndarray:
        return self._of_vectors(as_floats(cells))

    def of_cell(self, vector: ndarray | None) -> Sequence[float]:
        vector = np.full_like(self.mean, math.nan) if vector is None else vector
        return self._of_vectors(vector[None])[0].tolist()


Feature = Number | Category | Text | Vector


def matrix_of(features: Sequence[Feature], table: pa.Table) -> ndarray:
    """The features side by side, with NaN for a gap. ``table`` is typed, as a schema reads it."""
    columns = [feature.of_column(table[feature.column]) for feature in features]
    return np.column_stack(columns).astype(float, copy=False)


def owners_of(features: Sequence[Feature], names: Sequence[str]) -> ndarray:
    """For each column of the matrix, the position in ``names`` of the column that it comes from."""
    positions = {name: position for position, name in enumerate(names)}
    owners = [positions[feature.column] for feature in features]
    return np.repeat(owners, [feature.width for feature in features])
