"""Read a column as dates and times."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from ..errors import BadCell
from .cells import Cells, by_distinct, count_missing, first, trimmed

TIME = pa.timestamp("s")
ORDERS = "day", "month", "year"  # Which comes first in a date such as 01/02/03.
USUAL_FIRST_YEAR = 1969  # POSIX reads two-digit years as 1969 to 2068.

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_NAMES.split(), start=1)
    for length in (3, 4, None)
}
_PART, _GAP = r"\d{1,4}|[a-z]{3,9}", r"(?:st|nd|rd|th)?[-/., 年月]+"
_PATTERN = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>{_PART}){_GAP}(?P<b>{_PART})"
    rf"(?:{_GAP}(?P<c>\d{{1,4}}))?[.月日]?"
    r"(?:[-t ,]+(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,]\d+)?)? ?"
    r"(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?$"
)
# Other forms, rewritten to fit the pattern.
_REWRITES = [
    (r"^(\d\d?:\d\d)", r"1970-01-01 \1"),  # A time of day
    (r"^(\w{3} \w{3} +\d+) ([\d:]{8}(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # Mon Jan 13 15:15:00 2020
    (r"(/\d{4}):", r"\1 "),  # 13/Jan/2020:15:15:00
    (r"^(\d\d?)([a-z]{3})(\d)", r"\1-\2-\3"),  # 13Jan2020
    (r"^(\d{4})(\d\d)(\d\d)($|t)", r"\1-\2-\3\4"),  # 20200113
    (r"t(\d\d)(\d\d)(\d\d)", r"t\1:\2:\3"),  # T151500
]


class WrittenDates:
    """Text split into the numbers of a date, before it is known which number is which."""

    def __init__(self, cells: Cells) -> None:
        self._cells, text = cells, pc.ascii_lower(trimmed(cells))
        self.filled = np.asarray(text.is_valid())
        parts = pc.extract_regex(text, _PATTERN)
        if parts.null_count > text.null_count:
            for pattern, replacement in _REWRITES:
                text = pc.replace_substring_regex(text, pattern, replacement)
            parts = pc.extract_regex(text, _PATTERN)

        def part(name: str) -> Cells:
            return pc.struct_field(parts, name).fill_null("")

        def number(name: str) -> ndarray:
            return _numbers(part(name))

        # The date's three parts are called a, b and c, in the order in which they are written.
        self.numbers = np.array([number(name) for name in "abc"])
        self._named = [np.asarray(pc.ascii_is_alpha(part(name))) for name in "ab"]
        self._lengths = [np.asarray(pc.binary_length(part(name))) for name in "abc"]
        hour, minute, second = map(number, ("hour", "minute", "second"))
        half = part("half")  # "am", "pm" or empty.
        self._real_time = (hour <= 24) & (minute < 60) & (second <= 60)
        hour = np.where(np.asarray(pc.equal(half, "")), hour, hour % 12)
        hour += 12 * np.asarray(pc.equal(half, "pm"))
        self._seconds = 3600 * hour + 60 * minute + second
        signs = np.where(np.asarray(pc.equal(part("sign"), "-")), -1, 1)
        self.offsets = signs * (3600 * number("hours") + 60 * number("minutes"))
        self.zoned = np.asarray(pc.not_equal(part("zone"), ""))

    def _arrange(self, order: str) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        """Each date's year, month and day, and how many digits its year has."""
        (a_named, b_named), (a_length, b_length, c_length) = self._named, self._lengths
        # Each order gives the places of the year, the month and the day among a, b and c.
        year_first, month_first, day_first, month_alone = (0, 1, 2), (2, 0, 1), (2, 1, 0), (1, 0, 2)
        # A leading year of four digits, or a month's name, settles the order by itself.
        settled = [(b_length == 4) & ~b_named & (c_length == 0), a_named, a_length == 4, b_named]
        places = np.select(
            settled,
            [np.array(each)[:, None] for each in (month_alone, month_first, year_first, day_first)],
            np.array({"year": year_first, "month": month_first}.get(order, day_first))[:, None],
        )
        year, month, day = np.take_along_axis(self.numbers, places, axis=0)
        digits = np.take_along_axis(np.array(self._lengths), places[:1], axis=0)[0]
        day = np.where((c_length == 0) & (digits == 4) & (places[2] == 2), 1, day)
        known = (np.any(settled, axis=0) | bool(order)) & ~(a_named & b_named)
        return year, np.where(known, month, 0), day, digits

    def short_years(self, order: str) -> ndarray:
        year, _, _, digits = self._arrange(order)
        return np.unique(year[digits == 2])

    def clock(self, order: str, first_year: int = USUAL_FIRST_YEAR) -> tuple[ndarray, ndarray]:
        """Seconds since 1970 by the clock as it is written, and which cells are real dates."""
        year, month, day, digits = self._arrange(order)
        year = np.where(digits == 2, first_year + (year - first_year) % 100, year)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
        real &= np.isin(digits, (2, 4)) & self._real_time
        return 86_400 * days.astype(np.int64) + self._seconds, real

    def misfits(self, order: str) -> ndarray:
        return self.filled & ~self.clock(order)[1]

    def times(self, order: str, first_year: int, zone: str) -> Cells:
        seconds, real = self.clock(order, first_year)
        if (misfits := self.filled & ~real).any():
            expected = f"a {order}-first date" if order else "a date"
            raise BadCell(first(self._cells, pa.array(misfits)), expected)
        if zone and self.zoned.any():
            moved = _in_zone(pa.array(seconds - self.offsets), zone).cast(pa.int64())
            seconds = np.where(self.zoned, moved, seconds)
        return pa.array(seconds, TIME, mask=~self.filled)


def _numbers(text: Cells) -> ndarray:
    """Digits or a month's name as a number, and anything else as zero."""
    distinct = text.unique()
    values = [
        int(each) if each.isdigit() else _MONTHS.get(each, 0) for each in distinct.to_pylist()
    ]
    return np.array(values, np.int64)[np.asarray(pc.index_in(text, distinct))]


def _in_zone(instants: Cells, zone: str) -> Cells:
    """Seconds since 1970 in UTC, as the clock in a zone shows them."""
    # Older versions of Arrow know zones only by name.
    if fixed := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone):
        offset = int(fixed[1] + "1") * (3600 * int(fixed[2]) + 60 * int(fixed[3]))
        return pc.add(instants, offset).cast(TIME)
    return pc.local_timestamp(instants.cast(pa.timestamp("s", zone)))


def iso_dates(text: Cells) -> Cells | None:
    """The quick way, for a column in ISO 8601 with no time zone."""
    with contextlib.suppress(pa.ArrowInvalid):
        text.slice(0, 1000).cast(TIME)  # A cast that fails is slow, so a few cells try it first.
        return text.cast(TIME)
    return None


def as_dates(
    cells: Cells, order: str = "", first_year: int = USUAL_FIRST_YEAR, zone: str = ""
) -> Cells:
    """Times by the clock in ``zone``. Without one, or if a cell has none, by the cell's own."""
    if count_missing(cells) == len(cells):
        return pa.nulls(len(cells), TIME)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        instants = cells.cast(pa.timestamp("s", cells.type.tz), safe=False).cast(pa.int64())
        return _in_zone(instants, zone or cells.type.tz)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return cells.cast(TIME, safe=False)
    if pa.types.is_nested(cells.type):
        raise BadCell(first(cells, cells.is_valid()), "a date")
    if (times := iso_dates(cells.cast(pa.large_string()))) is not None:
        return times
    return by_distinct(lambda text: WrittenDates(text).times(order, first_year, zone), cells)
