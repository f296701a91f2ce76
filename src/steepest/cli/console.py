"""Lines for the user. Names from their files never reach the terminal as control codes."""

import re
import sys
from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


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
    widths = [min(40, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    for row in rows:
        say(
            "  "
            + "  ".join(
                c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True)
            )
        )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)
