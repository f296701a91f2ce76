"""Read a column as dates and times."""

import itertools

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from .cells import BadCell, Column, count_missing, first, trimmed
from .number_cells import as_seconds

_NAMED_MONTHS = [
    *(order.format(month) for month in ("%b", "%B") for order in ("%d-{}-%Y", "{}-%d-%Y")),
    *("%Y-%b-%d", "%d-%b-%y", "%b-%d-%y", "%d%b%Y"),
]
_DAYS = {
    "date": ["%Y-%m-%d", *_NAMED_MONTHS, "%Y-%m", "%b-%Y", "%B-%Y"],
    "day_first_date": ["%d-%m-%Y", "%d-%m-%y"],
    "month_first_date": ["%m-%d-%Y", "%m-%d-%y"],
    "year_first_date": ["%y-%m-%d"],
}
DATE_KINDS = tuple(_DAYS)
DATE_PATTERN = (
    r"^([A-Z][a-z]+,? )?(\d{1,4}|[A-Za-z]{3,9})[-/. 年]+(\d\d?|[A-Za-z]{3,9})[-/., 月]+\d{1,4}"
    r"|^\d\d[A-Za-z]{3}\d{4}|^\d\d?:\d\d|^(19|20)\d\d[-/]\d\d$|^[A-Za-z]{3,9}[- ](19|20)\d\d$"
)
_TIMES = ["", "-%H:%M:%S", "-%H:%M", "-%I:%M:%S-%p", "-%I:%M-%p", "-%I:%M%p"]
_TIME = pa.timestamp("s")
_YEAR_1000 = pa.scalar(-30_610_224_000, _TIME)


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
    return (as_seconds(column) if column.type == _TIME else column).to_numpy()


def _parse_dates(given: Column, kind: str) -> Column:
    text = pc.replace_substring_regex(
        trimmed(given), r"(:\d\d)(\.\d+)?\s?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?$", r"\1"
    )
    text = pc.replace_substring_regex(text, r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ", "")
    text = pc.replace_substring_regex(text, r"^(\d\d?:\d\d)", r"1970-01-01 \1")  # A time of day.
    text = pc.replace_substring_regex(text, r"(\d)T(\d)", r"\1-\2")
    text = pc.utf8_rtrim(pc.replace_substring_regex(text, r"[-/., 年月日]+", "-"), "-")
    times = pa.nulls(len(text), _TIME)
    # Dates that begin with a whole year, and named months, mean the same in any order.
    for day, time in itertools.product(dict.fromkeys(_DAYS[kind] + _DAYS["date"]), _TIMES):
        if times.null_count == text.null_count:
            break
        parsed = pc.strptime(text, day + time, "s", error_is_null=True)
        # %Y takes "12" for the year 12, which is for %y to read.
        times = pc.coalesce(times, pc.if_else(pc.greater(parsed, _YEAR_1000), parsed, None))
    if times.null_count > text.null_count:
        unread = first(given, pc.and_(times.is_null(), text.is_valid()))
        raise BadCell(unread, "a " + kind.replace("_first_", "-first "))
    return times
