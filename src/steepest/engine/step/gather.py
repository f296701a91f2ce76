"""Bring a wave's rows and targets into the scratch."""

from collections.abc import Iterator

from numpy import ndarray

from ..memory.records import Examples, Memory, Rows, Wave
from ..rules.dropout import drop_entries
from ..vectors.compiler import compiled
from ..vectors.host import CACHE_LINE
from ..vectors.kernels import kernel, loop, when
from ..vectors.values import Array, Value, maximum

_ROWS_AHEAD, _ENTRIES_AHEAD = 4, 400
# Each sparse row gets whole vectors of its own, whatever their width.
ENTRY_GROUP = 16


def _exact_vectors(array: Array) -> Iterator[tuple[Value, Value]]:
    """The position and content of each vector of a caller's array, reading nothing beyond it."""
    size = array.shape[0]
    whole = size // array.lanes * array.lanes
    for position in loop(0, whole, array.lanes):
        yield position, array.vector(position)
    with when(whole < size):
        yield whole, array.masked_vector(array.zeros().lane_numbers() < size - whole, whole)


@kernel
def _scale(row: Array, coming: Array, offset: Array, factor: Array, out: Array) -> None:
    """It fetches a coming row as it goes, since a processor drops a burst of requests."""
    for column, x in _exact_vectors(row):
        coming.prefetch(column)
        out[column] = (x - offset.vector(column)) * factor.vector(column)


@kernel
def _copy(source: Array, out: Array) -> None:
    for position, x in _exact_vectors(source):
        out[position] = x


@kernel
def _prefetch(array: Array, start: Value, stop: Value) -> None:
    for entry in loop(start, stop + CACHE_LINE // array.itemsize, CACHE_LINE // array.itemsize):
        array.prefetch(entry)


@compiled
def gather_dense(rows: Rows, picks: ndarray, left: int, right: int, out: ndarray) -> None:
    """Fill ``out`` from the first of the picked rows, columns ``left`` to ``right``, scaled."""
    offset, factor = rows.offset[left:], rows.factor[left:]
    ahead = max(_ROWS_AHEAD, _ENTRIES_AHEAD // (right - left))
    for i in range(len(out)):
        coming = rows.dense[picks[min(i + ahead, len(picks) - 1)], left:right]
        _scale(rows.dense[picks[i], left:right], coming, offset, factor, out[i])


@compiled
def gather_sparse(
    rows: Rows, wave: Wave, first: int, last: int, dropout: float, memory: Memory
) -> None:
    """Copy a wave's rows from ``first`` to ``last``, and note where each crosses into a block."""
    picks, out = wave.picks, memory.entries
    place = 0
    for i in range(last):
        start = rows.starts[picks[i]]
        size = rows.starts[picks[i] + 1] - start
        if i >= first:
            if i + _ROWS_AHEAD < last:
                coming = picks[i + _ROWS_AHEAD]
                _prefetch(rows.values, rows.starts[coming], rows.starts[coming + 1])
                _prefetch(rows.columns, rows.starts[coming], rows.starts[coming + 1])
            values, columns = out.values[place : place + size], out.columns[place : place + size]
            _copy(rows.values[start : start + size], values)
            _copy(rows.columns[start : start + size], columns)
            if dropout:
                drop_entries(dropout, wave.key + i, values, columns)
            _cut(columns, place, memory.block_of_input, out.cuts[i])
        place += (size + ENTRY_GROUP - 1) // ENTRY_GROUP * ENTRY_GROUP


@kernel
def _cut(columns: Array, place: Value, block_of_input: Array, cuts: Array) -> None:
    """cuts[b + 1] is just past the row's last entry in any block up to b. Nothing branches."""
    for block in loop(0, cuts.shape[0]):
        cuts[block] = place
    for entry in loop(0, columns.shape[0]):
        cuts[block_of_input[columns[entry]] + 1] = place + entry + 1
    for block in loop(1, cuts.shape[0]):
        cuts[block] = maximum(cuts[block], cuts[block - 1])


@compiled
def gather_targets(examples: Examples, picks: ndarray, targets: ndarray, weights: ndarray) -> None:
    """``targets`` gets a column for each picked row."""
    for i in range(len(picks)):
        weights[i] = examples.weights[picks[i]] if len(examples.weights) else 1
        for output in range(len(targets)):
            targets[output, i] = examples.targets[picks[i], output]
