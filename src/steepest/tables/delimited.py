"""Read a text table's cells, and say on which line any trouble lies."""

import codecs
import csv
import io
import itertools
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from . import sniffing
from .sniffing import Expected, filled

# No row may be longer than one of Arrow's blocks.
LONGEST_ROW_BYTES = 1 << 22
_SAMPLE_BYTES = 1 << 22
csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_BYTES))


class ReadOptions(NamedTuple):
    """Each overrides a guess."""

    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # Further spellings of a missing value.
    part: str = "train"  # Of an archive that has a "train" and a "test" part.


class Delimited:
    """``open_bytes`` opens the file afresh each time."""

    def __init__(
        self,
        label: str,
        open_bytes: Callable[[], IO[bytes]],
        options: ReadOptions,
        expected: Expected,
    ) -> None:
        self._label, self._open, self._missing = label, open_bytes, options.missing
        with open_bytes() as file:
            sample = file.read(_SAMPLE_BYTES)
            if file.read(1):
                end = sample.rfind(b"\n") + 1
                sample = sample[: end + end % 2 * (b"\0" in sample)] or sample
        try:
            encoding = options.encoding or sniffing.guess_encoding(sample, expected)
            self.encoding = codecs.lookup(encoding or "unknown").name
            text = sample.decode(self.encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f"{label} is not a text table, or needs another --encoding ({error})."
            ) from error
        self.separator = options.separator or sniffing.guess_separator(text, expected)
        outline = sniffing.outline(text, self.separator, options.header, expected)
        if not outline:
            raise ValueError(f"{label} is empty.")
        self.outline, self.blank_lines, self.tall_cells = outline, 0, 0

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data with the number of its first line. Slow, so kept for messages."""
        with io.TextIOWrapper(self._open(), self.encoding, "replace", newline="") as file:
            reader: Any = sniffing.split(file, self.separator)
            line = 1
            for number, row in enumerate(reader):
                if number >= self.outline.skipped:
                    yield line, row
                line = reader.line_num + 1

    def locate(self, column: int, value: Any) -> str:
        for line, row in self._records():
            if row[column : column + 1] == [value]:
                repeats = [cell.strip() for cell in row] == self.outline.header
                return f"line {line}" + " (where the header repeats)" * repeats
        return "a line"

    def batches(self, names: list[str]) -> Iterator[pa.Table]:
        """Every cell as text."""
        self.blank_lines = self.tall_cells = 0
        try:
            # Arrow cannot take a run of spaces as one separator.
            for batch in (self._aligned if self.separator == " " else self._parsed)(names):
                self._check_quotes(batch)
                yield pa.Table.from_batches([batch])
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise ValueError(self._explain(len(names), error)) from error

    def _parsed(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        def odd_row(row: Any) -> str:
            if row.text.strip(self.separator + ' \t\x1a"'):
                return "error"
            self.blank_lines += 1
            return "skip"

        reading = arrow_csv.ReadOptions(
            use_threads=False,
            block_size=LONGEST_ROW_BYTES,
            column_names=names,
            skip_rows_after_names=self.outline.skipped,
            encoding=self.encoding,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=odd_row,
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["", *self._missing],
            strings_can_be_null=True,
        )
        with self._open() as file:
            yield from arrow_csv.open_csv(file, reading, parsing, converting)

    def _aligned(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        records = (row for _, row in self._records())
        while rows := list(itertools.islice(records, 1 << 16)):
            rows = [row if filled(row) else [""] * len(names) for row in rows]
            if any(len(row) != len(names) for row in rows):
                raise pa.ArrowInvalid("rows differ in length")
            rows = [["" if cell in self._missing else cell for cell in row] for row in rows]
            yield pa.record_batch([pa.array(column) for column in zip(*rows, strict=True)], names)

    def _check_quotes(self, batch: pa.RecordBatch) -> None:
        """A stray quote makes one cell of many rows, and the parser sees nothing wrong."""
        gaps = batch.num_columns - 1
        for place, column in enumerate(batch.columns):
            if not (np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n")).any():
                continue
            for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
                self.tall_cells += 1
                breaks = cell.rstrip().count("\n")
                # One comma on a second line is more likely an address than a row.
                if breaks * gaps > 1 and cell.count(self.separator) == breaks * gaps:
                    raise ValueError(
                        f"{self._label}, {self.locate(place, cell)}: a quote is not closed, so "
                        f"that {breaks} more rows fall into one cell."
                    )

    def _explain(self, width: int, error: Exception) -> str:
        for line, row in self._records():
            text = self.separator.join(row)
            if "\ufffd" in text:
                return f"{self._label}, line {line} is not {self.encoding} text. Give --encoding."
            if len(row) != width and filled(row):
                hint = "Is a separator or a quote astray, or the file cut off?"
                if filled(row) == 1:
                    hint = "Is it a title, a footer, or the start of a second table?"
                return (
                    f"{self._label}, line {line} has {len(row)} cells where the table has {width}: "
                    f"{text[:60]!r}. {hint}"
                )
        return f"{self._label} cannot be read as a table: {error}"
