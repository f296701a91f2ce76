"""Read a table by its columns' kinds."""

from collections.abc import Mapping

import pyarrow as pa

from . import cells
from .cells import BadCell, Column, each_column
from .date_cells import DATE_KINDS, as_dates
from .guessing import guess_kinds
from .number_cells import NUMBER_PATTERNS, as_numbers, number_kind

KINDS = (*NUMBER_PATTERNS, *DATE_KINDS, "category", "ignore")


def overridden(kinds: Mapping[str, str], decimal: str | None, dates: str | None) -> dict[str, str]:
    """Learned kinds, for a file that is known to write its numbers or dates otherwise."""
    swaps: dict[str, str] = {}
    if decimal:
        swaps |= dict.fromkeys(NUMBER_PATTERNS, number_kind(decimal))
    if dates:
        swaps |= dict.fromkeys(DATE_KINDS, dates)
    return {name: swaps.get(kind, kind) for name, kind in kinds.items()}


def restyled(
    table: pa.Table, kinds: Mapping[str, str], separator: str, learned_separator: str = ","
) -> tuple[dict[str, str], dict[str, str]]:
    """Learned kinds, and notes. With another separator may come another decimal mark."""
    kinds = {name: kind for name, kind in kinds.items() if name in table.column_names}
    numbers = [
        name for name in kinds if kinds[name] in NUMBER_PATTERNS and separator != learned_separator
    ]
    found, notes = guess_kinds(
        table.select(numbers), dict.fromkeys(numbers, "number"), separator=separator
    )
    return kinds | found, notes


def read_strictly(table: pa.Table, kinds: Mapping[str, str]) -> pa.Table:
    """The columns that ``kinds`` names and does not ignore, as floats, times and text."""

    def read(name: str) -> Column:
        column, kind = cells.decoded(table[name]), kinds[name]
        if kind == "category":
            return cells.as_categories(column)
        return (as_dates if kind in DATE_KINDS else as_numbers)(column, kind)

    return pa.table(each_column(read, table, [name for name in kinds if kinds[name] != "ignore"]))


def read_as(table: pa.Table, kinds: Mapping[str, str]) -> pa.Table:
    """``read_strictly``, for new rows, which may be saved in another style than the learned one.

    That is allowed only where no cell changes its meaning: a day-first date stays day first.
    """
    try:
        return read_strictly(table, kinds)
    except BadCell as error:
        family = ["date"] if kinds[error.column] == "date" else list(NUMBER_PATTERNS)
        names = [name for name in kinds if kinds[name] in family]
        found, doubts = guess_kinds(table.select(names), dict.fromkeys(names, family[0]))
        if error.column not in names or found[error.column] == kinds[error.column]:
            raise
        if doubts:
            raise ValueError(
                f"Column {next(iter(doubts))!r} could have a decimal point or a decimal comma, and "
                "other columns are not written as in training. Give --decimal."
            ) from error
        return read_as(table, {**kinds, **found})
