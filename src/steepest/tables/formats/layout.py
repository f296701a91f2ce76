"""From the first lines of a text file, find its header and its first row of data.

The table is the longest run of lines with one number of cells. What lies above it is skipped,
unless it looks like the table's own rows.
"""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import ReadError
from ..parsing.cells import PADDING, blanked
from ..parsing.numbers import ANY_NUMBER, unadorned
from ..source import folded
from .lines import WHITE_SPACE, Expected, Row, is_number, is_stray_comment, longest_run, ragged_row

_DATE = r"^\d{1,4}[-/.年]\d\d?([-/.月]\d|$)|^\d\d?:\d\d|^\d\d?[- ][A-Za-z]{3,9}[- ]\d\d"
_SAMPLE_CELLS, _SAMPLE_ROWS = 20_000, 100
_QUANTITY, _EMPTY, _WORD = 1, 0, -1


class Layout(NamedTuple):
    names: list[str]  # An empty string for each column that has none.
    header: Row | None
    first_line: int  # Where the data starts.
    skipped: list[Row]
    quantities: list[int]  # The places of the columns that hold numbers or dates.


def _classify(rows: Sequence[Row], width: int, missing: Collection[str]) -> np.ndarray:
    """For each cell, whether it is a quantity (a number or a date), empty, or a word."""
    cells = [cell for row in rows for cell in (row.cells + [""] * width)[:width]]
    text = unadorned(blanked(pa.array(cells, pa.string()), missing))
    quantity = pc.match_substring_regex(text, f"{ANY_NUMBER}|{_DATE}")
    classes = pc.if_else(quantity, _QUANTITY, _WORD).fill_null(_EMPTY)
    return np.asarray(classes).reshape(len(rows), width)


def _without_stray_comments(rows: list[Row], separator: str) -> list[Row]:
    """Once the table has begun, a comment must not cut its run of rows short."""
    width = len(rows[longest_run(rows).start].cells)
    begun = (n for n, row in enumerate(rows) if len(row.cells) == width and not row.is_comment)
    top = next(begun, len(rows))
    return rows[:top] + [row for row in rows[top:] if not is_stray_comment(row, width, separator)]


class Sample:
    """A file's first rows, each judged by what it holds in the table's columns of quantities."""

    def __init__(self, label: str, rows: list[Row], separator: str, expected: Expected) -> None:
        rows = _without_stray_comments(rows, separator)
        self._label, self._rows, self._separator, self._expected = label, rows, separator, expected
        self._run = run = longest_run(rows)
        self._width = width = len(rows[run.start].cells)
        enough = min(_SAMPLE_ROWS, _SAMPLE_CELLS // width + 3)
        filled = [rows[n] for n in run if not rows[n].is_blank]
        spread = filled[len(filled) // 2 :: len(filled) // (2 * enough) + 1]
        # The run's lower half is surely data. Columns of quantities have few words there.
        lower = _classify(spread, width, expected.missing)
        self._quantities = np.flatnonzero((lower == _QUANTITY).sum(0) > 9 * (lower == _WORD).sum(0))
        self._top = run[:enough]  # The rows among which a header may lie.
        # A row of half the width or less is no row of this table, and needs no closer look.
        judged = [n for n in range(self._top.stop) if 2 * len(rows[n].cells) > width]
        classes = _classify([rows[n] for n in judged], width, expected.missing)[:, self._quantities]
        # For each row, how many words and how many numbers it has in the columns of quantities.
        self._words, self._numbers = np.zeros((2, len(rows)), int)
        self._words[judged] = (classes == _WORD).sum(1)
        self._numbers[judged] = (classes == _QUANTITY).sum(1)

    def layout(self, header: bool | None, starts_here: bool) -> Layout:
        """``starts_here`` means that the user has skipped all lines above the table."""
        rows, start = self._rows, self._run.start
        head = None if header is False else self._find_header(bool(header), starts_here)
        self._refuse_rows_above(head, starts_here)
        if head is not None:
            start = max(start, head + 1 + self._count_lines_of_units(head + 1))
        names = [""] * self._width if head is None else self._names(head, start)
        skipped = [row for n, row in enumerate(rows[:start]) if n != head and not row.is_blank]
        first_line = rows[start - 1].line + rows[start - 1].height if start else 1
        header_row = None if head is None else rows[head]
        return Layout(names, header_row, first_line, skipped, self._quantities.tolist())

    def _count_lines_of_units(self, first: int) -> int:
        """How many lines under the header describe the columns, by their units or types."""
        if self._words[first : first + 1].sum() < 2:  # One word alone is a bad cell.
            return 0
        lines = range(first, self._top.stop)
        return len(list(itertools.takewhile(self._is_unlike_the_rows_below, lines)))

    def _is_unlike_the_rows_below(self, n: int) -> bool:
        """It has no number, and none of its cells comes again in the same column."""
        filled = {(place, cell) for place, cell in enumerate(self._rows[n].cells) if cell.strip()}
        below = (enumerate(row.cells) for row in self._rows[n + 1 : self._run.stop])
        return bool(filled) and not self._numbers[n] and all(map(filled.isdisjoint, below))

    def _is_wordy(self, n: int) -> bool:
        """It has words, and no number, where the table has numbers."""
        return bool(self._words[n] and not self._numbers[n])

    def _is_title(self, n: int) -> bool:
        """A comment, or a few words that a spreadsheet has padded to the table's width."""
        row = self._rows[n]
        return not self._numbers[n] and (row.is_comment or 2 * row.distinct <= self._width)

    def _find_header(self, is_certain: bool, starts_here: bool) -> int | None:
        """Of the lines that could be the header, the one with known names, or else most names."""
        rows, start = self._rows, self._run.start
        titles = [] if starts_here else list(itertools.takewhile(self._is_title, self._top))
        first = start + len(titles) if len(titles) < len(self._top) else start
        candidates = [n for n in titles if self._is_wordy(n) or self._has_expected_name(n)]
        if self._is_header(first):
            candidates.append(first)
        if not starts_here:
            candidates += itertools.takewhile(self._is_wordy, range(first, self._top.stop))
        if start and self._is_uneven_header(start - 1) and (starts_here or not candidates):
            return start - 1
        if not candidates:  # A line of units may stand between the names and aligned columns.
            above = itertools.takewhile(self._is_wordy, reversed(range(start)))
            named = (n for n in above if self._has_expected_name(n))
            as_wide = (n for n in named if len(rows[n].cells) == self._width)
            return next(as_wide, first if is_certain else None)
        return max(
            candidates,
            key=lambda n: (self._has_expected_name(n), not self._is_title(n), rows[n].distinct),
        )

    def _is_header(self, n: int) -> bool:
        """Whether the table's first line differs from its rows as a header does."""
        if self._has_expected_name(n) or self._is_wordy(n):
            return True
        if not self._expected.header:
            return False
        if self._words[n]:
            return True
        cells, below = self._rows[n].cells, self._rows[n + 1 : self._run.stop]
        texts = np.setdiff1d(np.arange(self._width), self._quantities)
        levels = {place: {row.cells[place] for row in below} for place in texts if cells[place]}
        if any(cells[place] in levels[place] for place in levels):
            return False
        if not self._numbers[n]:
            return not any(cells[place].strip() for place in self._quantities)
        # It has numbers, so it is a header only if it has a new word in a column of few levels.
        stands_out = any(0 < 10 * len(each) <= len(below) for each in levels.values())
        return stands_out or self._numbers_are_names(n)

    def _numbers_are_names(self, n: int) -> bool:
        """Years, wavelengths or 0, 1, 2... rise along their line, as they do along no other."""

        def steps(row: Row) -> np.ndarray:
            cells = (row.cells[place].strip(PADDING) for place in self._quantities)
            return np.diff([float(c) for c in cells if c.replace(".", "", 1).isdecimal()])

        rises, below = steps(self._rows[n]), self._rows[n + 1 : self._run.stop]
        if len(rises) < 2 or not below or rises.min() <= 0:
            return False
        if np.ptp(rises) < 1e-6 and not any(np.array_equal(steps(row), rises) for row in below):
            return True
        if len(below) < 20 or any((steps(row) > 0).all() for row in below):
            return False
        raise ReadError(
            f"{self._label}, line {self._rows[n].line} could be a header of numbers or a row.",
            "header",
        )

    def _has_expected_name(self, n: int) -> bool:
        """Whether the line has a name that is expected. A row could hold a number by chance.

        So a name that is a number counts only if all the expected names are in the line.
        """
        wanted = set(map(folded, self._expected.names))
        found = wanted.intersection(folded(cell.strip(PADDING)) for cell in self._rows[n].cells)
        if len(found) == len(wanted) == 1 and (name := min(found)).isdecimal():
            return int(name) > self._width  # A smaller number asks for a column by its place.
        return len(found) == len(wanted) > 1 or not all(map(is_number, found))

    def _is_uneven_header(self, n: int) -> bool:
        """A header may be one name short, end in a separator, or follow a # as NumPy writes it."""
        row = self._rows[n]
        if any(map(is_number, row.cells)) and not self._has_expected_name(n):
            return False
        if len(row.cells) == self._width + 1:
            return row.cells[0] == "#" or not row.cells[-1].strip()
        return len(row.cells) == self._width - 1 and not row.is_comment

    def _refuse_rows_above(self, head: int | None, starts_here: bool) -> None:
        """A broken line cuts the run short, and the rows or header above it must not be lost."""
        unsure = head is None or not (self._is_wordy(head) or self._has_expected_name(head))
        for n, row in enumerate(self._rows[: self._run.start]):
            as_wide, has_numbers = len(row.cells) == self._width, self._numbers[n] > self._words[n]
            # Lines of prose often have as many words as the table has columns.
            may_be_header = as_wide and unsure and self._separator != WHITE_SPACE
            belongs = starts_here or may_be_header or (has_numbers and (as_wide or unsure))
            if belongs and n != head and not row.is_comment:
                ragged = next(each for each in self._rows[n:] if len(each.cells) != self._width)
                raise ragged_row(self._label, ragged, self._width, self._separator, "skip")

    def _names(self, head: int, start: int) -> list[str]:
        names = [cell.strip(PADDING) for cell in self._rows[head].cells]
        if len(names) > self._width:
            return names[1:] if names[-1] else names[:-1]
        if len(names) == self._width:
            return [names[0].removeprefix("# "), *names[1:]]
        data = [row.cells for row in self._rows[start : self._run.stop] if not row.is_blank]
        firsts, lasts = [cells[0].strip() for cells in data], [cells[-1].strip() for cells in data]
        if not any(lasts):  # Each row ends in a separator.
            return [*names, ""]
        # R and pandas write a label before each row: a word, a date, or a number of its own.
        counted = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
        if all(lasts) and (counted or not any(map(is_number, firsts))):
            return ["", *names]
        raise ReadError(
            f"{self._label}, line {self._rows[head].line}: the header has {len(names)} names for "
            f"{self._width} columns, and could lack the first or the last. Add the name or, if "
            "this line is a title, skip it.",
            "skip",
        )
