"""Weka's ARFF: a list of attributes, and then rows that commas separate."""

import re
from collections.abc import Iterable, Iterator

from ..errors import ReadError
from .layout import Layout
from .lines import Row
from .text_file import TextFile

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""")


def is_arff(lines: Iterable[str]) -> bool:
    statements = (line.strip().lower() for line in lines if line.strip()[:1] not in ("", "%"))
    return next(statements, "").startswith("@relation")


def without_comments(lines: Iterable[str]) -> Iterator[str]:
    """Each comment becomes a blank line, so that the other lines keep their numbers."""
    return ("\n" if line.lstrip().startswith("%") else line for line in lines)


def arff_layout(text: TextFile) -> Layout:
    names, lines = [], text.lines()
    for number, line in enumerate(lines, start=1):
        if attribute := _ATTRIBUTE.match(line):
            names.append("".join(filter(None, attribute.groups())))
        elif line.strip().lower().startswith("@data") and names:
            if next((each for each in lines if each.strip()), "").startswith("{"):
                raise ReadError(f"{text.label} is sparse ARFF, which is not supported.")
            return Layout(names, Row(number, names), number + 1, [], [])
    raise ReadError(f"{text.label} is ARFF, but lacks its attributes or its @data line.")
