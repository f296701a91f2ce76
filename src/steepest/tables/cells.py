"""An Arrow column's cells: their type, which are missing, and how they read as categories."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..support.threads import permitted_threads, share_out

Column = Any  # An Arrow array, chunked or not.

# Among categories only these are missing, since "none" or "-" may be a true answer.
_MISSING = ["", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n", "n.a."]
_MISSING_WORDS = ["none", "nil", "nat", "-nan", "missing", "unknown"]
_MISSING_MARKS = ["–", "—", *(mark * count for mark in "-.*" for count in (1, 2, 3))]
_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#null!", "#num!", "#ref!"]
_MISSING_QUANTITY = _MISSING + _MISSING_WORDS + _MISSING_MARKS + _SPREADSHEET_ERRORS
_SPACES = " \t\r\n\u00a0\u202f\u3000\ufeff"
_CELLS_WORTH_THREADS = 200_000


class BadCell(ValueError):
    def __init__(self, value: Any, expected: str, column: str = "") -> None:
        super().__init__(value, expected, column)
        self.value, self.expected, self.column = value, expected, column

    def __str__(self) -> str:
        return f"Column {self.column!r} holds {self.value!r}, which is not {self.expected}."


def each_column(
    function: Callable[[str], Any], table: pa.Table, names: list[str]
) -> dict[str, Any]:
    """``function`` of each name, on threads if the table is large. A bad cell gains its name."""

    def named(name: str) -> Any:
        try:
            return function(name)
        except BadCell as error:
            raise BadCell(error.value, error.expected, name) from None

    threads = permitted_threads(None) if len(table) * len(names) > _CELLS_WORTH_THREADS else 1
    return dict(zip(names, share_out(named, names, threads), strict=True))


def decoded(column: Column) -> Column:
    """A categorical column as its values. Any other as it is."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def is_readable(column: Column) -> bool:
    """Whether its cells are numbers, times, booleans or text, and not lists, bytes or the like."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    tests = ("integer", "floating", "decimal", "temporal", "boolean", "null")
    return _is_string(kind) or any(getattr(pa.types, f"is_{test}")(kind) for test in tests)


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_text(column: Column) -> bool:
    return _is_string(column.type)


def trimmed(text: Column, missing: list[str] = _MISSING_QUANTITY) -> Column:
    """Without padding, and null wherever it spells a missing value."""
    text = pc.utf8_trim(text.cast(pa.large_string()), _SPACES + '"')
    return pc.if_else(
        pc.is_in(pc.ascii_lower(text), pa.array(missing, pa.large_string())), None, text
    )


def are_blank(column: Column) -> Column:
    if not is_text(column):
        return column.is_null()
    text = column.cast(pa.large_string())
    return pc.or_(pc.utf8_is_space(text), pc.equal(pc.binary_length(text), 0)).fill_null(True)


def count_missing(column: Column) -> int:
    return pc.sum(column.is_null(nan_is_null=True)).as_py() or 0


def first(column: Column, where: Column) -> Any:
    return column.filter(where)[0].as_py()


def as_categories(column: Column) -> Column:
    """Text in one spelling, so that 1, 1.0 and "1" agree, as do True and "TRUE"."""
    distinct = column.unique()
    text = trimmed(distinct, _MISSING)
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), r"^(-?\d+)\.0+$", r"\1")
    lower = pc.ascii_lower(text)
    text = pc.if_else(pc.is_in(lower, pa.array(["true", "false"], lower.type)), lower, text)
    return text.take(pc.index_in(column, distinct))


def as_labels(column: Column, literally: bool = False) -> Column:
    """Class labels as the user wrote them, but for padding. ``literally``, NA is one too."""
    column = decoded(column)
    return trimmed(column, [""] if literally else _MISSING) if is_text(column) else column
