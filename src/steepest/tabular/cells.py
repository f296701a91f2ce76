"""Read one Arrow column, of text or of any type, as numbers, dates or categories."""

import itertools
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..threads import permitted_threads, share_out

Column = Any  # An Arrow array, chunked or not.

# Among categories only these are missing, since "none" or "-" may be a true answer.
_MISSING = ["", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n", "n.a."]
_MISSING_QUANTITY = [
    *_MISSING,
    "none",
    "nil",
    "nat",
    "missing",
    "unknown",
    "-",
    "--",
    "---",
    "–",
    "—",
    ".",
    "..",
    "...",
    "*",
    "**",
    "***",
    "#div/0!",
    "#value!",
    "#null!",
    "#num!",
    "#ref!",
    "-nan",
]
_SPACES = " \t\r\n\u00a0\u202f\u3000\ufeff"
_GAP, _CURRENCY = " \u00a0\u202f\u2009'’", r"\s*(?:R\$|US\$|[$€£¥₹￥])\s*"


def _number_pattern(point: str, comma: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{comma}{_GAP}]\d{{3}})+|[1-9]\d?([{comma}]\d\d)+[{comma}]\d{{3}}"
    return rf"(?i)^[-+]?((({whole})([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)\s?%?$"


NUMBER_PATTERNS = {"number": _number_pattern(".", ","), "comma_number": _number_pattern(",", ".")}
_NAMED_MONTHS = [
    "%d-%b-%Y",
    "%b-%d-%Y",
    "%d-%B-%Y",
    "%B-%d-%Y",
    "%Y-%b-%d",
    "%d-%b-%y",
    "%b-%d-%y",
    "%d%b%Y",
]
_DAYS = {
    "date": ["%Y-%m-%d", *_NAMED_MONTHS],
    "day_first_date": ["%d-%m-%Y", "%d-%m-%y"],
    "month_first_date": ["%m-%d-%Y", "%m-%d-%y"],
}
DATE_KINDS = tuple(_DAYS)
DATE_PATTERN = (
    r"^([A-Z][a-z]+,? )?(\d{1,4}|[A-Za-z]{3,9})[-/. 年]+(\d\d?|[A-Za-z]{3,9})[-/., 月]+\d{1,4}"
    r"|^\d\d[A-Za-z]{3}\d{4}|^\d\d?:\d\d"
)
_TIMES = ["", "-%H:%M:%S", "-%H:%M", "-%I:%M:%S-%p", "-%I:%M-%p", "-%I:%M%p"]
_CELLS_WORTH_THREADS = 200_000
_TIME = pa.timestamp("s")
_YEAR_1000 = pa.scalar(-30_610_224_000, _TIME)


class BadCell(ValueError):
    def __init__(self, value: Any, expected: str, column: str = "") -> None:
        super().__init__(value, expected, column)
        self.value, self.expected, self.column = value, expected, column

    def __str__(self) -> str:
        return f"Column {self.column!r} holds {self.value!r}, which is not {self.expected}."


def number_kind(decimal_mark: str) -> str:
    return "comma_number" if decimal_mark == "," else "number"


def date_kind(day_first: bool) -> str:
    return "day_first_date" if day_first else "month_first_date"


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
    kind = (
        getattr(column.type, "value_type", None)
        if pa.types.is_dictionary(column.type)
        else column.type
    )
    tests = (
        "integer",
        "floating",
        "decimal",
        "temporal",
        "boolean",
        "null",
        "string",
        "large_string",
        "string_view",
    )
    return any(getattr(pa.types, f"is_{test}")(kind) for test in tests)


def is_text(column: Column) -> bool:
    kind = column.type
    return (
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    )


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


def plain_numbers(column: Column) -> Column | None:
    """The quick way, for a column that needs no cleaning."""
    try:
        return column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


def unadorned(text: Column) -> Column:
    """Trimmed text in plain digits, without currency signs, and with every minus as "-"."""
    text = trimmed(text)
    if pc.any(pc.match_substring_regex(text, r"[^-+\d.,]|.-$")).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), _CURRENCY, "")
        text = pc.replace_substring_regex(text, r"^\((.*)\)$|^−(.*)$|^(.*\d)-$", r"-\1\2\3")
    return text


def as_numbers(column: Column, kind: str) -> Column:
    if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
        return _seconds(column)
    if pa.types.is_temporal(column.type):
        raise BadCell(first(column, column.is_valid()), "a number")
    if (kind == "number" or not is_text(column)) and (numbers := plain_numbers(column)) is not None:
        return numbers
    text = unadorned(column)
    fits = pc.match_substring_regex(text, NUMBER_PATTERNS[kind])
    if pc.all(fits).as_py() is False:
        raise BadCell(first(column, pc.invert(fits)), "a number")
    digits = pc.replace_substring_regex(text, f"[{_GAP}%{',' if kind == 'number' else '.'}]", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    return pc.if_else(pc.ends_with(text, "%"), pc.divide(numbers, 100), numbers)


def _seconds(column: Column) -> Column:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return pc.divide(ticks.cast(pa.float64(), safe=False), per_second)


def as_dates(column: Column, kind: str) -> Column:
    """Times by the local clock: the hour of the day matters more than the zone."""
    if count_missing(column) == len(column):
        return pa.nulls(len(column), _TIME)
    if pa.types.is_timestamp(column.type):
        return pc.local_timestamp(column).cast(_TIME, safe=False)
    if pa.types.is_date(column.type):
        return column.cast(_TIME)
    try:
        return column.cast(pa.string()).cast(_TIME)
    except pa.ArrowInvalid:
        distinct = column.unique()
        return _parse_dates(distinct, kind).take(pc.index_in(column, distinct))


def as_floats(column: Column) -> ndarray:
    """Numbers, or times as seconds since 1970, with NaN for missing."""
    return (_seconds(column) if column.type == _TIME else column).to_numpy()


def _parse_dates(given: Column, kind: str) -> Column:
    text = pc.replace_substring_regex(
        trimmed(given), r"(:\d\d)(\.\d+)?\s?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?$", r"\1"
    )
    text = pc.replace_substring_regex(text, r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ", "")
    text = pc.replace_substring_regex(text, r"^(\d\d?:\d\d)", r"1970-01-01 \1")  # A time of day.
    text = pc.replace_substring_regex(text, r"(\d)T(\d)", r"\1-\2")
    text = pc.utf8_rtrim(pc.replace_substring_regex(text, r"[-/., 年月日]+", "-"), "-")
    times = pa.nulls(len(text), _TIME)
    # Year-first dates and named months mean the same whatever order the column has.
    for day, time in itertools.product(dict.fromkeys(_DAYS[kind] + _DAYS["date"]), _TIMES):
        if times.null_count == text.null_count:
            break
        parsed = pc.strptime(text, day + time, "s", error_is_null=True)
        # %Y takes "12" for the year 12, which is for %y to read.
        times = pc.coalesce(times, pc.if_else(pc.greater(parsed, _YEAR_1000), parsed, None))
    if times.null_count > text.null_count:
        order = {"date": "a", "day_first_date": "a day-first", "month_first_date": "a month-first"}
        raise BadCell(
            first(given, pc.and_(times.is_null(), text.is_valid())), f"{order[kind]} date"
        )
    return times


def as_categories(column: Column) -> Column:
    """Text in one spelling, so that 1, 1.0 and "1" agree, as do True and "TRUE"."""
    distinct = column.unique()
    text = trimmed(distinct, _MISSING)
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), r"^(-?\d+)\.0+$", r"\1")
    lower = pc.ascii_lower(text)
    text = pc.if_else(pc.is_in(lower, pa.array(["true", "false"], lower.type)), lower, text)
    return text.take(pc.index_in(column, distinct))


def as_labels(column: Column) -> Column:
    """Class labels as the user wrote them, but for padding."""
    column = decoded(column)
    return trimmed(column, _MISSING) if is_text(column) else column
