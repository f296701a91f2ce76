"""Split the lines of a text file into cells, and find the separator that does so best."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...support.words import count
from ..errors import ReadError
from ..parsing.cells import PADDING
from ..parsing.numbers import ANY_NUMBER
from ..source import folded

LONGEST_ROW = 1 << 22
WHITE_SPACE, NO_SEPARATOR = " ", "\x1f"
# In order of preference, because a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_NUMBER = re.compile(ANY_NUMBER, re.ASCII)
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))


class Expected(NamedTuple):
    """What is known of a table from a model's training file, or from its target's name."""

    names: Collection[str] = ()
    header: bool = True
    separator: str = ","
    missing: tuple[str, ...] = ()
    quotes: bool = True
    one_column: bool = False  # Whether a single column would be enough.


class Row(NamedTuple):
    line: int  # The number of its first line, from 1.
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        """Whether it has no letter or digit: it is empty, or a rule such as -----."""
        return not re.search(r"[^\W_]", "".join(self.cells))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and self.cells[0].lstrip().startswith("#")

    @property
    def height(self) -> int:
        """How many lines it takes up."""
        return 1 + "".join(self.cells).count("\n")

    @property
    def distinct(self) -> int:
        """How many different cells it has, apart from empty ones."""
        return len({cell.strip() for cell in self.cells} - {""})


def is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell.strip(PADDING)))


def is_stray_comment(row: Row, width: int, separator: str) -> bool:
    """A comment among a table's rows. Outside aligned columns, #1 or #ff0000 may start a row."""
    if len(row.cells) == width or not row.is_comment:
        return False
    return separator == WHITE_SPACE or not row.cells[0].lstrip()[1:2].isalnum()


def split(
    lines: Iterable[str],
    separator: str,
    first_line: int = 1,
    quote: str | None = '"',
    escape: str | None = None,
) -> Iterator[Row]:
    if separator == WHITE_SPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        escapechar=escape,
        skipinitialspace=True,
    )
    line = first_line
    for cells in reader:
        yield Row(line, cells)
        line = first_line + reader.line_num


def ragged_row(label: str, row: Row, width: int, separator: str, *settings: str) -> ReadError:
    hint = "Is a separator or a quote astray, or the file cut off?"
    if row.distinct == 1:
        hint = "Is it a title, a footer, or the start of a second table?"
    return ReadError(
        f"{label}, line {row.line} has {count(len(row.cells), 'cell')} where the table has "
        f"{width}: {separator.join(row.cells)[:60]!r}. {hint}",
        *settings,
    )


def rows_of(lines: Iterable[str], separator: str, quotes: bool, first_line: int = 1) -> list[Row]:
    """All rows but the blank lines."""
    rows = split(lines, separator, first_line, '"' if quotes else None)
    return [row for row in rows if len(row.cells) > 1 or not row.is_blank]


def longest_run(rows: Sequence[Row]) -> range:
    """The longest run of rows with one number of cells, of more than one cell if there is any."""
    runs, start = [], 0
    for width, group in itertools.groupby(rows, key=lambda row: len(row.cells)):
        comments = [row.is_comment for row in group]
        run = range(start, start := start + len(comments))
        runs.append(((width > 1, comments.count(False), width), run))
    return max(runs, key=lambda pair: pair[0])[1] if runs else range(0)


def guess_separator(lines: Sequence[str], expected: Expected) -> str:
    best = _most_even_separator(lines, expected)
    if not expected.one_column:
        return best
    # The cells of a lone column may hold spaces or commas, so only its name can vouch for a split.
    names = set(map(folded, expected.names))
    for separator in (NO_SEPARATOR, best):
        cells = (cell for row in rows_of(lines, separator, expected.quotes) for cell in row.cells)
        if any(folded(cell.strip(PADDING)) in names for cell in cells):
            return separator
    return expected.separator


def _most_even_separator(lines: Sequence[str], expected: Expected) -> str:
    """The one that gives most lines of one width and, among equals, most numbers."""
    text = "".join(lines)

    def evidence(separator: str) -> tuple[int, int]:
        rows = rows_of(lines, separator, expected.quotes)
        last = rows[longest_run(rows)[-1]].cells if rows else []
        even = sum(row.height for row in rows if len(row.cells) == len(last) > 1)
        return even, sum(map(is_number, last[:200])) * bool(even)

    found = {separator: evidence(separator) for separator in _SEPARATORS if separator in text}
    best = max(found, key=found.__getitem__, default=",")
    rows, numbers = found.get(best, (0, 0))
    spaced = evidence(WHITE_SPACE) if " " in text or "\t" in text else (0, 0)
    # Cells may hold spaces, so white space must also find as many numbers, or twice the lines.
    if spaced > (rows, numbers) and (spaced[1] >= numbers or spaced[0] > 2 * rows):
        return WHITE_SPACE
    return best if rows else NO_SEPARATOR
