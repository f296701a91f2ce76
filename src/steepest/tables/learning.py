"""Learn a schema from a table's first rows."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .errors import ReadError
from .inference import infer_columns
from .schema import TYPE_NAMES, Column, Schema, Style
from .source import Source
from .target import choose_task
from .typed import typed_table

_ID_NAME = re.compile(r"(?i:(.*[_\s.-])?(id|index|idx|row|uuid|unnamed: 0))|.*[a-z](Id|ID)")
_FEWEST_IDS = 20


class Learned(NamedTuple):
    schema: Schema
    notes: dict[str, str]
    classifies: bool


def looks_like_id(name: str) -> bool:
    """
    >>> [looks_like_id(name) for name in ("ID", "patient_id", "PassengerId", "paid")]
    [True, True, True, False]
    """
    return bool(_ID_NAME.fullmatch(name))


def asked_columns(source: Source, column_types: Mapping[Any, str]) -> dict[str, Column]:
    """The user's ``column_types``, by name. A frame's columns count from 0, and a file's from 1."""
    if unknown := set(column_types.values()) - set(TYPE_NAMES):
        raise ValueError(f"column_types has {unknown}. Choose from {', '.join(TYPE_NAMES)}.")
    name_of = {name: name for name in source.names}
    if not source.settings.path:
        name_of = {str(place): name for place, name in enumerate(source.names)} | name_of
        if strangers := set(map(str, column_types)) - set(name_of):
            raise ValueError(f"column_types names {strangers}, which X does not have.")
    asked = {
        name_of.get(str(key)) or source.column(key): kind for key, kind in column_types.items()
    }
    return {name: Column(name, **TYPE_NAMES[kind]) for name, kind in asked.items()}


def given_style(source: Source) -> Style:
    """The source's style, with a decimal mark only if the user gave one."""
    given = source.settings
    return (source.style or Style())._replace(decimal=given.decimal or "", missing=given.missing)


def learn_schema(
    source: Source,
    head: pa.Table,
    whole: bool,
    asked: Mapping[str, Column],
    target: str | None,
    classifies: bool | None,
    threads: int,
) -> Learned:
    """If ``classifies`` is None, the target's cells decide."""
    wanted = {name: asked.get(name) or Column(name, "") for name in source.names}
    if target and classifies is False and wanted[target].kind != "number":
        wanted[target] = Column(target, "number")
    style = given_style(source)
    inferred = infer_columns(
        head, list(wanted.values()), style, source.settings.date_order, threads
    )
    style, notes = style._replace(decimal=inferred.decimal), inferred.notes
    columns, column, place = inferred.columns, None, 0
    if target:
        place = source.names.index(target)
        column = columns.pop(place)
        classifies, column = choose_task(head, column, style, classifies, whole, target in asked)
    notes |= {name: "as asked" for name, each in asked.items() if each.kind == "ignore"}
    schema = Schema(tuple(columns), source.named or bool(source.style), style, column, place)
    if not schema.used:
        cause = f"{source.label} has no column left to learn from."
        raise ReadError(cause, "separator" if source.style and not asked else "column_types")
    guessed = (each for each in schema.used if each.name not in asked)
    ids = {each.name: why for each in guessed if (why := _why_an_id(source, head, each, style))}
    if len(ids) < len(schema.used):
        schema, notes = schema.without(ids), notes | ids
    return Learned(schema, notes, bool(classifies))


def _why_an_id(source: Source, head: pa.Table, column: Column, style: Style) -> str:
    """Only a column's name, or its lack of one, can say that it just labels the rows."""
    name = column.name
    nameless = name in source.unnamed and (name == source.names[0] or name.startswith("__"))
    if column.kind in ("date", "vector") or not (nameless or looks_like_id(name)):
        return ""
    cells = typed_table(head, [column], style, 1)[0].drop_null()
    numbers = np.asarray(cells) if column.kind == "number" else None
    if not len(cells) or (numbers is not None and (numbers != numbers.round()).any()):
        return ""
    all_differ = len(cells.unique()) == len(cells)
    if nameless and source.named:
        return "the saved index" if all_differ or numbers is not None else ""
    # With no header at all, no column has a name, so this one must also count the rows.
    counts = numbers is not None and numbers.min() <= 1 and np.ptp(numbers) == len(numbers) - 1
    return "an id" if all_differ and len(cells) >= _FEWEST_IDS and (counts or not nameless) else ""
