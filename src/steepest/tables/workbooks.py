"""A sheet as CSV text. Spreadsheets have titles and stray cells too, so they take the same road."""

import csv
import datetime
import io
from pathlib import Path
from typing import Any

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def sheet_as_text(path: Path, sheet: str | None) -> tuple[str, list[str]]:
    """The named sheet or else the largest, and notes for the user."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise ImportError(f"Reading {path} needs the extra steepest[excel].") from error
    try:
        book = CalamineWorkbook.from_path(path)
        if sheet and sheet not in book.sheet_names:
            raise ValueError(f"{path} has no sheet {sheet!r}. It has {book.sheet_names}.")
        names = [sheet] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        chosen = max(sheets, key=lambda each: each.height * each.width)
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from error
    text = io.StringIO()
    csv.writer(text).writerows(map(_text, row) for row in chosen.to_python(skip_empty_area=False))
    note = f"Read the largest sheet, {chosen.name!r}; --sheet picks another."
    return text.getvalue(), [note] * (len(names) > 1)


def _text(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return int(cell)
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
