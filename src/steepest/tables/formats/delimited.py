"""Read a text table's cells, and say on which line any trouble lies."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ...support.words import count
from ..errors import ReadError
from ..parsing.cells import PADDING
from ..schema import Style
from ..source import Source, file_source
from ..table_file import TableFile
from .arff import arff_layout, is_arff, without_comments
from .layout import Layout, Sample
from .lines import (
    LONGEST_ROW,
    WHITE_SPACE,
    Expected,
    Row,
    guess_separator,
    is_stray_comment,
    ragged_row,
    rows_of,
    split,
)
from .text_file import TextFile

_BATCH_CELLS = 1 << 20


def open_text(text: TextFile, given: TableFile, expected: Expected) -> Source:
    skip = given.skip or 0
    lines = text.first_lines(skip)
    if is_arff(lines):
        layout = arff_layout(text)
        body = _Body(text, ",", layout, layout.first_line - 1, quote="'", is_arff=True)
    else:
        separator = given.separator or guess_separator(lines, expected)
        rows = rows_of(lines, separator, expected.quotes, skip + 1)
        layout = Sample(text.label, rows, separator, expected).layout(
            given.header, given.skip is not None
        )
        quote = '"' if expected.quotes else None
        body = _Body(text, separator, layout, max(skip, layout.first_line - 1), quote)
    style = Style(bool(layout.header), body.separator, quotes=expected.quotes)
    notes = list(_notes(layout, body.separator))
    facts = {"named": style.header, "style": style, "notes": notes, "find_line": body.find_line}
    return file_source(text.label, layout.names, body.batches, **facts)


def _notes(layout: Layout, separator: str) -> Iterator[str]:
    for row in layout.skipped[:1]:
        yield (
            f"Skipped {count(len(layout.skipped), 'line')} above the rows, from "
            f"{separator.join(row.cells).strip(separator + ' ')[:70]!r} on line {row.line}."
        )
    if layout.header and len(layout.header.cells) < len(layout.names) and not layout.names[0]:
        yield "The header is one name short, so the first column was taken to have none."


@dataclass
class _Body:
    """The rows of data. A blank line is no row, unless the table has only one column."""

    text: TextFile
    separator: str
    layout: Layout
    lines_above: int
    quote: str | None
    is_arff: bool = False

    def batches(self, names: list[str], _wanted: Sequence[str]) -> Iterator[pa.Table]:
        """Every cell as text.

        Arrow is quick, but cannot split at runs of white space, read ARFF, pass over a comment, or
        say on which line it failed. Python does those, from the row where Arrow stopped.
        """
        done = 0
        if self.separator != WHITE_SPACE and not self.is_arff:
            with contextlib.suppress(pa.ArrowInvalid, UnicodeError):
                for batch in self._split_by_arrow(names):
                    self._check_quotes(batch)
                    yield pa.Table.from_batches([batch])
                    done += len(batch)
                return
        rest = itertools.islice(self._even_rows(len(names)), done, None)
        while rows := list(itertools.islice(rest, _BATCH_CELLS // len(names))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            self._check_quotes(batch := pa.record_batch(columns, names))
            yield pa.Table.from_batches([batch])

    def _split_by_arrow(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        # Arrow gets no Python file or callback: its thread could still hold one at exit, and abort.
        reading = csv.ReadOptions(
            use_threads=False,
            block_size=LONGEST_ROW,
            column_names=names,
            skip_rows=self.lines_above,
            encoding=self.text.encoding,
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator,
            quote_char=self.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
        )
        converting = csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        # The file closes when Arrow's thread, which reads ahead, has let go of it.
        return csv.open_csv(self.text.open_bytes(), reading, parsing, converting)

    def _rows(self) -> Iterator[Row]:
        lines, escape = self.text.lines(self.lines_above), None
        if self.is_arff:
            lines, escape = without_comments(lines), "\\"
        return split(lines, self.separator, self.lines_above + 1, self.quote, escape)

    def _even_rows(self, width: int) -> Iterator[list[str]]:
        for row in self._rows():
            if len(row.cells) == width or (width == 1 and not row.cells):
                yield row.cells or [""]
            elif not (row.is_blank or is_stray_comment(row, width, self.separator)):
                raise ragged_row(self.text.label, row, width, self.separator)

    def find_line(self, place: int, value: Any) -> str:
        wanted = (value or "").strip(PADDING)
        for row in self._rows():
            if [cell.strip(PADDING) for cell in row.cells[place : place + 1]] == [wanted]:
                repeats = self.layout.header and row.cells == self.layout.header.cells
                return f"line {row.line}" + " (where the header repeats)" * bool(repeats)
        return "a line"

    def _check_quotes(self, batch: pa.RecordBatch) -> None:
        """A stray quote makes one cell of many rows, and the parser sees nothing wrong."""
        for place, cells in enumerate(batch.columns):
            if not (np.frombuffer(cells.buffers()[2] or b"", np.uint8) == ord("\n")).any():
                continue
            tall = cells.filter(pc.match_substring(cells, "\n"))[:50].to_pylist()
            suspects = [cell for cell in tall if self._holds_rows(cell, place, batch.num_columns)]
            if 2 * len(suspects) > len(tall):  # Among true paragraphs, a few look like rows.
                raise ReadError(
                    f"{self.text.label}, {self.find_line(place, suspects[0])}: a quote is not "
                    "closed, so that the rows below it fall into one cell.",
                    "quotes",
                )

    def _holds_rows(self, cell: str, place: int, width: int) -> bool:
        """Whether a cell's lines would be rows of the table, with digits where it has numbers."""
        # Add the cells that would stand before its first line, and after its last.
        text = self.separator * place + cell.rstrip("\r\n") + self.separator * (width - 1 - place)
        rows = [line.split(self.separator) for line in text.splitlines()]
        # One comma on a second line is more likely an address than a row.
        is_address = self.separator == "," and len(rows) == width == 2
        if is_address or min(len(rows), width) < 2 or any(len(row) != width for row in rows):
            return False
        quantities = (row[n] for row in rows for n in self.layout.quantities)
        return all(re.search(r"\d|^\W*(NA)?$", each) for each in quantities)
