"""Write predictions, a batch at a time, as CSV or Parquet."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from ..storage import PathLike, replacing
from ..tabular.cells import decoded, is_text

_FORMULA = r"^([\t\r]|\s*[-=+@＝＋－＠])"
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")


def check_format(path: PathLike) -> None:
    name = str(path).lower()
    if Path(name.removesuffix(".gz")).suffix not in ("", *_SUFFIXES) or name.endswith(
        ".parquet.gz"
    ):
        raise ValueError(
            f"Cannot write {path}: predictions go to {', '.join(_SUFFIXES)} or .csv.gz."
        )


def _defused(column: Any) -> tuple[Any, int]:
    """Put a ' before text that a spreadsheet would run. Also says how often."""
    column = decoded(column)
    if not is_text(column):
        return column, 0
    column = column.cast(pa.large_string())
    number = pc.match_substring_regex(column, r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$")
    risky = pc.and_not(pc.match_substring_regex(column, _FORMULA), number)
    count = pc.sum(risky).as_py() or 0
    return pc.if_else(
        risky, pc.utf8_replace_slice(column, 0, 0, "'"), column
    ) if count else column, count


def write_csv(batches: Iterator[pa.Table], file: IO[bytes], separator: str = ",") -> int:
    """Returns how many cells were defused."""
    total = 0
    for number, batch in enumerate(batches):
        (names, in_names), *columns = map(_defused, [pa.array(batch.column_names), *batch.columns])
        total += sum(count for _, count in columns) + in_names * (number == 0)
        parts = [pa.table([column for column, _ in columns], names=names.to_pylist())]
        if number == 0:
            parts.insert(
                0, pa.table([[name] for name in names.to_pylist()], names=batch.column_names)
            )
        for part in parts:
            # Arrow quotes all text or none. None reads better, where it is safe.
            marks = (
                pc.match_substring_regex(c, f'["\r\n{separator}]')
                for c in part.columns
                if is_text(c)
            )
            style = "needed" if any(pc.any(mark).as_py() for mark in marks) else "none"
            csv.write_csv(
                part,
                file,
                csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style),
            )
    return total


def write_file(batches: Iterator[pa.Table], path: PathLike) -> int:
    name = str(path).lower()
    with replacing(path) as draft:
        if not name.endswith(".parquet"):
            with pa.output_stream(draft, "gzip" if name.endswith(".gz") else None) as file:
                return write_csv(
                    batches, file, "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
                )
        first = next(batches)
        with parquet.ParquetWriter(draft, first.schema) as writer:
            for batch in itertools.chain([first], batches):
                writer.write_table(batch)
        return 0
