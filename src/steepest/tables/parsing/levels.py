"""Read a column as the levels of a category, each in one spelling."""

import re
import unicodedata
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BadCell
from .cells import MISSING_LEVELS, PADDING, Cells, by_distinct, first

# A whole number that has been a float: 12.0, or 3.60610001e+10 as Arrow writes a long one.
_FLOAT = re.compile(r"(-?\d+)\.0+|-?\d(\.\d+)?e\+\d\d", re.ASCII)
# A time, whose trailing zeros depend on the unit that it was stored in.
_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)??)(?: 00:00:00)?(?:\.0+)?", re.ASCII)
# `spell` leaves alone any text that does not match this.
_MAY_CHANGE = r'^.{0,5}$|[^ -~]|^[ "]|[ "]$|\.0+$|:00$|e\+\d\d$'


def spell(text: str) -> str | None:
    """One spelling of a level, or None if it is missing.

    >>> spell(" 12.0"), spell("TRUE"), spell("3.60610001e+10"), spell("N/A")
    ('12', 'true', '36061000100', None)
    """
    # Python normalises, because Arrow's NFC gave NFD before version 27.
    text = unicodedata.normalize("NFC", text.strip(PADDING))
    if (lower := text.lower()) in MISSING_LEVELS:
        return None
    if lower in ("true", "false"):
        return lower
    if (match := _FLOAT.fullmatch(text)) and float(text).is_integer():
        return match[1] or str(int(float(text)))
    return time[1] if (time := _TIME.fullmatch(text)) else text


def respell(levels: Iterable[str | None]) -> list[str | None]:
    """Levels that an earlier release saved, as they are spelled today."""
    return [level and (spell(level) or level) for level in levels]


def as_levels(cells: Cells) -> Cells:
    """Text in which 1, 1.0 and "1" agree, as do True and "TRUE"."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.large_string())
    if pa.types.is_nested(cells.type):
        raise BadCell(first(cells, cells.is_valid()), "a single value")
    return by_distinct(_spell_each, cells)


def _spell_each(distinct: Cells) -> Cells:
    text = distinct.cast(pa.large_string())
    if len(text) < 100:  # Arrow would take longer to compile the pattern.
        return pa.array([spell(each or "") for each in text.to_pylist()], text.type)
    doubtful = pc.match_substring_regex(text, _MAY_CHANGE).fill_null(False)
    spelled = pa.array([spell(each) for each in text.filter(doubtful).to_pylist()], text.type)
    return pc.replace_with_mask(text, doubtful, spelled)
