"""What all kinds of column share: Arrow types, padding, and the spellings of a missing value."""

import contextlib
import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Cells = Any  # An Arrow array, chunked or not.

# Among categories only these are missing, since "none" or "-" may be a true answer.
MISSING_LEVELS = frozenset(["", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n", "n.a."])
MISSING_QUANTITIES = MISSING_LEVELS | {
    *("none", "nil", "nat", "-nan", "missing", "unknown"),
    *("–", "—", *(mark * count for mark in "-.*" for count in range(1, 7))),
    *("#div/0!", "#value!", "#null!", "#num!", "#ref!"),
}
PADDING = ' \t\r\n\u00a0\u202f\u3000\ufeff"'
_STRINGS = pa.string(), pa.large_string()


def is_string(cells: Cells) -> bool:
    return cells.type in _STRINGS


def is_list(cells: Cells) -> bool:
    kind = cells.type
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def decoded(cells: Cells) -> Cells:
    """A categorical column as its values, and any other as it is."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def trimmed(text: Cells, missing: frozenset[str] = MISSING_QUANTITIES) -> Cells:
    """Text without padding, and null wherever it spells a missing value."""
    text = pc.utf8_trim(text.cast(pa.large_string()), PADDING)
    gaps = pc.is_in(pc.ascii_lower(text), _as_array(missing))
    return pc.if_else(gaps, None, text) if any_of(gaps) else text


@functools.cache
def _as_array(spellings: frozenset[str]) -> pa.Array:
    return pa.array(list(spellings), pa.large_string())


def _missing_numbers(spellings: Collection[str]) -> list[float]:
    """The user's spellings of missing that are numbers, such as -999."""
    numbers = []
    for spelling in spellings:
        with contextlib.suppress(ValueError):
            numbers.append(float(spelling))
    return numbers


def blanked(cells: Cells, spellings: Collection[str]) -> Cells:
    """With null for the user's own spellings of missing. -999 stands for -999.0 too."""
    if not spellings:
        return cells
    values = decoded(cells)
    if is_string(values):
        text = pc.replace_substring_regex(pc.utf8_trim(values, PADDING), r"(\d)[.,]0+$", r"\1")
        given = pa.array(list(spellings), values.type)
        gaps = pc.or_(pc.is_in(text, given), pc.is_in(pc.utf8_trim(values, PADDING), given))
    elif pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        numbers = pa.array(_missing_numbers(spellings), pa.float64())
        gaps = pc.is_in(values.cast(pa.float64(), safe=False), numbers)
    else:
        return cells
    return pc.if_else(gaps, None, cells)


def by_distinct(function: Callable[[Cells], Cells], cells: Cells) -> Cells:
    """``function(cells)``, worked out once for each distinct value."""
    distinct = cells.unique()
    results = function(distinct)
    if is_string(cells) and is_string(results) and results.equals(distinct.cast(results.type)):
        return cells.cast(results.type)
    return results.take(pc.index_in(cells, distinct))


def spread_sample(cells: Cells, most: int = 1000) -> Cells:
    """Some filled cells from all over a column."""
    filled = cells.drop_null() if cells.null_count else cells
    step = len(filled) // most + 1
    if step == 1:
        return filled
    # Taking from all chunks at once would first copy them into one.
    chunks = filled.chunks if isinstance(filled, pa.ChunkedArray) else [filled]
    return pa.concat_arrays([each.take(np.arange(0, len(each), step)) for each in chunks])


def is_filled(cells: Cells) -> np.ndarray:
    filled = (
        pc.not_equal(pc.utf8_trim(cells, PADDING), "") if is_string(cells) else cells.is_valid()
    )
    return np.asarray(filled.fill_null(False))


def count_missing(cells: Cells) -> int:
    return pc.sum(cells.is_null(nan_is_null=True)).as_py() or 0


def first(cells: Cells, where: Cells) -> Any:
    return cells.filter(where)[0].as_py()


def any_of(mask: Cells) -> bool:
    return bool(pc.any(mask).as_py())
