"""From the start of a text table, find its encoding, separator, header and first row of data."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import IO, NamedTuple

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc

from .date_cells import DATE_PATTERN
from .number_cells import NUMBER_PATTERNS, unadorned

# In order of preference: a comma may also be a decimal mark.
_SEPARATORS, _NO_SEPARATOR = "\t;|,", "\x1f"
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_SAMPLE_ROWS = 300
_QUANTITY = "|".join([*NUMBER_PATTERNS.values(), DATE_PATTERN])


class Expected(NamedTuple):
    """What a model's training file was like. It settles only what this file leaves open."""

    names: Collection[str] = ()
    header: bool = True
    encoding: str = ""


class Outline(NamedTuple):
    header: list[str]  # An empty string for each column that has no name.
    has_header: bool
    skipped: int  # Rows above the data.
    titles: list[str]


def guess_encoding(sample: bytes, expected: Expected) -> str | None:
    legacy = ["cp1252"]
    if expected.encoding and not expected.encoding.startswith("utf"):
        legacy = [expected.encoding]
    # A lone ° or £ is also a half-width kana, but Japanese never comes one byte at a time.
    elif not sample.isascii() and re.search(rb"[\x80-\xff].?[\x80-\xff]", sample):
        legacy.append("cp932")
    candidates = _WIDE_ENCODINGS if b"\0" in sample else ["utf_8", *legacy]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1)
    # Names and codes can look odd enough to be outranked, but nothing is valid UTF-8 by chance.
    is_utf8 = any("utf_8" in match.could_be_from_charset for match in matches)
    return "utf_8" if is_utf8 else matches[0].encoding if matches else None


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def split(text: IO[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(text, delimiter=separator, skipinitialspace=separator == " ")


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = text.split("\n", 3 * _SAMPLE_ROWS)[: 3 * _SAMPLE_ROWS]
    return list(
        itertools.islice(split(io.StringIO("\n".join(lines), newline=""), separator), _SAMPLE_ROWS)
    )


def _width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width]


def guess_separator(text: str, expected: Expected) -> str:
    def even_rows(separator: str) -> int:
        width, rows = _width(_first_rows(text, separator))
        return rows * (width > 1)

    lines = _first_rows(text, _NO_SEPARATOR)
    if any(line[0].strip() in expected.names for line in lines[:1] if line):
        return _NO_SEPARATOR
    best = max(_SEPARATORS, key=even_rows)
    if even_rows(best):
        return best
    return " " if even_rows(" ") > 0.9 * _width(lines)[1] else ","


def _are_quantities(texts: list[str]) -> list[bool | None]:
    return pc.match_substring_regex(unadorned(pa.array(texts)), _QUANTITY).to_pylist()


def _is_header(top: list[str], below: list[list[str]], expected: Expected) -> bool:
    names = [cell.strip() for cell in top]
    if any(name in expected.names for name in names if not name.isdigit()):
        return True
    counting = [int(name) for name in names if name.isdecimal()]
    if len(counting) >= max(3, len(names) - 1) and counting == list(range(len(counting))):
        return expected.header
    quantities, recurs, stands_out = 0, False, False
    for name, *rest in zip(top, *below, strict=False):
        on_top, *beneath = _are_quantities([name, *rest])
        beneath = [each for each in beneath if each is not None]
        if beneath and beneath.count(True) >= 0.9 * len(beneath):
            if on_top is False:
                return True
            quantities += on_top is True
        elif name.strip():
            recurs |= name in rest
            stands_out |= name not in rest and 0 < 10 * len(set(rest)) <= len(rest) >= 100
    return expected.header and not recurs and (stands_out or not quantities)


def outline(text: str, separator: str, header: bool | None, expected: Expected) -> Outline | None:
    """None if there are no cells at all."""
    rows = _first_rows(text, separator)
    width, _ = _width(rows)
    if not width:
        return None
    body = [row for row in rows if len(row) == width and filled(row)]
    used = sum(any(cell.strip() for cell in column) for column in zip(*body, strict=True))

    def is_title(row: list[str]) -> bool:
        alone = filled(row) <= min(used - 1, max(1, used // 4))
        return alone or len(row) < width - 1 or (row[0].startswith("#") and len(row) != width)

    def is_data(row: list[str]) -> bool:
        padded_title = filled(row) == 1 < width - 1 and _are_quantities(row[:1]) == [False]
        return len(row) == width and filled(row) > 0 and not padded_title

    start = next((number for number, row in enumerate(rows) if not is_title(row)), 0)
    top, below = (
        rows[start],
        [row for row in rows[start + 1 :] if len(row) == width and filled(row)],
    )
    if len(top) == width - 1:
        # Each row ends in a separator or, as R writes, starts with a name of its own.
        named = (
            len({row[0] for row in below}) == len(below) < 2 * filled([row[-1] for row in below])
        )
        top = ["", *top] if named else [*top, ""]
    has_header = _is_header(top, below, expected) if header is None else header
    if not has_header:  # Then a sparse row is no title.
        start = next((number for number, row in enumerate(rows) if is_data(row)), start)
    titles = [separator.join(row).strip(separator + " ") for row in rows[:start] if filled(row)]
    names = [cell.strip(' \t\u00a0"') for cell in top] if has_header else []
    return Outline((names + [""] * width)[:width], has_header, start + has_header, titles)
