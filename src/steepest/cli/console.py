"""Lines for the user. Names from their files never reach the terminal as control codes."""

import re
import sys
from collections.abc import Sequence
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_OPTIONS = {
    "header": "--header or --no-header",
    "quotes": "--no-quotes",
    "date_order": "--day-first, --month-first or --year-first",
    "column_types": "--categorical or --drop",
    "learning_rate_init": "--rate",
    "max_iter": "--epochs",
    "sample_weight": "--weight",
    "tweedie_power": "--tweedie-power",
    "X_val": "--validation",
}
_PARAMETER = re.compile("|".join(rf"(?<!['\w]){name}\b" for name in _OPTIONS if "_" in name))


def say(line: str = "", file: TextIO | None = None) -> None:
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    text = _CONTROL.sub(" ", line).encode(encoding, "backslashreplace").decode(encoding)
    print(text.rstrip(), file=file, flush=True)


def note(line: str) -> None:
    """For a command whose standard output is data."""
    say(line, sys.stderr)


def complain(line: str) -> None:
    note(f"steepest: {line}")


def columns(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    widths = [min(40, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        say("  " + "  ".join(cells))


def explain(trouble: BaseException | str) -> str:
    """A message of the library's, with the command's options in place of Python's parameters."""
    if isinstance(trouble, OSError) and trouble.filename:
        return f"{trouble.filename}: {trouble.strerror}."
    if settings := getattr(trouble, "settings", ()):
        options = ", or ".join(_OPTIONS.get(setting, f"--{setting}") for setting in settings)
        return f"{getattr(trouble, 'cause', trouble)} See {options}."
    return _PARAMETER.sub(lambda name: _OPTIONS[name[0]], str(trouble)) or "Out of memory."
