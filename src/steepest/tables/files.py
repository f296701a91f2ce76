"""Table files of every format, as batches of Arrow columns that are not yet typed."""

import csv
import difflib
import functools
import io
import itertools
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..support.storage import PathLike, open_maybe_gzipped
from . import cells, npz, workbooks
from .delimited import Delimited, ReadOptions
from .sniffing import Expected

# A table up to this size in memory is read whole. Of a longer one, this much is its head.
HEAD_BYTES = 1 << 27
MOST_COLUMNS = 20_000
_BATCH_CELLS = 1 << 21
_DAMAGE = pa.ArrowException, EOFError, zlib.error, csv.Error, OSError


class TableFile:
    def __init__(
        self, path: PathLike, options: ReadOptions | None = None, expected: Expected | None = None
    ) -> None:
        self.path, self.notes, options = Path(path), list[str](), options or ReadOptions()
        self.empty_rows = 0
        self.has_header, self.encoding = True, ""
        self.separator = ""  # Stays empty for a format whose numbers are not text.
        self._text: Delimited | None = None
        self._batches: Callable[[list[str]], Iterator[pa.Table]]
        with open(path, "rb") as file:
            if not file.seekable():
                raise ValueError(f"{path} is a pipe, but a table is read twice: save it to a file.")
            magic = file.read(4)
        with self._naming_the_file():
            if magic == b"PAR1" or self.path.suffix.lower() == ".parquet":
                header = self._open_parquet()
            elif self.path.suffix.lower() == ".npz":
                table = pa.table(npz.as_columns(path, options.part))
                header = table.column_names
                self._batches = lambda names: iter([table.rename_columns(names)])
            else:
                header = self._open_text(options, expected or Expected())
        if len(header) > MOST_COLUMNS:
            raise ValueError(f"{path} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
        self.names = _distinct(header)
        self.unnamed = [name for name, given in zip(self.names, header, strict=True) if not given]
        # What pandas and R save beside the columns.
        self.row_labels = [name for name in self.names if name.startswith("__index_level_")]
        if self.has_header and not header[0]:
            self.row_labels.append(self.names[0])

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise ValueError(f"{self.path} is cut off, damaged or not a table: {error}") from error

    def _open_parquet(self) -> list[str]:
        from pyarrow import parquet

        def batches(names: list[str]) -> Iterator[pa.Table]:
            with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 16) as file:
                for batch in file.iter_batches(_BATCH_CELLS // len(names)):
                    yield pa.table(batch.columns, names=names)

        self._batches = batches
        return [name.strip() for name in parquet.read_schema(self.path).names]

    def _open_text(self, options: ReadOptions, expected: Expected) -> list[str]:
        open_bytes: Any = functools.partial(open_maybe_gzipped, self.path)
        is_workbook = self.path.suffix.lower() in workbooks.SUFFIXES
        if is_workbook:
            sheet, self.notes = workbooks.sheet_as_text(self.path, options.sheet)
            open_bytes = functools.partial(io.BytesIO, sheet.encode())
            options = options._replace(separator=",", encoding="utf-8")
        self._text = text = Delimited(str(self.path), open_bytes, options, expected)
        self._batches, self.has_header = text.batches, text.outline.has_header
        self.encoding, self.separator = text.encoding, "" if is_workbook else text.separator
        if not (options.encoding or text.encoding.startswith("utf")):
            self.notes.append(f"Read the text as {text.encoding}; --encoding overrides.")
        self.notes += [f"Skipped a line above the table: {t[:70]!r}." for t in text.outline.titles]
        if not self.has_header:
            self.notes.append("There is no header, so the columns are numbered from 1.")
        return text.outline.header

    def batches(self) -> Iterator[pa.Table]:
        """All rows but the wholly empty ones, which ``empty_rows`` counts."""
        empty = 0
        with self._naming_the_file():
            for batch in self._batches(self.names):
                kept = _without_empty_rows(batch)
                empty += len(batch) - len(kept)
                if len(kept):
                    yield kept
        self.empty_rows = empty + (self._text.blank_lines if self._text else 0)

    def remarks(self) -> list[str]:
        """What the user should know of how the file was read. Complete after ``batches``."""
        remarks = self.notes.copy()
        if self.empty_rows:
            remarks.append(f"Skipped {self.empty_rows:,} empty row{'s' * (self.empty_rows > 1)}.")
        if self._text and self._text.tall_cells:
            remarks.append(f"Quoted cells that run over several lines: {self._text.tall_cells:,}.")
        return remarks

    def head(self) -> tuple[pa.Table, bool]:
        """The first ``HEAD_BYTES`` of rows, and whether that is all of them."""
        parts, size = list[pa.Table](), 0
        for batch in self.batches():
            if size > HEAD_BYTES:
                return pa.concat_tables(parts), False
            parts.append(batch)
            size += batch.nbytes
        if not parts:
            raise ValueError(f"{self.path} has no rows of data.")
        return pa.concat_tables(parts), True

    def column(self, wanted: str) -> str:
        """The column of this name or, failing that, this number (from 1; -1 is the last)."""
        wanted = wanted.strip()
        if wanted in self.names:
            return wanted
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= len(self.names):
            return self.names[int(wanted) - (int(wanted) > 0)]
        raise self._absence(wanted)

    def counterpart(self, trained: str, others: Collection[str] = ()) -> str:
        """The column that a model knows by this name, in any case that none of ``others`` has."""
        trained = trained.strip()
        if trained in self.names:
            return trained
        alike = [n for n in self.names if n.casefold() == trained.casefold() and n not in others]
        if len(alike) != 1:
            raise self._absence(trained)
        return alike[0]

    def _absence(self, wanted: str) -> ValueError:
        by_case = {name.casefold(): name for name in self.names}
        near = [by_case[name] for name in difflib.get_close_matches(wanted.casefold(), by_case)]
        advice = f"Did you mean {' or '.join(map(repr, near))}?"
        if not near:
            listed = ", ".join(map(repr, self.names[:12])) + ", ..." * (len(self.names) > 12)
            advice = (
                f"It has {listed}."
                if self.has_header
                else f"Give a number from 1 to {len(self.names)}."
            )
        return ValueError(f"{self.path} has no column {wanted!r}. {advice}")

    def columns(self, wanted: Iterable[str] | None) -> list[str]:
        """``column`` of each name, or of each in a list that commas separate."""
        lists = ([text] if text.strip() in self.names else text.split(",") for text in wanted or ())
        return [self.column(name) for names in lists for name in names]

    @contextmanager
    def locating_bad_cells(self, advice: str = "") -> Iterator[None]:
        try:
            yield
        except cells.BadCell as error:
            place = self._locate(self.names.index(error.column), error.value)
            raise ValueError(
                f"{self.path}, {place}, column {error.column!r}: {error.value!r} is not "
                f"{error.expected}. {advice}".strip()
            ) from error

    def _locate(self, column: int, value: Any) -> str:
        if self._text:
            return self._text.locate(column, value)
        values = itertools.chain.from_iterable(
            b[column].to_pylist() for b in self._batches(self.names)
        )
        return next((f"row {row}" for row, cell in enumerate(values, 1) if cell == value), "a row")


def _distinct(header: list[str]) -> list[str]:
    """A column without a name goes by its number, and a name that repeats gains one."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, start=1):
        name = name or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _without_empty_rows(batch: pa.Table) -> pa.Table:
    empty = None
    for column in batch.columns:
        blank = cells.are_blank(column)
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return batch
    return batch.filter(pc.invert(empty))
