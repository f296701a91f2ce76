"""Open a table as the options ask, and read its target."""

from collections.abc import Collection
from types import SimpleNamespace

from ..io.tables import ReadOptions, TableFile


def open_table(
    options: SimpleNamespace, known: Collection[str], header: bool | None = None
) -> TableFile:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"--separator takes one character, or 'tab'; got {separator!r}.")
    header = header if options.header is None else options.header
    return TableFile(
        options.data, ReadOptions(header, separator, options.encoding, options.sheet), known
    )
