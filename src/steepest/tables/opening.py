"""Open a file of any format, or any frame or array, as a source of batches."""

import csv
import dataclasses
import functools
import mimetypes
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..support.storage import PathLike
from .errors import ReadError
from .formats import workbooks
from .formats.delimited import open_text
from .formats.lines import Expected
from .formats.npz import npz_columns
from .formats.parquet import open_parquet
from .formats.text_file import TextFile
from .frames import open_frame, to_arrow
from .source import Source, file_source
from .table_file import TableFile, is_file

_DAMAGE = pa.ArrowException, EOFError, zlib.error, csv.Error, OSError, UnicodeError
_NOT_TABLES = "image/", "audio/", "video/", "application/pdf", "application/zip", "application/json"


def open_source(X: Any, expected: Expected, part: str) -> Source:
    return open_file(X, expected, part) if is_file(X) else open_frame(X)


def open_file(
    file: TableFile | PathLike, expected: Expected | None = None, part: str = "train"
) -> Source:
    """``part`` is "train" or "test", for an archive that has both."""
    file = file if isinstance(file, TableFile) else TableFile(file)
    path, expected = Path(file.path), expected or Expected()
    expected = expected._replace(missing=expected.missing + file.missing)
    expected = expected if file.quotes is None else expected._replace(quotes=file.quotes)
    is_parquet = path.is_dir() or _start_of(path) == b"PAR1" or path.suffix.lower() == ".parquet"
    with _naming_damage(path):
        source = open_parquet(path) if is_parquet else _open_other(file, expected, part)

    def batches(names: Sequence[str]) -> Iterator[pa.Table]:
        with _naming_damage(path):
            yield from source.batches(names)

    return dataclasses.replace(source, batches=batches, settings=file)


def _start_of(path: Path) -> bytes:
    with open(path, "rb") as file:
        if not file.seekable():
            raise ReadError(f"{path} is a pipe, but a table is read twice: save it to a file.")
        return file.read(4)


def _open_other(file: TableFile, expected: Expected, part: str) -> Source:
    path = Path(file.path)
    if (kind := mimetypes.MimeTypes().guess_type(path.name)[0] or "").startswith(_NOT_TABLES):
        raise ReadError(f"{path} is a file of type {kind}, and not a table.")
    if path.suffix.lower() == ".npz":
        header, arrays = zip(*npz_columns(path, part), strict=True)
        columns = [to_arrow(array) for array in arrays]
        return file_source(str(path), header, lambda names, _: [pa.table(columns, names=names)])
    if path.suffix.lower() not in workbooks.SUFFIXES:
        # By content, because browsers unpack downloads without renaming them.
        compression = "gzip" if _start_of(path).startswith(b"\x1f\x8b") else None
        open_bytes = functools.partial(pa.input_stream, str(path), compression)
        return open_text(TextFile(str(path), open_bytes, file.encoding or "utf-8"), file, expected)
    sheet, notes = workbooks.sheet_as_text(path, file.sheet)
    content = pa.BufferOutputStream()
    content.write(sheet.encode())
    text = TextFile(str(path), functools.partial(pa.BufferReader, content.getvalue()))
    source = open_text(
        text, dataclasses.replace(file, separator=","), expected._replace(quotes=True)
    )
    source.notes[:0] = notes
    # Its numbers were written here, so no separator tells of their decimal mark.
    return dataclasses.replace(source, style=source.style and source.style._replace(separator=""))


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ReadError(f"{path} is cut off, damaged or not a table: {error}") from error
