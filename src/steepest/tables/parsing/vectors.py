"""Read a column whose cells each hold a list of numbers, such as an embedding."""

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BadCell
from .cells import Cells, any_of, first, is_list, is_string, trimmed

# A list as Python, NumPy or JSON writes it into a text file.
PATTERN = r"^\[[-+\d.eE,\s]*\d[-+\d.eE,\s]*\]$"


def as_lists(cells: Cells) -> Cells:
    """Lists of any length, with null for an empty one."""
    if is_string(cells):
        text = pc.replace_substring(trimmed(cells), ",", " ")
        text = trimmed(pc.utf8_trim(text, "[]"))
        return pc.ascii_split_whitespace(text)
    if not is_list(cells):
        raise BadCell(first(cells, cells.is_valid()), "a list of numbers")
    return pc.if_else(pc.equal(pc.list_value_length(cells), 0), None, cells)


def as_vectors(cells: Cells, size: int) -> Cells:
    """Lists of ``size`` floats, or null."""
    kind, expected = pa.list_(pa.float32(), size), f"a list of {size:,} numbers"
    if cells.null_count == len(cells) or pa.types.is_floating(cells.type):
        if any_of(filled := pc.invert(cells.is_null(nan_is_null=True))):
            raise BadCell(first(cells, filled), expected)
        return pa.nulls(len(cells), kind)
    lists = as_lists(cells)
    if any_of(misfits := pc.not_equal(pc.list_value_length(lists), size)):
        raise BadCell(first(cells, misfits), expected)
    items = pc.list_flatten(lists)
    try:
        numbers = items.cast(pa.float32(), safe=False).fill_null(float("nan"))
    except pa.ArrowException as error:
        raise ValueError(f"A cell that should be {expected} holds other things: {error}") from error
    if isinstance(numbers, pa.ChunkedArray):
        numbers = numbers.combine_chunks()
    vectors = pa.FixedSizeListArray.from_arrays(numbers, size)
    if not lists.null_count:
        return vectors
    filled = lists.is_valid()
    places = pc.subtract(pc.cumulative_sum(filled.cast(pa.int64())), 1)
    return vectors.take(pc.if_else(filled, places, None))
