"""Weka's ARFF: a list of attributes, and then rows that commas separate."""

import re
from collections.abc import Iterable

from .layout import Layout
from .lines import Row

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""")


def is_arff(lines: Iterable[str]) -> bool:
    statements = (line.strip().lower() for line in lines if line.strip()[:1] not in ("", "%"))
    return next(statements, "").startswith("@relation")


def arff_layout(lines: Iterable[str]) -> Layout | None:
    names = []
    for number, line in enumerate(lines, start=1):
        if attribute := _ATTRIBUTE.match(line):
            names.append("".join(filter(None, attribute.groups())))
        elif line.strip().lower().startswith("@data"):
            return Layout(names, Row(number, names), number + 1, [], [])
    return None
