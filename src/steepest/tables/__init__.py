"""Any file or frame in, typed Arrow batches out, by one ``Schema``.

``open_training`` learns a schema, and ``read``, ``map_rows`` and ``read_few`` apply it.
"""

from .batch import Batch, joined
from .errors import ReadError
from .few_rows import read_few
from .formats.lines import Expected
from .formats.parquet import parquet_files
from .learning import looks_like_id
from .opening import open_file
from .parsing.cells import count_missing
from .parsing.levels import respell
from .reading import Reader, map_rows, read
from .schema import TYPE_NAMES, Column, Schema
from .source import Source
from .table_file import TableFile, is_file
from .target import class_numbers, spelled_like, to_vector, usual_target
from .training_rows import TrainingTable, open_training
from .typed import as_floats

__all__ = [
    "TYPE_NAMES",
    "Batch",
    "Column",
    "Expected",
    "ReadError",
    "Reader",
    "Schema",
    "Source",
    "TableFile",
    "TrainingTable",
    "as_floats",
    "class_numbers",
    "count_missing",
    "is_file",
    "joined",
    "looks_like_id",
    "map_rows",
    "open_file",
    "open_training",
    "parquet_files",
    "read",
    "read_few",
    "respell",
    "spelled_like",
    "to_vector",
    "usual_target",
]
