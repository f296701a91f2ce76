"""Decide what kind each column of a table is, and read a table by those kinds."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..engine.team import permitted_threads, share_out
from . import cells
from .cells import DATE_KINDS, NUMBER_PATTERNS, BadCell, Column

KINDS = (*NUMBER_PATTERNS, *DATE_KINDS, "category", "ignore")
_GLANCE = 1000
# A column with this share of numbers, or of dates, is taken for one that has a bad cell.
_NEARLY_ALL = 0.9
_ID_NAME = re.compile(r"(?i:^(.*[_\s.-])?(id|index|idx|row|uuid|unnamed: 0)$)|.*[a-z](Id|ID)$")
_CELLS_WORTH_THREADS = 200_000


class Guess(NamedTuple):
    kinds: tuple[str, ...]  # More than one if the cells alone cannot tell.
    note: str = ""
    telling: bool = False  # Whether it shows the file's decimal mark.


def _each_column(function: object, table: pa.Table, names: list[str]) -> dict:
    def named(name: str) -> object:
        try:
            return function(name)  # type: ignore[operator]
        except BadCell as error:
            raise BadCell(error.value, error.expected, name) from None

    threads = permitted_threads(None) if len(table) * len(names) > _CELLS_WORTH_THREADS else 1
    return dict(zip(names, share_out(named, names, threads), strict=True))


def _glance(column: Column) -> Column:
    """Some filled cells from all over a column."""
    filled = column.drop_null()
    return filled.take(np.arange(0, len(filled), len(filled) // _GLANCE + 1))


def _share(matches: Column) -> float:
    return pc.mean(matches.cast(pa.int8())).as_py() or 0.0


def _guess_numbers(column: Column, text: Column) -> Guess:
    """Which decimal marks fit every cell. ``text`` is a glance at it."""
    plain = cells.plain_numbers(column) is not None
    if plain and _share(pc.match_substring_regex(text, NUMBER_PATTERNS["comma_number"])) < 1:
        return Guess(("number",), telling=True)
    if plain and not pc.any(pc.match_substring(column, ".")).as_py():
        return Guess(("number",))
    text = cells.unadorned(column)
    fits = {kind: pc.match_substring_regex(text, rule) for kind, rule in NUMBER_PATTERNS.items()}
    kinds = tuple(kind for kind in fits if _share(fits[kind]) == 1)
    if not kinds:
        raise BadCell(cells.first(column, pc.invert(max(fits.values(), key=_share))), "a number")
    marked = pc.match_substring_regex(text, "[.,]")
    if len(kinds) == 1 or not pc.any(marked).as_py():
        return Guess(kinds[:1], telling=len(kinds) == 1)
    return Guess(kinds, cells.first(text, marked))


def _guess_dates(column: Column) -> Guess:
    kinds, failures = [], []
    for kind in DATE_KINDS:
        try:
            cells.as_dates(column, kind)
        except BadCell as error:
            failures.append(error)
        else:
            kinds.append(kind)
            if kind == "date":
                break
    if not kinds:  # The order that got farthest is the likely one.
        raise max(failures, key=lambda error: pc.index(column, error.value).as_py())
    return Guess(tuple(kinds), cells.first(column, cells.trimmed(column).is_valid()))


def _guess(column: Column, asked: str | None) -> Guess:
    kind = column.type
    if asked not in (None, "number", "date"):
        return Guess((str(asked),))
    if not cells.is_text(column):
        is_date = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        is_category = pa.types.is_dictionary(kind) or pa.types.is_boolean(kind)
        return Guess((asked or ("date" if is_date else "category" if is_category else "number"),))
    text = cells.unadorned(_glance(column)).drop_null()
    text = text if len(text) else _glance(cells.unadorned(column))
    if asked or not len(text):
        return (
            _guess_dates(column)
            if asked == "date"
            else _guess_numbers(column, text)
            if len(text)
            else Guess(("number",))
        )

    numeric = pc.match_substring_regex(text, "|".join(NUMBER_PATTERNS.values()))
    if _share(pc.match_substring_regex(text, r"^\d+$")) >= _NEARLY_ALL:
        padded = pc.match_substring_regex(column, r"^\s*0\d+\s*$")
        if pc.any(padded).as_py():
            return Guess(("category",), f"codes such as {cells.first(column, padded)!r}")
    words = text.filter(pc.invert(numeric))
    # A few levels, such as 2, 4 and "more", are categories. Many numbers and a word are not.
    many = len(text.filter(numeric).unique()) > 5 * len(words.unique())
    if not len(words) or (many and _share(numeric) >= 0.6) or (len(words) == 1 and len(text) >= 10):
        return _guess_numbers(column, text)
    if _share(numeric) >= 0.3:
        return Guess(("category",), f"it mixes numbers with text such as {words[0].as_py()!r}")
    if _share(pc.match_substring_regex(text, cells.DATE_PATTERN)) >= _NEARLY_ALL:
        try:
            return _guess_dates(column)
        except BadCell as error:
            if (
                _share(pc.match_substring_regex(text, r"\d{4}")) >= _NEARLY_ALL
                and pc.index(column, error.value).as_py()
            ):
                raise
    return Guess(("category",))


def guess_kinds(
    table: pa.Table, asked: Mapping[str, str], decimal: str | None = None,
    day_first: bool | None = None, separator: str = ",",
) -> tuple[dict[str, str], dict[str, str]]:  # fmt: skip
    """Each column's kind, and notes on any that were not plain.

    What one column's cells leave open is settled by the options, or else by the other columns.
    """
    guesses = _each_column(
        lambda name: _guess(table[name], asked.get(name)), table, table.column_names
    )
    certain = {
        guess.kinds[0]
        for guess in guesses.values()
        if guess.telling or len(guess.kinds) == 1 and guess.kinds[0] in DATE_KINDS
    }
    orders = certain & {"day_first_date", "month_first_date"}
    if day_first is not None:
        orders = {"day_first_date" if day_first else "month_first_date"}
    kinds, notes = {}, {}
    for name, (options, note, _) in guesses.items():
        kinds[name] = options[0]
        if len(options) == 1:
            notes |= {name: note} if note and options[0] == "category" else {}
        elif options[0] in DATE_KINDS:
            if len(orders) != 1:
                raise ValueError(
                    f"In column {name!r}, {note!r} and every other date could be day first or month "
                    "first. Say which: --day-first or --month-first, or in Python column_types."
                )
            (kinds[name],) = orders
        else:
            marks = certain & set(NUMBER_PATTERNS)
            # A point is a decimal point unless all else speaks of commas, and the reverse.
            commas = marks == {"comma_number"} if marks else separator == ";" and "," in note
            commas = commas and not ("." in note and separator == ",")
            kinds[name] = "comma_number" if (decimal == "," if decimal else commas) else "number"
            if not decimal and (marks != {"number"} and (marks or "," in note or separator == ";")):
                value = cells.as_numbers(pa.array([note]), kinds[name])[0].as_py()
                notes[name] = f"{note!r} is ambiguous, and was read as {value:g}"
    return kinds, notes


def overridden(
    kinds: Mapping[str, str], decimal: str | None, day_first: bool | None
) -> dict[str, str]:
    """Learned kinds, for a file that is known to write its numbers or dates otherwise."""
    swaps = {}
    if decimal:
        swaps |= dict.fromkeys(NUMBER_PATTERNS, "comma_number" if decimal == "," else "number")
    if day_first is not None:
        swaps |= dict.fromkeys(DATE_KINDS, "day_first_date" if day_first else "month_first_date")
    return {name: swaps.get(kind, kind) for name, kind in kinds.items()}


def read_as(table: pa.Table, kinds: Mapping[str, str]) -> pa.Table:
    """The columns that ``kinds`` names and does not ignore: numbers and dates as floats."""

    def read(name: str, kind: str) -> Column:
        column = table[name]
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if kind == "category":
            return cells.as_categories(column)
        return (
            cells.as_dates(column, kind) if kind in DATE_KINDS else cells.as_numbers(column, kind)
        )

    names = [name for name, kind in kinds.items() if kind != "ignore"]
    try:
        return pa.table(_each_column(lambda name: read(name, kinds[name]), table, names))
    except BadCell as error:
        # This file may write, beyond doubt, in another style than the one that was learned.
        family = DATE_KINDS if kinds[error.column] == "date" else NUMBER_PATTERNS
        if kinds[error.column] not in family:
            raise
        doubtful = [
            name
            for name in names
            if kinds[name] in family and (family is not DATE_KINDS or kinds[name] == "date")
        ]
        asked = dict.fromkeys(doubtful, next(iter(family)))
        found, _ = guess_kinds(table.select(doubtful), asked, separator=";")
        if all(found[name] == kinds[name] for name in doubtful):
            raise
        kinds = {**kinds, **found}
        return pa.table(_each_column(lambda name: read(name, kinds[name]), table, names))


def looks_like_id(name: str, numbers: Column) -> bool:
    """Whole numbers, all different, that are named like an id or just count the rows."""
    values = numbers.to_numpy(zero_copy_only=False)
    if (
        len(values) < 20
        or not (values == np.round(values)).all()
        or len(np.unique(values)) < len(values)
    ):
        return False
    counts = values.min() in (0, 1) and values.max() - values.min() == len(values) - 1
    return bool(counts or _ID_NAME.match(name))
