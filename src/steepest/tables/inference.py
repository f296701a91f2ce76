"""Guess each column of a table, and settle by the others what its own cells leave open."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from .errors import ReadError
from .kinds import guess_column
from .notation import Guess
from .parsing.numbers import as_numbers
from .schema import Column, Style
from .typed import each_column


class Inferred(NamedTuple):
    columns: list[Column]
    notes: dict[str, str]
    decimal: str  # The mark for columns whose cells show none.
    doubtful: list[str]  # The columns whose decimal mark no cell in the table shows.


def infer_columns(
    table: pa.Table, asked: Sequence[Column], style: Style, order: str | None, threads: int
) -> Inferred:
    """Complete each column of ``asked``, whose kind is empty if the user gave none.

    What one column's cells leave open is settled by the user's ``style.decimal`` and date
    ``order``, or else by the other columns.
    """
    wanted = [column for column in asked if column.kind != "ignore"]
    found = iter(each_column(partial(guess_column, style=style), table, wanted, threads))
    guesses = [Guess([column]) if column.kind == "ignore" else next(found) for column in asked]
    sure = [guess.readings[0] for guess in guesses if len(guess.readings) == 1]
    marks, orders = {c.decimal for c in sure} - {""}, {c.date_order for c in sure} - {""}
    columns, notes, doubtful = list[Column](), dict[str, str](), list[str]()
    for guess in guesses:
        column, note = guess.readings[0], guess.note
        if column.kind == "date":
            column = _settle_date(guess, order, orders)
        elif len(guess.readings) > 1:
            mark, sure_of_it = _settle_decimal(guess.example, marks, style)
            column = column._replace(decimal=mark)
            if not sure_of_it:
                value = as_numbers(pa.array([guess.example]), mark)[0].as_py()
                note = f"{guess.example!r} is ambiguous, and was read as {value:g}"
            if len(marks) != 1:
                doubtful.append(column.name)
        columns.append(column)
        if note:
            notes[column.name] = note
    return Inferred(columns, notes, _settle_decimal("", marks, style)[0], doubtful)


def _settle_decimal(example: str, marks: set[str], style: Style) -> tuple[str, bool]:
    """The mark for a column of cells like 1,234 or 1.234, and whether it is beyond doubt."""
    if style.decimal:
        return style.decimal, True
    if "," in example:
        commas = marks == {","} if marks else style.separator == ";"
        return "," if commas else ".", len(marks) == 1
    # Quoted decimal commas and plain decimal points do share files that commas separate.
    commas = marks == {","} and style.separator != ","
    return "," if commas else ".", "," not in marks and (bool(marks) or style.separator != ";")


def _settle_date(guess: Guess, asked: str | None, shown: set[str]) -> Column:
    readings = {reading.date_order: reading for reading in guess.readings}
    if asked in readings:
        return readings[str(asked)]
    likely = [order for order in readings if order != guess.unlikely]
    if len(likely) == 1 or len(agreed := list(shown.intersection(likely))) == 1:
        return readings[likely[0] if len(likely) == 1 else agreed[0]]
    raise ReadError(
        f"In column {guess.readings[0].name!r}, {guess.example!r} and all other dates could be "
        f"{' or '.join(f'{order} first' for order in likely)}.",
        "date_order",
        "column_types",
    )
