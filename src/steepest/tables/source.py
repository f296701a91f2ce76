"""A table from anywhere, as named batches of cells that are not yet typed."""

import difflib
import itertools
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from .errors import BadCell, ReadError
from .schema import Style
from .table_file import TableFile

# A table up to this size in memory is read whole. Of a longer one, this much is its head.
HEAD_BYTES = 1 << 27
MOST_COLUMNS = 20_000
_NO_FILE = TableFile("")


@dataclass
class Source:
    label: str  # For messages: the file's path, or "X".
    names: list[str]
    # Gives batches with at least the columns that it is asked for. It can be called many times.
    batches: Callable[[Sequence[str]], Iterable[pa.Table]]
    named: bool = True  # Whether the names are the user's own, and not just the columns' numbers.
    unnamed: Collection[str] = ()  # Columns of a file that go by their numbers.
    style: Style | None = None  # Set for a file of text.
    settings: TableFile = _NO_FILE
    too_large: bool = False  # Whether it is known that the rows must not be held all at once.
    notes: list[str] = field(default_factory=list)  # What the user should know of the reading.
    find_line: Callable[[int, Any], str] | None = None  # Where a column holds a value.

    def head(self, names: Sequence[str]) -> tuple[pa.Table, bool]:
        """The first rows, and whether that is all of them."""
        parts, size, whole = list[pa.Table](), 0, True
        for batch in self.batches(names):
            if size > HEAD_BYTES or (self.too_large and parts):
                whole = False
                break
            parts.append(batch)
            size += batch.get_total_buffer_size()
        if not sum(map(len, parts)):
            raise ReadError(f"{self.label} has no rows of data.")
        return pa.concat_tables(parts, promote_options="permissive"), whole and not self.too_large

    def column(self, wanted: str | int) -> str:
        """The column of this name or, failing that, this number (from 1; -1 is the last)."""
        name = str(wanted)
        if name not in self.names and name.strip().removeprefix("-").isdecimal():
            number = int(name)
            if 0 < abs(number) <= len(self.names):
                return self.names[number - (number > 0)]
        return self.counterparts([name])[0]

    def columns(self, wanted: Iterable[str]) -> list[str]:
        """``column`` of each name, or of each in a list that commas separate."""
        lists = ([text] if text.strip() in self.names else text.split(",") for text in wanted)
        return [self.column(name) for names in lists for name in names]

    def counterparts(self, wanted: Sequence[str], taken: Collection[str] = ()) -> list[str]:
        """The columns of these names, in any case, unless ``taken`` has a name in that case."""
        present = set(self.names)
        if (renamed := self._column_headed_1()) and renamed not in taken:
            wanted = [renamed if name == "1" else name for name in wanted]
        if present.issuperset(wanted):
            return list(wanted)
        alike, claimed = dict[str, list[str]](), set(taken)
        for name in self.names:
            if name not in claimed:
                alike.setdefault(folded(name), []).append(name)
        found = [[name] if name in present else alike.get(folded(name), []) for name in wanted]
        if absent := [name for name, each in zip(wanted, found, strict=True) if len(each) != 1]:
            raise self._absence(absent)
        return [each[0] for each in found]

    def _column_headed_1(self) -> str | None:
        """In the header ",0,1", the unnamed index takes the name "1" from the third column."""
        renamed = (name for name in self.names if name.startswith("1 ("))
        return next(renamed, None) if "1" in self.unnamed else None

    def _absence(self, absent: list[str]) -> ReadError:
        cause = f"{self.label} has no column {_some(absent, ' or ', most=3)}."
        if not self.named:
            cause += f" It has no header, so its columns go by number, 1 to {len(self.names)}."
            return ReadError(cause, *["header", "skip"] * bool(self.style))
        by_case = {folded(name): name for name in self.names}
        near = [by_case[name] for name in difflib.get_close_matches(folded(absent[0]), by_case)]
        advice = f"Did you mean {_some(near, ' or ')}?" if near else f"It has {_some(self.names)}."
        may_be_data = self.style and len(absent) > 1 and not near
        return ReadError(f"{cause} {advice}", *["header"] * bool(may_be_data))

    @contextmanager
    def locating_bad_cells(self, *settings: str) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            shown = repr(error.value)
            shown = shown[:60] + "..." * (len(shown) > 60)
            raise ReadError(
                f"{self.label}, {self._locate(error.column, error.value)}, column "
                f"{error.column!r}: {shown} is not {error.expected}.",
                *settings,
            ) from None

    def _locate(self, name: str, value: Any) -> str:
        if self.find_line:
            return self.find_line(self.names.index(name), value)
        cells = itertools.chain.from_iterable(b[name].to_pylist() for b in self.batches([name]))
        return next((f"row {row}" for row, cell in enumerate(cells, 1) if cell == value), "a row")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _some(names: Sequence[str], joint: str = ", ", most: int = 12) -> str:
    others = f"{joint}{len(names) - most:,} more" if len(names) > most else ""
    return joint.join(map(repr, names[:most])) + others


def file_source(
    label: str,
    header: Sequence[str],
    batches: Callable[[list[str], Sequence[str]], Iterable[pa.Table]],
    **facts: Any,
) -> Source:
    """A column without a name goes by its number, and a name that repeats gains one.

    ``batches`` is given all the columns' names, and then those that are wanted.
    """
    if len(header) > MOST_COLUMNS:
        raise ReadError(f"{label} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
    distinct: dict[str, bool] = {}
    for number, given in enumerate(header, start=1):
        name = given.strip() or str(number)
        while name in distinct:
            name = f"{name} ({number})"
        distinct[name] = bool(given.strip())
    names, unnamed = list(distinct), {name for name, given in distinct.items() if not given}
    return Source(label, names, lambda wanted: batches(names, wanted), unnamed=unnamed, **facts)
