"""A file's path, with whatever the user knows about how it is written."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ..support.storage import PathLike
from .errors import ReadError


@dataclass(frozen=True)
class TableFile:
    """A table file and how to read it. Give it to a tabular estimator in place of a path.

    Each setting overrides a default, a guess, or what the model remembers of training.

    >>> TableFile("sales.csv", encoding="cp1252", skip=2).encoding
    'cp1252'
    """

    path: PathLike
    _: KW_ONLY
    header: bool | None = None  # Whether the first line holds the columns' names.
    separator: str | None = None  # One character. A space stands for any run of white space.
    encoding: str | None = None  # By default, UTF-8.
    sheet: str | None = None
    skip: int | None = None  # How many lines lie above the table.
    quotes: bool | None = None  # False if a quotation mark is a character like any other.
    missing: tuple[str, ...] = ()  # Further spellings of a missing value.
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day", "month", "year"] | None = None  # Which comes first in 01/02/03.

    def __post_init__(self) -> None:
        spellings = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, spellings)))
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ReadError(f"A separator is one character; got {self.separator!r}.", "separator")
        if self.skip is not None and self.skip < 0:
            raise ReadError(f"Cannot skip {self.skip} lines.", "skip")
        if self.decimal not in (None, ".", ","):
            raise ReadError(f"A decimal mark is '.' or ','; got {self.decimal!r}.", "decimal")
        if self.date_order not in (None, "day", "month", "year"):
            cause = f"Dates start with 'day', 'month' or 'year'; got {self.date_order!r}."
            raise ReadError(cause, "date_order")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ReadError(f"{self.encoding!r} is no known encoding.", "encoding") from None


def is_file(X: Any) -> bool:
    return isinstance(X, str | os.PathLike | TableFile)
