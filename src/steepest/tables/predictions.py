"""Write predictions, a batch at a time, as CSV or Parquet."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..support.storage import PathLike, replacing
from .parsing.cells import decoded, is_string

_FORMULA = r"^([\t\r]|\s*[-=+@＝＋－＠])"
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")


def check_format(path: PathLike) -> None:
    name = str(path).lower()
    known = Path(name.removesuffix(".gz")).suffix in ("", *_SUFFIXES)
    if not known or name.endswith(".parquet.gz"):
        choices = ", ".join(_SUFFIXES)
        raise ValueError(f"Cannot write {path}: predictions go to {choices} or .csv.gz.")


def _defused(column: Any) -> tuple[Any, int]:
    """Put a ' before text that a spreadsheet would run. Also says how often."""
    column = decoded(column)
    if pa.types.is_nested(column.type):
        column = pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    if not is_string(column):
        return column, 0
    column = column.cast(pa.large_string())
    number = pc.match_substring_regex(column, r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$")
    risky = pc.and_not(pc.match_substring_regex(column, _FORMULA), number)
    count = pc.sum(risky).as_py() or 0
    if count:
        column = pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    return column, count


def _write_rows(rows: pa.Table, file: IO[bytes], separator: str) -> int:
    columns, counts = zip(*map(_defused, rows.columns), strict=True)
    # Arrow quotes all text or none. None reads better, where it is safe.
    marks = (pc.match_substring_regex(c, f'["\r\n{separator}]') for c in columns if is_string(c))
    style = "needed" if any(pc.any(mark).as_py() for mark in marks) else "none"
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
    csv.write_csv(pa.table(list(columns), names=rows.column_names), file, options)
    return sum(counts)


def write_csv(batches: Iterator[pa.Table], file: IO[bytes], separator: str = ",") -> int:
    """Returns how many cells were defused."""
    first = next(batches)
    header = pa.table([[name] for name in first.column_names], names=first.column_names)
    parts = itertools.chain([header, first], batches)
    return sum(_write_rows(part, file, separator) for part in parts)


def write_file(batches: Iterator[pa.Table], path: PathLike) -> int:
    name = str(path).lower()
    with replacing(path) as draft:
        if not name.endswith(".parquet"):
            separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            with pa.output_stream(draft, "gzip" if name.endswith(".gz") else None) as file:
                return write_csv(batches, file, separator)
        from pyarrow import parquet

        first = next(batches)
        with parquet.ParquetWriter(draft, first.schema) as writer:
            for batch in itertools.chain([first], batches):
                writer.write_table(batch.cast(first.schema))
        return 0
