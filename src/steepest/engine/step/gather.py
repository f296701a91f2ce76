"""Copy a micro-batch's rows and targets into the scratch. ``indices`` says which examples."""

from collections.abc import Iterator

from ..memory.records import Examples, Memory, Rows
from ..rules.dropout import drop_entries
from ..vectors import Array, Value, Variable, integer, loop, maximum, minimum, routine, when
from ..vectors.host import CACHE_LINE

_ROWS_AHEAD, _ENTRIES_AHEAD = 4, 1600  # How far ahead to prefetch.
ENTRY_GROUP = 16  # Each sparse row starts at a multiple of this, so that it has whole vectors.


def exact_vectors(array: Array) -> Iterator[tuple[Value, Value]]:
    """The position and content of each vector of a caller's array, reading nothing beyond it."""
    size = array.columns
    whole = size // array.lanes * array.lanes
    for position in loop(0, whole, array.lanes):
        yield position, array.vector(position)
    with when(whole < size):
        yield whole, array.masked_vector(array.zeros().lane_numbers() < size - whole, whole)


@routine
def gather_dense(rows: Rows, indices: Array, first_input: Value, out: Array) -> None:
    """out[i] = the scaled inputs of row ``indices[i]``, from ``first_input`` on.

    ``indices`` may be longer than ``out``. Then the rows that come next are prefetched.
    """
    columns = slice(first_input, first_input + out.columns)
    X, offset, factor = rows.dense[:, columns], rows.offset[columns], rows.factor[columns]
    ahead = maximum(integer(_ENTRIES_AHEAD) // out.columns, _ROWS_AHEAD)
    for i in loop(0, out.rows):
        coming = X[indices[minimum(i + ahead, indices.rows - 1)]]
        for column, x in exact_vectors(X[indices[i]]):
            coming.prefetch(column)  # One line at a time: a burst of prefetches is dropped.
            out[i, column] = (x - offset.vector(column)) * factor.vector(column)
        coming.prefetch(out.columns - 1)


@routine
def gather_sparse(
    rows: Rows, indices: Array, first: Value, dropout: Value, key: Value, memory: Memory
) -> None:
    """Copy the rows ``indices[first:]`` into ``memory.entries``, and find their blocks' bounds.

    The earlier rows are other threads', and are only counted, to leave room for them.
    """
    out, place = memory.entries, Variable(integer(0))
    for i in loop(0, indices.rows):
        start, stop = rows.starts[indices[i]], rows.starts[indices[i] + 1]
        with when(i >= first):
            coming = indices[minimum(i + _ROWS_AHEAD, indices.rows - 1)]
            entries = slice(place.value, place.value + stop - start)
            values, columns = out.values[entries], out.columns[entries]
            for source, target in ((rows.values, values), (rows.columns, columns)):
                _prefetch(source[rows.starts[coming] : rows.starts[coming + 1]])
                for position, x in exact_vectors(source[start:stop]):
                    target[position] = x
            with when(dropout > 0):
                drop_entries(dropout, key + i, values, columns)
            _find_bounds(columns, place.value, memory.block_of_input, out.bounds[i])
        place.value += (stop - start + (ENTRY_GROUP - 1)) // ENTRY_GROUP * ENTRY_GROUP


def _prefetch(array: Array) -> None:
    line = CACHE_LINE // array.itemsize
    for entry in loop(0, array.rows + line, line):
        array.prefetch(entry)


def _find_bounds(columns: Array, place: Value, block_of_input: Array, bounds: Array) -> None:
    """bounds[b + 1] is just past the row's last entry in any block up to b. Nothing branches."""
    for block in loop(0, bounds.rows):
        bounds[block] = place
    for entry in loop(0, columns.rows):
        bounds[block_of_input[columns[entry]] + 1] = place + entry + 1
    latest = Variable(place)
    for block in loop(1, bounds.rows):
        bounds[block] = latest.value = maximum(bounds[block], latest.value)


def gather_targets(examples: Examples, indices: Array, targets: Array, weights: Array) -> None:
    """``targets`` gets a column, and ``weights`` an entry, for each of the ``indices``."""
    for output in loop(0, targets.rows):
        for i in loop(0, indices.rows):
            targets[output, i] = examples.targets[indices[i], output]
    for i in loop(0, indices.rows, weights.lanes):
        weights[i] = weights.zeros() + 1
    with when(examples.weights.rows > 0):
        for i in loop(0, indices.rows):
            weights[i] = examples.weights[indices[i]]
