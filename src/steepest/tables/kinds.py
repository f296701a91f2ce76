"""Guess from one column's cells what kind it is."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .notation import Guess, are_dates, guess_dates, guess_numbers, shows_a_decimal_point
from .parsing import vectors
from .parsing.cells import (
    MISSING_LEVELS,
    MISSING_QUANTITIES,
    PADDING,
    Cells,
    any_of,
    blanked,
    decoded,
    first,
    is_list,
    is_string,
    spread_sample,
    trimmed,
)
from .parsing.levels import as_levels
from .parsing.numbers import ANY_NUMBER, as_numbers, plain_numbers, unadorned
from .schema import Column, Style

_NUMBER = re.compile(ANY_NUMBER, re.ASCII)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?((?:[^\W\d]|°)[^\s\d]*[23]?)")
# A word that starts with a letter, or two characters of a script that is written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]{{1,2}}|[^\W\d{_UNSPACED}][^\s{_UNSPACED}]*"
_DIGITS_IN_A_FLOAT = 15
_MOST = 0.9  # If this share of the cells agree, the others are bad cells.
_VALUES_PER_BAD_WORD = 6


def _kind(column: Column, kind: str, note: str = "") -> Guess:
    return Guess([column._replace(kind=kind)], note=note)


def guess_column(cells: Cells, column: Column, style: Style) -> Guess:
    if column.kind in ("category", "text") or column.decimal:
        return Guess([column])
    cells = blanked(cells, style.missing)
    if not column.kind and (pa.types.is_dictionary(cells.type) or pa.types.is_boolean(cells.type)):
        return _guess_words(as_levels(decoded(cells)), column)
    cells = decoded(cells)
    is_date = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    if column.kind == "date" or (is_date and not column.kind):
        return guess_dates(cells, column)
    if column.kind == "vector" or pa.types.is_nested(cells.type):
        return _guess_vectors(cells, column)
    if is_string(cells):
        return _guess_strings(cells, column)
    if pa.types.is_integer(cells.type):
        return _guess_whole_numbers(cells, column)
    return _kind(column, "number")


def _guess_whole_numbers(cells: Cells, column: Column) -> Guess:
    """They are codes if they are padded with zeros, or if a float cannot tell them apart."""
    if column.kind:
        return _kind(column, "number")
    if is_string(cells):
        lengths = pc.binary_length(cells)
        # Text that sorts before "1" may start with a zero. This is quicker than the pattern.
        suspects = cells.filter(pc.and_(pc.less(cells, "1"), pc.greater(lengths, 1)))
        if len(suspects) and any_of(padded := pc.match_substring_regex(suspects, r"^\s*0\d+\s*$")):
            return _kind(
                column, "category", f"zero-padded codes such as {first(suspects, padded)!r}"
            )
        is_long = (pc.max(lengths).as_py() or 0) > _DIGITS_IN_A_FLOAT
    else:
        ends = pc.min_max(cells).as_py().values()
        is_long = any(abs(end or 0) >= 10**_DIGITS_IN_A_FLOAT for end in ends)
    if is_long:
        floats = as_numbers(cells)
        if len(floats.drop_null().unique()) < len(cells.filter(floats.is_valid()).unique()):
            return _kind(column, "category", "codes too long for a float")
    return _kind(column, "number")


def _guess_strings(cells: Cells, column: Column) -> Guess:
    """Quick answers for clean columns. A cell that does not fit is found when all are read."""
    sample = spread_sample(cells)
    if shows_a_decimal_point(sample) and plain_numbers(sample) is not None:
        return Guess([column._replace(kind="number", decimal=".")])
    if not column.kind and _are_words(sample):
        return _guess_words(cells, column)
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return _guess_whole_numbers(cells, column)
    if plain_numbers(cells) is None:
        return _guess_mixed_strings(cells, column)
    has_point = any_of(pc.match_substring(cells, "."))
    return (guess_numbers if has_point else _guess_whole_numbers)(cells, column)


def _are_words(sample: Cells) -> bool:
    """No cell has a digit. One mark such as ** is a missing number, but several are levels."""
    levels = {text.strip(PADDING).lower() for text in sample.unique().to_pylist()} - MISSING_LEVELS
    if re.search(r"\d", "".join(levels)):
        return False
    return len(levels) > 1 or bool(levels - MISSING_QUANTITIES)


def _guess_mixed_strings(cells: Cells, column: Column) -> Guess:
    """Cells with digits that are not all plain numbers, such as $1,200, dates or codes."""
    sample = trimmed(spread_sample(cells)).drop_null() or spread_sample(trimmed(cells))
    texts, bare = sample.to_pylist(), unadorned(sample).to_pylist()
    counts = Counter(bare)
    words = [text for text in counts if not _NUMBER.match(text or "")]
    units = Counter(match[1] for text in texts if (match := _WITH_UNIT.fullmatch(text)))
    if words and len(units) == 1 and units.total() >= _MOST * len(texts):
        return guess_numbers(cells, column._replace(unit=next(iter(units))))
    # Levels such as 2, 4 and "more" are categories. A word among many numbers is a bad cell.
    few_words = len(counts) > _VALUES_PER_BAD_WORD * len(words)
    lone_word = sum(counts[word] for word in words) == 1 and len(texts) >= 10
    if column.kind or not words or few_words or lone_word:
        return guess_numbers(cells, column)
    if are_dates(sample):
        return guess_dates(cells, column)
    if all(re.match(vectors.PATTERN, text) for text in texts):
        return _guess_vectors(cells, column)
    guess = _guess_words(cells, column)
    if len(words) < len(counts) and guess.readings[0].kind == "category":
        word = texts[bare.index(words[0])]
        return guess._replace(note=f"not read as numbers, since one is {word!r}")
    return guess


def _guess_words(cells: Cells, column: Column) -> Guess:
    """Free text has several words in a cell, and too many different cells to be levels."""
    sample = spread_sample(cells).unique().to_pylist()
    if len(sample) < 20 or np.mean([len(re.findall(_WORD, text[:200])) for text in sample]) < 2:
        return _kind(column, "category")
    many = len(cells.unique()) > min(1000, (len(cells) - cells.null_count) / 10)
    return _kind(column, "text" if many else "category")


def _guess_vectors(cells: Cells, column: Column) -> Guess:
    items = cells.type.value_type if is_list(cells) else cells.type
    numeric = pa.types.is_floating(items) or pa.types.is_integer(items)
    if column.kind or numeric or is_string(cells):
        sizes = Counter(pc.list_value_length(vectors.as_lists(spread_sample(cells))).to_pylist())
        del sizes[None]
        for size, count in sizes.most_common(1):
            if column.kind or count >= _MOST * sizes.total():
                return Guess([column._replace(kind="vector", size=size)])
    if is_string(cells):
        return _guess_words(cells, column)
    return _kind(column, "ignore", f"its type is {cells.type}, and not numbers of one length")
