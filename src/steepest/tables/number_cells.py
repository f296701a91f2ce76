"""Read a column as numbers, however people write them."""

import pyarrow as pa
import pyarrow.compute as pc

from .cells import BadCell, Column, first, is_text, trimmed

_GAP, _CURRENCY = " \u00a0\u202f\u2009'’", r"\s*(?:R\$|US\$|[$€£¥₹￥])\s*"


def _number_pattern(point: str, comma: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{comma}{_GAP}]\d{{3}})+|[1-9]\d?([{comma}]\d\d)+[{comma}]\d{{3}}"
    return rf"(?i)^[-+]?((({whole})([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)\s?%?$"


NUMBER_PATTERNS = {"number": _number_pattern(".", ","), "comma_number": _number_pattern(",", ".")}


def number_kind(decimal_mark: str) -> str:
    return "comma_number" if decimal_mark == "," else "number"


def plain_numbers(column: Column) -> Column | None:
    """The quick way, for a column that needs no cleaning."""
    try:
        return column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


def unadorned(text: Column) -> Column:
    """Trimmed text in plain digits, without currency signs, and with every minus as "-"."""
    text = trimmed(text)
    if pc.any(pc.match_substring_regex(text, r"[^-+\d.,]|.-$")).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), _CURRENCY, "")
        text = pc.replace_substring_regex(text, r"^\((.*)\)$|^−(.*)$|^(.*\d)-$", r"-\1\2\3")
    return text


def as_numbers(column: Column, kind: str) -> Column:
    if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
        return as_seconds(column)
    if pa.types.is_temporal(column.type):
        raise BadCell(first(column, column.is_valid()), "a number")
    if (kind == "number" or not is_text(column)) and (numbers := plain_numbers(column)) is not None:
        return numbers
    text = unadorned(column)
    fits = pc.match_substring_regex(text, NUMBER_PATTERNS[kind])
    if pc.all(fits).as_py() is False:
        raise BadCell(first(column, pc.invert(fits)), "a number")
    digits = pc.replace_substring_regex(text, f"[{_GAP}%{',' if kind == 'number' else '.'}]", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    return pc.if_else(pc.ends_with(text, "%"), pc.divide(numbers, 100), numbers)


def as_seconds(column: Column) -> Column:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return pc.divide(ticks.cast(pa.float64(), safe=False), per_second)
