"""Read a text table's cells, and say on which line any trouble lies."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...support.words import count
from ..errors import ReadError
from ..schema import Style
from ..source import Source, file_source
from ..table_file import TableFile
from .arff import arff_layout, is_arff
from .layout import Layout, RaggedRow, Sample
from .lines import LONGEST_ROW, WHITE_SPACE, Expected, Row, guess_separator, rows_of, split

_SAMPLE_LINES, _SAMPLE_CHARACTERS, _BATCH_CELLS = 1000, 1 << 20, 1 << 20
_LIBSVM = re.compile(r"[-+\d.,e]+( qid:\d+)?( +\d+:[-+\d.e]+){2,}\s*(#.*)?")


def open_text(file: TableFile, open_bytes: Callable[[], IO[bytes]], expected: Expected) -> Source:
    """``open_bytes`` opens the file afresh each time."""
    text = _Text(file, open_bytes, expected)
    layout, label = text.layout, str(file.path)
    if skipped := layout.skipped:
        example = text.separator.join(skipped[0].cells).strip(text.separator + " ")[:70]
        text.notes.append(
            f"Skipped {count(len(skipped), 'line')} above the rows, from {example!r} on line "
            f"{skipped[0].line}."
        )
    if not layout.header:
        text.notes.append("There is no header, so the columns are numbered from 1.")
    style = Style(bool(layout.header), text.separator, text.encoding)
    facts = {"named": style.header, "style": style, "notes": text.notes}
    return file_source(label, layout.names, text.batches, find_line=text.find_line, **facts)


class _Text:
    def __init__(
        self, file: TableFile, open_bytes: Callable[[], IO[bytes]], expected: Expected
    ) -> None:
        self._label, self._open, self.notes = str(file.path), open_bytes, list[str]()
        self.encoding = codecs.lookup(file.encoding or self._usual(expected.encoding)).name
        skip = file.skip or 0
        lines = _first_lines(itertools.islice(self._lines(), skip, None))
        self._is_arff = is_arff(lines)
        if any(_LIBSVM.fullmatch(line.rstrip()) for line in lines[:1] + lines[-1:]):
            raise ReadError(
                f"{self._label} is in libsvm's format, which is for sparse matrices. Read it in "
                "Python with sklearn.datasets.load_svmlight_file, and give that to an MLP."
            )
        if lines and lines[0].lstrip("[ ").startswith('{"'):
            raise ReadError(f"{self._label} is JSON. Read it with pandas, or save it as CSV.")
        self.separator = (
            "," if self._is_arff else file.separator or guess_separator(lines or [""], expected)
        )
        rows = rows_of(lines, self.separator, skip + 1)
        layout = arff_layout(self._lines()) if self._is_arff else None
        if all(row.is_blank for row in rows):
            raise ReadError(f"{self._label} is empty.")
        try:
            sample = None if layout else Sample(self._label, rows, self.separator, expected)
            self.layout: Layout = layout or sample.layout(file.header, file.skip is not None)  # type: ignore[union-attr]
        except RaggedRow as ragged:
            raise self._ragged(*ragged.args, "skip") from None
        self._lines_above = max(skip, self.layout.first_line - 1)

    def _usual(self, learned: str) -> str:
        """The training file's encoding, unless this file is plainly in UTF-8."""
        with self._open() as file:
            start = file.read(_SAMPLE_CHARACTERS)
        is_utf8 = "\ufffd" not in start.decode(errors="replace")[:-1] and b"\0" not in start
        return "utf-8" if is_utf8 and (not start.isascii() or "utf" in learned) else learned

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open(), self.encoding, "surrogateescape", newline="") as file:
            lines = iter(lambda: file.readline(LONGEST_ROW), "")
            for number, line in enumerate(lines, start=1):
                if len(line) == LONGEST_ROW:
                    raise ReadError(f"{self._label}, line {number} is longer than the limit, 4 MB.")
                if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff]", line)):
                    raise ReadError(
                        f"{self._label}, line {number} is not {self.encoding} text. If it is a "
                        "table, give its encoding, such as cp1252, cp932 or utf-16.",
                        "encoding",
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line

    def _rows(self) -> Iterator[Row]:
        """The rows of data, split by Python. This is slow, but knows their lines."""
        lines = itertools.islice(self._lines(), self._lines_above, None)
        return split(lines, self.separator, self._lines_above + 1)

    def _is_filler(self, text: str) -> bool:
        """Whether a line with the wrong number of cells is a comment, or blank."""
        return text.lstrip().startswith("#%"[self._is_arff]) or Row(0, [text]).is_blank

    def find_line(self, place: int, value: Any) -> str:
        for row in self._rows():
            if row.cells[place : place + 1] == [value]:
                repeats = self.layout.header and row.cells == self.layout.header.cells
                return f"line {row.line}" + " (where the header repeats)" * bool(repeats)
        return "a line"

    def batches(self, names: list[str], _wanted: Sequence[str]) -> Iterator[pa.Table]:
        """Every cell as text. A blank line is no row, unless the table has only one column."""
        # Arrow cannot take a run of white space as one separator.
        batches = self._split_by_python if self.separator == WHITE_SPACE else self._split_by_arrow
        try:
            for batch in batches(names):
                self._check_quotes(batch)
                yield pa.Table.from_batches([batch])
        except (pa.ArrowInvalid, UnicodeError, csv.Error) as error:
            if not sum(1 for _ in self._even_rows(len(names))):
                return
            raise ReadError(f"{self._label} cannot be read as a table: {error}") from error

    def _split_by_arrow(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        reading = arrow_csv.ReadOptions(
            use_threads=False,
            block_size=LONGEST_ROW,
            column_names=names,
            skip_rows=self._lines_above,
            encoding=self.encoding,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
            invalid_row_handler=lambda row: "skip" if self._is_filler(row.text) else "error",
            **{"quote_char": "'", "escape_char": "\\"} if self._is_arff else {},
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        with self._open() as file:
            yield from arrow_csv.open_csv(file, reading, parsing, converting)

    def _even_rows(self, width: int) -> Iterator[list[str]]:
        for row in self._rows():
            if len(row.cells) == width:
                yield row.cells
            elif not self._is_filler(self.separator.join(row.cells)):
                raise self._ragged(row, width)

    def _split_by_python(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        even = self._even_rows(len(names))
        while rows := list(itertools.islice(even, _BATCH_CELLS // len(names))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            yield pa.record_batch(columns, names)

    def _ragged(self, row: Row, width: int, *settings: str) -> ReadError:
        hint = "Is a separator or a quote astray, or the file cut off?"
        if row.distinct == 1:
            hint = "Is it a title, a footer, or the start of a second table?"
        if self._is_arff and row.cells[0].startswith("{"):
            hint = "Sparse ARFF is not supported."
        return ReadError(
            f"{self._label}, line {row.line} has {count(len(row.cells), 'cell')} where the table "
            f"has {width}: {self.separator.join(row.cells)[:60]!r}. {hint}",
            *settings,
        )

    def _check_quotes(self, batch: pa.RecordBatch) -> None:
        """A stray quote makes one cell of many rows, and the parser sees nothing wrong."""
        for place, cells in enumerate(batch.columns):
            if not (np.frombuffer(cells.buffers()[2] or b"", np.uint8) == ord("\n")).any():
                continue
            tall = cells.filter(pc.match_substring(cells, "\n"))
            if all(self._holds_rows(cell.as_py(), place, batch.num_columns) for cell in tall):
                raise ReadError(
                    f"{self._label}, {self.find_line(place, tall[0].as_py())}: a quote is not "
                    "closed, so that the rows below it fall into one cell."
                )

    def _holds_rows(self, cell: str, place: int, width: int) -> bool:
        """Whether a cell's lines would be rows of the table, with digits where it has numbers."""
        text = self.separator * place + cell.rstrip("\r\n") + self.separator * (width - 1 - place)
        rows = [line.split(self.separator) for line in text.splitlines()]
        # One comma on a second line is more likely an address than a row.
        is_address = self.separator == "," and len(rows) == width == 2
        if is_address or min(len(rows), width) < 2 or any(len(row) != width for row in rows):
            return False
        quantities = (row[n] for row in rows for n in self.layout.quantities)
        return all(re.search(r"\d|^\W*(NA)?$", each) for each in quantities)


def _first_lines(lines: Iterator[str]) -> list[str]:
    first, size = list[str](), 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        first.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(first) >= 10:
            break
    return first
