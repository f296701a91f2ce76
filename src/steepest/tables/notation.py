"""Find the ways of writing numbers, or dates, that fit every cell of a column."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .errors import ReadError
from .parsing.cells import Cells, any_of, first, is_string
from .parsing.dates import ORDERS, USUAL_FIRST_YEAR, WrittenDates, iso_dates
from .parsing.numbers import PATTERNS, as_numbers, unadorned, without_unit
from .schema import Column

# No one groups thousands in this way, so the point is a decimal point.
_SURELY_A_POINT = re.compile(r"-?(\d*\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+)", re.ASCII)
_DAYS_APART = 27  # The first and last days of the shortest month.


class Guess(NamedTuple):
    readings: list[Column]  # More than one if the cells alone cannot tell.
    example: str = ""  # A cell that the readings disagree about.
    note: str = ""
    unlikely: str | None = None  # An order of dates that applies only if the user asks for it.


def shows_a_decimal_point(text: Cells) -> bool:
    """Whether one of the first few cells does."""
    return any(_SURELY_A_POINT.fullmatch(each or "") for each in text.slice(0, 20).to_pylist())


def guess_numbers(cells: Cells, column: Column) -> Guess:
    column = column._replace(kind="number", decimal="")
    if shows_a_decimal_point(cells):
        return Guess([column._replace(decimal=".")])
    text = unadorned(without_unit(cells.unique(), column.unit))
    misfits = {
        mark: pc.sum(pc.invert(pc.match_substring_regex(text, pattern))).as_py() or 0
        for mark, pattern in PATTERNS.items()
    }
    likeliest = min(misfits, key=misfits.__getitem__)
    if misfits[likeliest]:
        as_numbers(cells, likeliest, column.unit)  # This names the bad cell.
    if any(misfits.values()):
        return Guess([column._replace(decimal=likeliest)])
    if any_of(marked := pc.match_substring_regex(text, "[.,]")):
        return Guess([column._replace(decimal=mark) for mark in PATTERNS], first(text, marked))
    return Guess([column])


def are_dates(sample: Cells) -> bool:
    """Times such as 18.00.00 and versions such as 1.2.10 look like dates, but few of them are."""
    written = WrittenDates(sample)
    return min(written.misfits(order).mean() for order in ORDERS) <= 0.1


def guess_dates(cells: Cells, column: Column) -> Guess:
    column = column._replace(kind="date")
    if pa.types.is_timestamp(cells.type):
        return Guess([column._replace(zone=cells.type.tz or "")])
    if not is_string(cells) or iso_dates(cells) is not None:
        return Guess([column])
    distinct = cells.unique()
    written = WrittenDates(distinct)
    column = column._replace(zone=_common_zone(written))
    tried = [column.date_order] if column.date_order else ["", *ORDERS]
    misfits = {order: written.misfits(order).sum() for order in tried}
    likeliest = min(misfits, key=misfits.__getitem__)
    if misfits[likeliest]:
        written.times(likeliest, USUAL_FIRST_YEAR, "")  # This names the bad cell.
    orders = [order for order in tried if not misfits[order]] if likeliest else [""]
    readings = [
        column._replace(
            date_order=order, first_year=_first_year(written.short_years(order), column)
        )
        for order in orders
    ]
    if len(readings) == 1:
        return Guess(readings)
    # In 24/03/15, a first number that runs through a whole month is a day, if the last does not.
    undecided = written.misfits("")
    first_varies, _, last_varies = np.ptp(written.numbers[:, undecided], axis=1) >= _DAYS_APART
    example = first(distinct, pa.array(undecided))
    return Guess(readings, example, unlikely="year" if first_varies and not last_varies else None)


def _common_zone(written: WrittenDates) -> str:
    """The greatest offset from UTC, so that no midnight in summer falls into the day before."""
    if not written.zoned.any():
        return ""
    offset = int(written.offsets[written.zoned].max())
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}:{abs(offset) // 60 % 60:02}"


def _first_year(years: np.ndarray, column: Column) -> int:
    """Start the century in the widest gap between two-digit years, to keep their order."""
    if not len(years):
        return USUAL_FIRST_YEAR
    if len(years) == 100:
        raise ReadError(
            f"In column {column.name!r}, the years run from 00 to 99, so their order is unknown. "
            "Write them with four digits."
        )
    gaps = np.diff(years, append=years[0] + 100)
    latest = 1950 + (years[gaps.argmax()] - 1950) % 100
    return int(latest + gaps.max() // 2 - 99)
