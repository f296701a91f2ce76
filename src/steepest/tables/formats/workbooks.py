"""A sheet as CSV text. Spreadsheets have titles and stray cells too, so the same rules apply."""

import csv
import datetime
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from ...support.words import count
from ..errors import ReadError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*?(?:/>|>.*?</c>)', re.S)
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
# A cell is stray if this many empty rows or columns lie between it and the others.
_FAR = 1000


def sheet_as_text(path: Path, wanted: str | None) -> tuple[str, list[str]]:
    """The named sheet, or else the visible one with most filled cells; and notes for the user."""
    try:
        import python_calamine as calamine
    except ImportError as error:
        raise ImportError(f"Reading {path} needs the extra steepest[excel].") from error
    try:
        content, strays = _without_stray_cells(path)
        book = calamine.CalamineWorkbook.from_object(content)
        if wanted and wanted not in book.sheet_names:
            raise ReadError(f"{path} has no sheet {wanted!r}. It has {book.sheet_names}.", "sheet")
        shown = calamine.SheetVisibleEnum.Visible
        visible = [each.name for each in book.sheets_metadata if each.visible == shown]
        names = [wanted] if wanted else visible or book.sheet_names
        sheets = ((name, _cells(book, name, path.suffix.lower() != ".ods")) for name in names)
        name, rows = max(sheets, key=lambda pair: sum(len(r) - r.count("") for r in pair[1]))
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ReadError(f"{path} cannot be read as a workbook: {error}") from error
    notes = [f"Read the sheet with most filled cells, {name!r}."] * (len(names) > 1)
    notes += [f"Skipped {count(strays, 'cell')} far from all others."] * bool(strays)
    text = io.StringIO()
    csv.writer(text).writerows(map(_text, row) for row in _table_in(rows, path))
    return text.getvalue(), notes


def _cells(book: Any, name: str, may_merge: bool) -> list[list[Any]]:
    """A cell that is merged down several rows gives its value to each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=may_merge)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if may_merge else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _table_in(rows: list[list[Any]], path: Path) -> list[tuple[Any, ...]]:
    """Without the columns that are empty, or hold only one cell that is alone in its row."""
    columns = []
    for cells in zip(*rows, strict=True):
        filled = [row for row, cell in zip(rows, cells, strict=True) if cell != ""]
        if len(filled) > 1 or any(len(row) - row.count("") > 1 for row in filled):
            _refuse_early_dates(cells, path)
            columns.append(cells)
    table = list(zip(*columns, strict=True))
    while table and all(cell == "" for cell in table[-1]):
        table.pop()
    return table


def _refuse_early_dates(cells: tuple[Any, ...], path: Path) -> None:
    """Of a date before 1900, the workbook's reader gives only the time of day."""
    kinds = set(map(type, cells))
    if datetime.time not in kinds:
        return
    times = {cell for cell in cells if isinstance(cell, datetime.time)}
    if kinds & {datetime.date, datetime.datetime} or times == {datetime.time()}:
        line = next(number for number, cell in enumerate(cells, 1) if cell in times)
        raise ReadError(
            f"{path}, row {line} has a date before 1900, which a workbook cannot hold reliably. "
            "Save the sheet as CSV, or format the dates as text."
        )


def _text(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return int(cell)
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell


def _without_stray_cells(path: Path) -> tuple[Any, int]:
    """The reader fills the rectangle around a sheet's cells, so one far cell costs gigabytes."""
    if not zipfile.is_zipfile(path):
        return path, 0
    with zipfile.ZipFile(path) as book:
        sparse = {part.filename for part in book.infolist() if _is_sparse(book, part)}
        if not sparse:
            return path, 0
        mended, strays = io.BytesIO(), 0
        with zipfile.ZipFile(mended, "w") as copy:
            for name in book.namelist():
                content = book.read(name)
                if name in sparse:
                    content, dropped = _drop_far_cells(content)
                    strays += dropped
                copy.writestr(name, content)
    mended.seek(0)
    return mended, strays


def _is_sparse(book: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    with book.open(part) as file:
        extent = _EXTENT.search(file.read(4096))
    area = _column_number(extent[1]) * int(extent[2]) if extent else 0
    return area > part.file_size + _FAR**2


def _drop_far_cells(sheet: bytes) -> tuple[bytes, int]:
    places = [(_column_number(cell[1]), int(cell[2])) for cell in _CELL.finditer(sheet)]
    last_column, last_row = (len({place[axis] for place in places}) + _FAR for axis in (0, 1))

    def is_far(cell: re.Match[bytes]) -> bool:
        return _column_number(cell[1]) > last_column or int(cell[2]) > last_row

    filled = sum(is_far(cell) and cell[0].endswith(b"</c>") for cell in _CELL.finditer(sheet))
    return _CELL.sub(lambda cell: b"" if is_far(cell) else cell[0], sheet), filled


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
