"""Open a table as the options ask."""

from collections.abc import Sequence
from types import SimpleNamespace

from ..tables.delimited import ReadOptions
from ..tables.files import TableFile
from ..tables.sniffing import Expected


def open_table(
    options: SimpleNamespace, expected: Expected, part: str, missing: Sequence[str]
) -> TableFile:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"--separator takes one character, or 'tab'; got {separator!r}.")
    reading = ReadOptions(
        options.header, separator, options.encoding, options.sheet, tuple(missing), part
    )
    return TableFile(options.data, reading, expected)


def date_kind(options: SimpleNamespace) -> str | None:
    if options.day_first is None:
        return "year_first_date" if options.year_first else None
    if options.year_first:
        raise ValueError("Give only one of --day-first, --month-first and --year-first.")
    return "day_first_date" if options.day_first else "month_first_date"
