"""Table files of every format, as batches of Arrow columns that are not yet typed."""

import csv
import datetime
import difflib
import functools
import io
import itertools
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..storage import PathLike, open_maybe_gzipped
from ..tabular import cells
from .delimited import Delimited

# A table up to this size in memory is read whole. Of a longer one, this much is its head.
HEAD_BYTES = 1 << 27
MOST_COLUMNS = 20_000
_BATCH_CELLS = 1 << 21
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


class ReadOptions(NamedTuple):
    """Each overrides a guess."""

    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class TableFile:
    def __init__(
        self, path: PathLike, options: ReadOptions | None = None, known: Collection[str] = ()
    ) -> None:
        """``known`` holds expected column names, which help to tell a header from data."""
        self.path, self.notes = Path(path), list[str]()
        self.empty_rows = 0
        self._text: Delimited | None = None
        with open(path, "rb") as file:
            magic = file.read(4)
        with self._naming_the_file():
            if magic == b"PAR1" or self.path.suffix.lower() == ".parquet":
                header = self._open_parquet()
            elif self.path.suffix.lower() == ".npz":
                header = self._open_arrays()
            else:
                header = self._open_text(options or ReadOptions(), known)
        if len(header) > MOST_COLUMNS:
            raise ValueError(f"{path} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
        self.has_header = not self._text or self._text.has_header
        self.separator = self._text.separator if self._text else ","
        self.names = _distinct(header)
        self.unnamed = [name for name, given in zip(self.names, header, strict=True) if not given]

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (
            pa.ArrowException,
            EOFError,
            zlib.error,
            zipfile.BadZipFile,
            csv.Error,
            OSError,
            UnicodeError,
        ) as error:
            raise ValueError(f"{self.path} is cut off, damaged or not a table: {error}") from error

    def _open_parquet(self) -> list[str]:
        from pyarrow import parquet

        def batches(names: list[str]) -> Iterator[pa.Table]:
            with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 16) as file:
                for batch in file.iter_batches(_BATCH_CELLS // len(names)):
                    yield pa.table(batch.columns, names=names)

        self._batches = batches
        return [name.strip() for name in parquet.read_schema(self.path).names]

    def _open_arrays(self) -> list[str]:
        """A vector is a column. A matrix X is the columns X0, X1..."""
        columns: dict[str, np.ndarray] = {}
        for name, array in read_npz(self.path).items():
            if array.dtype.names:
                columns |= {field: array[field] for field in array.dtype.names}
            elif array.ndim == 1 or array.size == len(array):
                columns[name] = array.ravel()
            else:
                columns |= {
                    f"{name}{n}": each for n, each in enumerate(array.reshape(len(array), -1).T)
                }
        if len({len(column) for column in columns.values()}) != 1:
            raise ValueError(f"{self.path} must hold arrays of one length, such as X and y.")
        table = pa.table(columns)
        self._batches = lambda names: iter([table.rename_columns(names)])
        return list(columns)

    def _open_text(self, options: ReadOptions, known: Collection[str]) -> list[str]:
        open_bytes: Any = functools.partial(open_maybe_gzipped, self.path)
        if self.path.suffix.lower() in _SPREADSHEETS:
            open_bytes = functools.partial(io.BytesIO, self._sheet_as_text(options.sheet).encode())
            options = options._replace(separator=",", encoding="utf_8")
        self._text = text = Delimited(
            str(self.path), open_bytes, options.encoding, options.separator, options.header, known
        )
        self._batches = text.batches
        self.notes += [f"Skipped a line above the table: {title[:70]!r}." for title in text.titles]
        if not text.has_header:
            self.notes.append("There is no header, so the columns are numbered from 1.")
        return text.header

    def _sheet_as_text(self, sheet: str | None) -> str:
        """Spreadsheets have titles and stray cells too, so they take the same road as text."""
        try:
            from python_calamine import CalamineError, CalamineWorkbook
        except ImportError as error:
            raise ImportError(f"Reading {self.path} needs the extra steepest[excel].") from error
        try:
            book = CalamineWorkbook.from_path(self.path)
            names = [sheet] if sheet else book.sheet_names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            chosen = max(sheets, key=lambda each: each.height * each.width)
        except CalamineError as error:
            raise ValueError(f"{self.path} cannot be read as a workbook: {error}") from error
        if len(names) > 1:
            self.notes.append(f"Read the largest sheet, {chosen.name!r}; --sheet picks another.")
        text = io.StringIO()
        csv.writer(text).writerows(
            map(_cell_text, row) for row in chosen.to_python(skip_empty_area=False)
        )
        return text.getvalue()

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
        empty = f"Skipped {self.empty_rows:,} empty row{'s' * (self.empty_rows > 1)}."
        return self.notes + [empty] * (self.empty_rows > 0)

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

    def column(self, wanted: str, by_number: bool = True) -> str:
        """The column of this name or, failing that, this number (from 1; -1 is the last)."""
        wanted = wanted.strip()
        if wanted in self.names:
            return wanted
        if (
            by_number
            and wanted.removeprefix("-").isdecimal()
            and 0 < abs(int(wanted)) <= len(self.names)
        ):
            return self.names[int(wanted) - (int(wanted) > 0)]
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
        raise ValueError(f"{self.path} has no column {wanted!r}. {advice}")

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


def read_npz(path: PathLike) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return {name: array for name, array in arrays.items() if array.ndim}
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is damaged, or holds objects rather than arrays: {error}"
        ) from error


def _distinct(header: list[str]) -> list[str]:
    """A column without a name goes by its number, and a name that repeats gains one."""
    names = [name or str(number) for number, name in enumerate(header, start=1)]
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[position] = f"{name} ({seen[name]})"
    return names


def _cell_text(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return int(cell)
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell


def _without_empty_rows(batch: pa.Table) -> pa.Table:
    empty = None
    for column in batch.columns:
        if cells.is_text(column):
            blank = pc.fill_null(
                pc.equal(pc.utf8_trim_whitespace(column.cast(pa.large_string())), ""), True
            )
        else:
            blank = column.is_null()
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return batch
    return batch.filter(pc.invert(empty))
