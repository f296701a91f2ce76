"""Open a table as the options ask."""

from collections.abc import Sequence
from types import SimpleNamespace

from ..io.delimited import ReadOptions
from ..io.sniffing import Expected
from ..io.tables import TableFile


def open_table(
    options: SimpleNamespace, expected: Expected, part: str, missing: Sequence[str]
) -> TableFile:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"--separator takes one character, or 'tab'; got {separator!r}.")
    reading = ReadOptions(
        options.header, separator, options.encoding, options.sheet, tuple(missing), part
    )
    return TableFile(options.data, reading, expected)
