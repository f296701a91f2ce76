"""A user's rows, wherever they are: in memory, in a mapped file, or on a Dask cluster."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

# A mapped array beyond this size is read in chunks. A smaller one trains as if it were in memory.
LARGE_BYTES = 1 << 28
CHUNK_BYTES = 1 << 25
_READS_BETWEEN_RELEASES = 16


def is_dask(array: Any) -> bool:
    return type(array).__module__.startswith("dask.array")


def is_large(X: Any) -> bool:
    """Whether the user keeps ``X`` out of memory.

    joblib hands arrays to its workers as maps, but those came from memory and must train as there.
    """
    if not isinstance(X, np.memmap):
        return is_dask(X)
    return (
        X.nbytes > LARGE_BYTES and bool(X.filename) and "joblib_memmapping" not in str(X.filename)
    )


def _release(array: Any) -> None:
    """Hand a mapped file's pages back, or they would count as this process's memory."""
    mapping = getattr(array, "_mmap", None)
    # A copy-on-write map holds the user's edits in those pages.
    if mapping is not None and array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def take(array: Any, parts: Sequence[slice]) -> np.ndarray:
    """Some runs of an array's rows, in memory."""
    if is_dask(array):
        return array[np.r_[tuple(parts)]].compute()
    rows = sum(part.stop - part.start for part in parts)
    taken, done = np.empty((rows, *array.shape[1:]), array.dtype), 0
    for number, part in enumerate(parts, start=1):
        taken[done : (done := done + part.stop - part.start)] = array[part]
        if number % _READS_BETWEEN_RELEASES == 0 or number == len(parts):
            _release(array)
    return taken


class Dataset:
    """Arrays with one row for each example: X, then any of y and the weights, which may be None."""

    def __init__(self, X: Any, *others: Any, large: bool | None = None) -> None:
        self.large = is_large(X) if large is None else large
        self.on_dask = self.large and is_dask(X)
        if self.on_dask:
            X = _with_known_rows(X).rechunk({1: -1})
        if self.large:
            others = tuple(None if other is None else _beside(X, other) for other in others)
        self.arrays, self.rows = (X, *others), X.shape[0]
        for other in others:
            if other is not None and other.shape[0] != self.rows:
                raise ValueError(f"X has {self.rows:,} rows, but y or a weight has {len(other):,}.")

    @property
    def chunk_rows(self) -> int:
        X = self.arrays[0]
        return max(1, CHUNK_BYTES // (X.shape[1] * max(4, X.dtype.itemsize) + 32))

    def read(self, parts: Sequence[slice]) -> list[Any]:
        return [None if array is None else take(array, parts) for array in self.arrays]

    def pick(self, rows: np.ndarray) -> list[Any]:
        """A few rows of each array, by their numbers."""
        if self.large and not self.on_dask and len(rows):
            return self.read([slice(row, row + 1) for row in rows.tolist()])
        picked = [None if array is None else array[rows] for array in self.arrays]
        if self.on_dask:
            import dask

            return list(dask.compute(*picked))
        return picked

    def sample_of_others(self, rows: int) -> list[Any]:
        """About this many rows, from all over, of each array but X."""
        step = self.rows // rows + 1 | 1  # An odd step also sees both sides of rows that alternate.
        return [None if array is None else np.asarray(array[::step]) for array in self.arrays[1:]]

    def chunks(self) -> Iterator[list[Any]]:
        for start in range(0, self.rows, self.chunk_rows):
            yield self.read([slice(start, min(start + self.chunk_rows, self.rows))])

    def partitions(self) -> Iterator[tuple[slice, list[Any]]]:
        """For Dask arrays: the rows of each partition that has any, and its delayed arrays."""
        sizes, start = self.arrays[0].chunks[0], 0
        parts = ([None] * len(sizes) if a is None else a.to_delayed().ravel() for a in self.arrays)
        for size, *arrays in zip(sizes, *parts, strict=True):
            if size:
                yield slice(start, start := start + size), arrays

    def map(self, function: Callable[..., Any]) -> Iterator[Any]:
        """``function(X, *others)`` of each chunk, in order. On Dask it runs where the rows are."""
        if self.on_dask:
            import dask

            task = dask.delayed(function, pure=False)
            yield from dask.compute(*(task(*arrays) for _, arrays in self.partitions()))
        elif self.large:
            yield from (function(*chunk) for chunk in self.chunks())
        else:
            yield function(*self.arrays)


def _with_known_rows(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _as_dask(array: np.ndarray) -> Any:
    import dask.array

    return dask.array.from_array(array, chunks=-1)  # Dask cannot choose chunks for text.


def _beside(X: Any, array: Any) -> Any:
    """``array`` in a form that is read in the same chunks as a large X."""
    if np.isscalar(array):
        array = np.broadcast_to(array, X.shape[:1])
    if not is_dask(X):
        return array if isinstance(array, np.memmap) else np.asarray(array)
    array = _with_known_rows(array if is_dask(array) else _as_dask(np.asarray(array)))
    if len(array) != len(X):
        return array  # The caller reports it.
    return array.rechunk((X.chunks[0], *[-1] * (array.ndim - 1)))


def by_chunks(function: Callable[[Any], np.ndarray], X: Any) -> Any:
    """A row-by-row function of a large array. For a Dask array the result is one too."""
    data = Dataset(X)
    first = function(*data.read([slice(0, 1)]))
    if data.on_dask:
        X = data.arrays[0]

        def of_block(block: np.ndarray) -> np.ndarray:
            return function(block) if len(block) else first[:0]

        chunks = (X.chunks[0], *first.shape[1:])
        lost = [1] if first.ndim == 1 else []
        return X.map_blocks(of_block, chunks=chunks, drop_axis=lost, meta=first[:0])
    result, done = np.empty((data.rows, *first.shape[1:]), first.dtype), 0
    for part in data.map(function):
        result[done : (done := done + len(part))] = part
    return result
