"""A Parquet file, or a folder of them as Spark and Dask write it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ..errors import ReadError
from ..frames import readable
from ..source import Source, file_source

_BATCH_CELLS = 1 << 21
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(folder: Path) -> list[Path]:
    """All but the hidden ones, in natural order, so that part.10 follows part.9."""

    def natural(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", str(path))]

    found = (path for path in folder.rglob("*") if path.suffix.lower() in (".parquet", ".pq"))
    shown = (p for p in found if not any(part[0] in "._" for part in p.relative_to(folder).parts))
    return sorted(filter(Path.is_file, shown), key=natural)


def open_parquet(path: Path) -> Source:
    from pyarrow import parquet

    files = parquet_files(path) if path.is_dir() else [path]
    if not files:
        raise ReadError(f"{path} is a folder with no Parquet files in it.")
    stored = parquet.read_schema(files[0]).names

    def keys(file: Path) -> dict[str, str]:
        """A folder called year=2024 stands for a column."""
        pairs = (unquote(part).partition("=") for part in file.relative_to(path).parts[:-1])
        return {key: value for key, sign, value in pairs if sign and key not in stored}

    header = [*stored, *keys(files[0])]

    def batches(names: list[str], wanted: Sequence[str]) -> Iterator[pa.Table]:
        place_of = {name: place for place, name in enumerate(names)}
        places = [place_of[name] for name in wanted]
        for each in files:
            with parquet.ParquetFile(each, pre_buffer=False, buffer_size=1 << 16) as file:
                own, constants = file.schema_arrow.names, keys(each)
                if sorted([*own, *constants]) != sorted(header):
                    odd = set(header).symmetric_difference([*own, *constants])
                    raise ReadError(
                        f"{each} and {files[0]} differ in their columns: {sorted(odd)}."
                    )
                for batch in file.iter_batches(_BATCH_CELLS // len(names), use_threads=False):
                    columns = (batch if own == stored else batch.select(stored)).columns
                    columns += [
                        _constant(constants[key], len(batch)) for key in header[len(stored) :]
                    ]
                    yield pa.table([readable(columns[place]) for place in places], names=wanted)

    source = file_source(str(path), header, batches)
    source.unnamed = {*source.unnamed, *(n for n in source.names if n.startswith("__index_level_"))}
    return source


def _constant(value: str, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(None if value == _NULL_PARTITION else value, pa.string()), rows)
