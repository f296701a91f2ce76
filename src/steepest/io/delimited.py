"""Text tables as people save them: find the separator, the header and the first row of data."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ..tabular import cells

# In order of preference: a comma may also be a decimal mark, and a space part of a name.
_SEPARATORS = "\t;|,"
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 22, 300
# No row may be longer than one of Arrow's blocks.
LONGEST_ROW_BYTES = 1 << 22
_QUANTITY = "|".join([*cells.NUMBER_PATTERNS.values(), cells.DATE_PATTERN])


def _guess_encoding(sample: bytes, label: str) -> str:
    # A lone ° or £ is also a half-width kana, but Japanese never comes one byte at a time.
    japanese = ["cp932"] * bool(
        not sample.isascii() and re.search(rb"[\x80-\xff].?[\x80-\xff]", sample)
    )
    candidates = _WIDE_ENCODINGS if b"\0" in sample else ["utf_8", *japanese, "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1)
    if not matches:
        raise ValueError(f"{label} is not a text table, or needs --encoding to be read.")
    # Names and codes can look odd enough to be outranked, but nothing is valid UTF-8 by chance.
    is_utf8 = any("utf_8" in match.could_be_from_charset for match in matches)
    return "utf_8" if is_utf8 else matches[0].encoding


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator == " "
    )


def _width(rows: list[list[str]]) -> tuple[float, int]:
    """The share of rows that have the commonest number of cells, and that number."""
    widths = Counter(len(row) for row in rows if _filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return widths[width] / max(1, widths.total()), width


def _has_header(top: list[str], below: list[list[str]], known: Collection[str]) -> bool:
    names = [cell.strip() for cell in top]
    if not below or any(name in known for name in names if not name.isdigit()):
        return True
    counting = [int(name) for name in names if name.isdecimal()]
    if len(counting) >= max(3, len(names) - 1) and counting == list(range(len(counting))):
        return True
    quantities, recurs, stands_out = 0, False, False
    for name, *rest in zip(top, *below, strict=False):
        column = cells.unadorned(pa.array([name, *rest]))
        is_quantity = pc.match_substring_regex(column, _QUANTITY).to_pylist()
        filled = [each for each in is_quantity[1:] if each is not None]
        if filled and sum(filled) >= 0.9 * len(filled):
            if is_quantity[0] is False:
                return True
            quantities += is_quantity[0] is True
        elif name.strip():
            recurs |= name in rest
            stands_out |= name not in rest and 0 < 10 * len(set(rest)) <= len(rest) >= 100
    return not recurs and (stands_out or not quantities)


class Delimited:
    """``open_bytes`` opens the file afresh each time. ``known`` names mark a row as the header."""

    def __init__(
        self,
        label: str,
        open_bytes: Callable[[], IO[bytes]],
        encoding: str | None,
        separator: str | None,
        header: bool | None,
        known: Collection[str],
    ) -> None:
        self._label, self._open = label, open_bytes
        with open_bytes() as file:
            sample = file.read(_SAMPLE_BYTES)
            if file.read(1):
                end = sample.rfind(b"\n") + 1
                sample = sample[: end + end % 2 * (b"\0" in sample)] or sample
        self.encoding = encoding or _guess_encoding(sample, label)
        text = sample.decode(self.encoding).removeprefix("\ufeff")
        text = "\n".join(text.split("\n", 3 * _SAMPLE_ROWS)[: 3 * _SAMPLE_ROWS])
        self.separator = separator or self._guess_separator(text)
        rows = list(itertools.islice(_split(text, self.separator), _SAMPLE_ROWS))
        self._find_table(rows, header, known)
        self.blank_lines = 0

    @staticmethod
    def _guess_separator(text: str) -> str:
        def evenness(separator: str) -> float:
            share, width = _width(list(itertools.islice(_split(text, separator), _SAMPLE_ROWS)))
            return share * (width > 1)

        shares = {separator: evenness(separator) for separator in _SEPARATORS}
        if not any(shares.values()):
            return " " if evenness(" ") > 0.9 else ","
        return next(each for each in shares if shares[each] >= 0.8 * max(shares.values()))

    def _find_table(
        self, rows: list[list[str]], header: bool | None, known: Collection[str]
    ) -> None:
        _, width = _width(rows)
        if not width:
            raise ValueError(f"{self._label} is empty.")
        body = [row for row in rows if len(row) == width and _filled(row)]
        used = sum(any(cell.strip() for cell in column) for column in zip(*body, strict=True))

        def is_title(row: list[str]) -> bool:
            alone = _filled(row) <= min(used - 1, max(1, used // 4))
            return alone or len(row) < width - 1 or (row[0].startswith("#") and len(row) != width)

        start = next((number for number, row in enumerate(rows) if not is_title(row)), 0)
        below = [row for row in rows[start + 1 :] if len(row) == width and _filled(row)]
        top = rows[start]
        if (
            len(top) == width - 1
        ):  # Each row ends in a separator or, as R writes, starts with a name.
            top = ["", *top] if any(row[-1].strip() for row in below) else [*top, ""]
        self.has_header = _has_header(top, below, known) if header is None else header
        if not self.has_header:  # Then a sparse first row is data, and only a short one a title.
            start = next(
                n
                for n, row in enumerate(rows)
                if len(row) == width and (n >= start or _filled(row) > 1)
            )
        self.titles = [
            self.separator.join(row).strip(self.separator + " ")
            for row in rows[:start]
            if _filled(row)
        ]
        self._skipped = start + self.has_header
        self.header = [cell.strip(' \t\u00a0"') for cell in top] if self.has_header else []
        self.header = (self.header + [""] * width)[:width]

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data with the number of its first line. Slow, so kept for messages."""
        with io.TextIOWrapper(self._open(), self.encoding, "replace", newline="") as file:
            reader = csv.reader(
                file, delimiter=self.separator, skipinitialspace=self.separator == " "
            )
            line = 1
            for number, row in enumerate(reader):
                if number >= self._skipped:
                    yield line, row
                line = reader.line_num + 1

    def locate(self, column: int, value: Any) -> str:
        for line, row in self._records():
            if row[column : column + 1] == [value]:
                repeats = [cell.strip() for cell in row] == self.header
                return f"line {line}" + " (where the header repeats)" * repeats
        return "a line"

    def batches(self, names: list[str]) -> Iterator[pa.Table]:
        """Every cell as text."""
        self.blank_lines = 0

        def odd_row(row: Any) -> str:
            if row.text.strip(self.separator + ' \t\x1a"'):
                return "error"
            self.blank_lines += 1
            return "skip"

        try:
            if self.separator == " ":  # Arrow cannot take a run of spaces as one separator.
                yield from self._aligned(names)
                return
            with self._open() as file:
                reader = arrow_csv.open_csv(
                    file,
                    arrow_csv.ReadOptions(
                        use_threads=False,
                        block_size=LONGEST_ROW_BYTES,
                        column_names=names,
                        skip_rows_after_names=self._skipped,
                        encoding=self.encoding.replace("utf_8", "utf8"),
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=odd_row,
                    ),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()),
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )
                for batch in reader:
                    yield pa.Table.from_batches([batch])
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise ValueError(self._explain(len(names), error)) from error

    def _aligned(self, names: list[str]) -> Iterator[pa.Table]:
        records = (row for _, row in self._records())
        while rows := list(itertools.islice(records, 1 << 16)):
            rows = [row if _filled(row) else [""] * len(names) for row in rows]
            if any(len(row) != len(names) for row in rows):
                raise pa.ArrowInvalid("rows differ in length")
            yield pa.table([pa.array(column) for column in zip(*rows, strict=True)], names=names)

    def _explain(self, width: int, error: Exception) -> str:
        for line, row in self._records():
            text = self.separator.join(row)
            if "\ufffd" in text:
                return f"{self._label}, line {line} is not {self.encoding} text. Give --encoding."
            if len(row) != width and _filled(row):
                hint = "Is it a title, a footer, or the start of a second table?"
                hint = (
                    hint
                    if _filled(row) == 1
                    else "Is a separator or a quote astray, or the file cut off?"
                )
                return (
                    f"{self._label}, line {line} has {len(row)} cells where the table has {width}: "
                    f"{text[:60]!r}. {hint}"
                )
        return f"{self._label} cannot be read as a table: {error}"
