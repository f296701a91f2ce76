"""Decide from its cells what kind each column of a table is."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells
from .cells import BadCell, Column, each_column
from .date_cells import DATE_KINDS, DATE_PATTERN, as_dates
from .number_cells import NUMBER_PATTERNS, as_numbers, number_kind, plain_numbers, unadorned

_GLANCE = 1000
_NEARLY_ALL = 0.9


class Guess(NamedTuple):
    kinds: tuple[str, ...]  # More than one if the cells alone cannot tell.
    example: str = ""  # A cell that is ambiguous; or why the column is not read as numbers.
    telling: bool = False  # Whether it shows how the file writes numbers, or dates.
    possible: tuple[str, ...] = ()  # The orders that its dates allow, likely or not.


def _glance(column: Column) -> Column:
    """Some filled cells from all over a column."""
    filled = column.drop_null()
    places = np.arange(0, len(filled), len(filled) // _GLANCE + 1)
    return pa.array([filled[place].as_py() for place in places], filled.type)


def _share(text: Column, pattern: str) -> float:
    """Of the filled cells, the share that matches."""
    return pc.mean(pc.match_substring_regex(text, pattern).cast(pa.int8())).as_py() or 0.0


def _guess_numbers(column: Column, glance: Column) -> Guess:
    """Which decimal marks fit every cell."""
    points, commas = (_share(glance, pattern) for pattern in NUMBER_PATTERNS.values())
    if points == 1 > commas:
        return Guess(("number",), telling=True)
    if plain_numbers(column) is not None and not pc.any(pc.match_substring(column, ".")).as_py():
        return Guess(("number",))
    text = unadorned(column)
    shares = {kind: _share(text, pattern) for kind, pattern in NUMBER_PATTERNS.items()}
    kinds = tuple(kind for kind, share in shares.items() if share == 1)
    if not kinds:
        as_numbers(column, max(shares, key=shares.__getitem__))  # To name the bad cell.
    marked = pc.match_substring_regex(text, "[.,]")
    if len(kinds) == 2 and pc.any(marked).as_py():
        return Guess(kinds, cells.first(text, marked))
    return Guess(kinds[:1] or ("number",), telling=len(kinds) == 1)


def _date_failures(column: Column) -> dict[str, BadCell | None]:
    failures: dict[str, BadCell | None] = {}
    for kind in DATE_KINDS:
        try:
            as_dates(column, kind)
            failures[kind] = None
        except BadCell as error:
            failures[kind] = error
        if failures["date"] is None:
            break
    return failures


def _years_may_lead(column: Column) -> bool:
    """24/03/15 is nearly always day or month first, unless its first number varies far less."""
    numbers = [re.findall(r"\d+", cell) for cell in _glance(column).to_pylist()]
    ends = [(int(each[0]), int(each[2])) for each in numbers if len(each) > 2 and len(each[0]) <= 2]
    first, last = np.ptp(ends or [(0, 0)], axis=0)
    return bool(2 * first < last)


def _guess_dates(column: Column) -> Guess:
    failures = _date_failures(column)
    kinds = tuple(kind for kind, error in failures.items() if error is None)
    if not kinds:  # The order that got farthest is the likely one.
        errors = [error for error in failures.values() if error]
        raise max(errors, key=lambda error: pc.index(column, error.value).as_py())
    likely = kinds
    if len(kinds) > 1 and kinds[-1] == "year_first_date" and not _years_may_lead(column):
        likely = kinds[:-1]
    example = cells.first(column, cells.trimmed(column).is_valid()) if len(likely) > 1 else ""
    return Guess(likely, example, telling=len(likely) == 1, possible=kinds)


def _are_dates(glance: Column) -> bool:
    """Times such as 18.00.00 and versions such as 1.2.10 look like dates, but few of them parse."""
    some = range(0, len(glance), len(glance) // 10 + 1)
    return _share(glance, DATE_PATTERN) >= _NEARLY_ALL and bool(
        np.mean([None in _date_failures(glance.slice(place, 1)).values() for place in some]) >= 0.75
    )


def _guess_text(column: Column, glance: Column) -> Guess:
    if _share(glance, r"^\d+$") >= _NEARLY_ALL:
        suspects = column.filter(pc.less(column, "1"))
        padded = pc.match_substring_regex(suspects, r"^\s*0\d+\s*$")
        if pc.any(padded).as_py():
            return Guess(
                ("category",), f"zero-padded codes such as {cells.first(suspects, padded)!r}"
            )
    numeric = pc.match_substring_regex(glance, "|".join(NUMBER_PATTERNS.values()))
    numbers, words = glance.filter(numeric), glance.filter(pc.invert(numeric))
    # Levels such as 2, 4 and "more" are categories. Many numbers and a word are a bad cell.
    varied = len(numbers.unique()) > 5 * len(words.unique())
    if not len(words) or varied or (len(words) == 1 and len(numbers) >= 9):
        return _guess_numbers(column, glance)
    if _are_dates(glance):
        return _guess_dates(column)
    mixed = len(numbers) >= len(glance) / 4 or len(numbers.unique()) > len(words.unique())
    if mixed or _share(glance, r"^\W*\d") >= _NEARLY_ALL:
        return Guess(("category",), f"not read as numbers, since one is {words[0].as_py()!r}")
    return Guess(("category",))


def _guess(column: Column, asked: str | None) -> Guess:
    if asked not in (None, "number", "date"):
        return Guess((str(asked),))
    if not cells.is_readable(column):
        return Guess(("ignore",), f"its type is {column.type}")
    if not cells.is_text(column):
        is_date = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
        is_category = pa.types.is_dictionary(column.type) or pa.types.is_boolean(column.type)
        return Guess((asked or ("date" if is_date else "category" if is_category else "number"),))
    glance = unadorned(_glance(column)).drop_null() or _glance(unadorned(column))
    if not glance:
        # Marks such as *, ** and *** are missing values one by one, but levels together.
        levels = cells.as_categories(column).drop_null().unique()
        return Guess((asked or ("category" if len(levels) > 1 else "number"),))
    if asked == "date":
        return _guess_dates(column)
    return (_guess_numbers if asked else _guess_text)(column, glance)


def _settle_number(example: str, marks: set[str], separator: str) -> tuple[str, bool]:
    """The kind of a column like 1,234 or 1.234, and whether that is open to doubt."""
    if "," in example:
        commas = marks == {"comma_number"} if marks else separator == ";"
        return "comma_number" if commas else "number", len(marks) != 1
    # Quoted decimal commas and plain decimal points do share files that commas separate.
    commas = marks == {"comma_number"} and separator not in ("", ",")
    doubtful = "comma_number" in marks or (not marks and separator == ";")
    return "comma_number" if commas else "number", doubtful


def _settle_date(name: str, example: str, options: tuple[str, ...], shown: set[str]) -> str:
    if len(agreed := shown.intersection(options)) == 1:
        return agreed.pop()
    orders = [kind.removesuffix("_first_date") for kind in options]
    raise ValueError(
        f"In column {name!r}, {example!r} and all other dates could be "
        f"{' or '.join(f'{order} first' for order in orders)}. "
        f"Give {' or '.join(f'--{order}-first' for order in orders)}, or in Python column_types."
    )


def guess_kinds(
    table: pa.Table,
    asked: Mapping[str, str],
    decimal: str | None = None,
    dates: str | None = None,
    separator: str = ",",
) -> tuple[dict[str, str], dict[str, str]]:
    """Each column's kind, and notes on any that were not plain.

    What one column's cells leave open is settled by ``decimal`` and ``dates`` (a kind of date), or
    else by the other columns.
    """
    guesses = each_column(
        lambda name: _guess(table[name], asked.get(name)), table, table.column_names
    )
    shown = {guess.kinds[0] for guess in guesses.values() if guess.telling}
    marks = shown & set(NUMBER_PATTERNS)
    kinds, notes = dict[str, str](), dict[str, str]()
    for name, (options, example, _, possible) in guesses.items():
        if dates in possible:
            kinds[name] = str(dates)
        elif len(options) == 1:
            kinds[name] = options[0]
            notes |= {name: example} if example and options[0] in ("category", "ignore") else {}
        elif options[0] in DATE_KINDS:
            kinds[name] = _settle_date(name, example, options, shown)
        elif decimal:
            kinds[name] = number_kind(decimal)
        else:
            kinds[name], doubtful = _settle_number(example, marks, separator)
            if doubtful:
                value = as_numbers(pa.array([example]), kinds[name])[0].as_py()
                notes[name] = f"{example!r} is ambiguous, and was read as {value:g} (see --decimal)"
    return kinds, notes
