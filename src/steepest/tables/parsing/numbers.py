"""Read a column as numbers, however people write them."""

import contextlib

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BadCell
from .cells import Cells, any_of, first, is_string, trimmed

_GAP, _CURRENCY = " \u00a0\u202f\u2009'’", r"\s*(?P<sign>R\$|US\$|[$€£¥₹￥])\s*"


def _pattern(point: str, comma: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}([{comma}{_GAP}]\d{{3}})+"
    lakhs = rf"[1-9]\d?([{comma}]\d\d)+[{comma}]\d{{3}}"
    digits = rf"(\d+|{thousands}|{lakhs})([{point}]\d*)?|[{point}]\d+"
    return rf"^[-+]?(({digits})([eE][-+]?\d+)?|(?i:inf|infinity))\s?%?$"


# What a number looks like with each decimal mark.
PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
ANY_NUMBER = "|".join(PATTERNS.values())


def plain_numbers(cells: Cells) -> Cells | None:
    """The quick way, for a column that needs no cleaning but for its missing values."""
    for clean in (lambda text: text, trimmed):
        with contextlib.suppress(pa.ArrowInvalid):
            if len(cells) > 1000:  # A cast that fails is slow, so a few cells try it first.
                clean(cells.slice(0, 1000)).cast(pa.float64(), safe=False)
            return clean(cells).cast(pa.float64(), safe=False)
    return None


def without_unit(text: Cells, unit: str) -> Cells:
    if not unit:
        return text
    text = trimmed(text)
    return pc.if_else(pc.ends_with(text, unit), pc.utf8_slice_codeunits(text, 0, -len(unit)), text)


def unadorned(text: Cells) -> Cells:
    """Trimmed text in plain digits, without currency signs, and with every minus as "-"."""
    text = trimmed(text)
    if any_of(pc.match_substring_regex(text, r"[^-+\d.,]|.-$")):
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), _CURRENCY, "")
        text = pc.replace_substring_regex(text, r"^\((.*)\)$|^−(.*)$|^(.*\d)-$", r"-\1\2\3")
    return text


def as_numbers(cells: Cells, decimal: str = ".", unit: str = "") -> Cells:
    """Floats, of which some may be NaN or infinite. A duration or time of day is in seconds."""
    if is_string(cells):
        plain = plain_numbers(cells) if decimal == "." else None
        return _parse(cells, decimal, unit) if plain is None else plain
    if pa.types.is_duration(cells.type) or pa.types.is_time(cells.type):
        return as_seconds(cells)
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.float64())
    if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
        raise BadCell(first(cells, cells.is_valid()), "a number")
    return cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)


def _parse(cells: Cells, decimal: str, unit: str) -> Cells:
    text = unadorned(without_unit(cells, unit))
    misfits = pc.invert(pc.match_substring_regex(text, PATTERNS[decimal]))
    if any_of(misfits):
        raise BadCell(first(cells, misfits), f"a number in {unit}" if unit else "a number")
    _check_one_currency(cells)
    digits = pc.replace_substring_regex(text, f"[{_GAP}%{',' if decimal == '.' else '.'}]", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    return pc.if_else(pc.ends_with(text, "%"), pc.divide(numbers, 100), numbers)


def _check_one_currency(cells: Cells) -> None:
    """Amounts in two currencies cannot be compared once their signs are gone."""
    amounts = cells.filter(pc.match_substring_regex(cells, _CURRENCY))
    if len(amounts):
        signs = pc.struct_field(pc.extract_regex(amounts, _CURRENCY), "sign")
        if any_of(others := pc.not_equal(signs, signs[0])):
            raise BadCell(first(amounts, others), f"in {signs[0].as_py()} like the amounts above")


def finite(numbers: Cells) -> Cells:
    """With null in place of NaN and infinity."""
    usable = pc.is_finite(numbers)
    return pc.if_else(usable, numbers, None) if pc.all(usable).as_py() is False else numbers


def as_seconds(cells: Cells) -> Cells:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[cells.type.unit]
    ticks = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    return pc.divide(ticks.cast(pa.float64(), safe=False), per_second)
