"""All that fitting learned about reading a table. It is saved with the model."""

import dataclasses
import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from .parsing.dates import ORDERS, USUAL_FIRST_YEAR

# The names that ``column_types`` uses, and what each says about a column.
TYPE_NAMES: dict[str, dict[str, Any]] = {
    "number": {"kind": "number"},
    "comma_number": {"kind": "number", "decimal": ","},
    "date": {"kind": "date"},
    **{f"{order}_first_date": {"kind": "date", "date_order": order} for order in ORDERS},
    **{kind: {"kind": kind} for kind in ("category", "text", "vector", "ignore")},
}


class Column(NamedTuple):
    """How one column is read.

    ``kind`` is "number", "date", "category", "text", "vector" or "ignore". A target may also be a
    "label", which is a category in which NA is a class.
    """

    name: str
    kind: str
    decimal: str = ""  # Empty if the cells showed none, and then the file's mark applies.
    unit: str = ""  # A word that follows each number, such as "kg".
    date_order: str = ""  # "day", "month" or "year". Empty if the cells needed none.
    first_year: int = USUAL_FIRST_YEAR  # Two-digit years lie in the century that starts here.
    zone: str = ""  # Times that have a time zone are converted to this one.
    size: int = 0  # How many numbers a vector holds.

    @property
    def type_name(self) -> str:
        if self.kind == "date" and self.date_order:
            return f"{self.date_order}_first_date"
        return "comma_number" if (self.kind, self.decimal) == ("number", ",") else self.kind


class Style(NamedTuple):
    """How the training file was written.

    Its encoding is left out. Legacy encodings accept almost any bytes, so one that was applied
    to a later file in UTF-8 would garble it without an error.
    """

    header: bool = True
    separator: str = ","
    decimal: str = "."
    missing: tuple[str, ...] = ()  # The user's own spellings of a missing value.
    quotes: bool = True


@dataclasses.dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # Every column but the target, in order.
    named: bool = True  # If not, the columns are called "0", "1" and so on.
    style: Style = dataclasses.field(default_factory=Style)
    target: Column | None = None  # Known if it was one of the table's columns.
    target_place: int = 0
    event: str = ""  # Which of two classes a threshold, or a figure such as precision, is about.

    @functools.cached_property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind != "ignore")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def column_types(self) -> dict[str, str]:
        return {column.name: column.type_name for column in self.columns}

    def without(self, names: Collection[str]) -> "Schema":
        """The same, but these columns are not read, and new rows need not have them."""
        unwanted = set(names)
        columns = (Column(c.name, "ignore") if c.name in unwanted else c for c in self.columns)
        return dataclasses.replace(self, columns=tuple(columns))

    @classmethod
    def of_numbers(cls, count: int, names: Sequence[str] | None = None) -> "Schema":
        """For a model that takes a matrix."""
        labels = range(count) if names is None else names
        return cls(tuple(Column(str(name), "number") for name in labels), names is not None)

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [_describe(column) for column in self.columns],
            "named": self.named,
            "style": self.style._asdict() | {"missing": list(self.style.missing)},
            "target": self.target and _describe(self.target),
            "target_place": self.target_place,
            "event": self.event,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        style = Style(*(saved["style"][field] for field in Style._fields))
        return cls(
            tuple(map(_restore, saved["columns"])),
            bool(saved["named"]),
            style._replace(missing=tuple(style.missing)),
            saved["target"] and _restore(saved["target"]),
            int(saved["target_place"]),
            str(saved["event"]),
        )

    @classmethod
    def from_format_1(cls, header: dict[str, Any]) -> "Schema":
        """From the header of a model file that was saved before there were schemas."""
        if "facts" not in header:
            return cls.of_numbers(header["inputs"], header["names"])
        types, origin = header["facts"]["column_types_"], header["origin"]
        columns = tuple(Column(name, **TYPE_NAMES[kind]) for name, kind in types.items())
        commas = any(column.decimal == "," for column in columns)
        style = Style(
            origin.get("header", True),
            # Python's fit recorded no separator, and decimal commas go with semicolons.
            origin.get("separator", ";" if commas else ",") or ",",
            missing=tuple(origin.get("missing", ())),
        )
        schema = cls(columns, header["names"] is not None, style)
        if "target" not in origin:
            return schema
        name, kind = origin["target"], origin["target_kind"]
        target = Column(name, **TYPE_NAMES.get(kind, {"kind": kind}))
        return dataclasses.replace(
            schema, target=target, target_place=origin["columns"].index(name)
        )


def _describe(column: Column) -> dict[str, Any]:
    defaults = Column._field_defaults
    return {key: value for key, value in column._asdict().items() if value != defaults.get(key)}


def _restore(saved: dict[str, Any]) -> Column:
    column = Column(**saved)
    known = column.type_name in TYPE_NAMES or column.kind == "label"
    if not (known and column.decimal in ("", ".", ",") and isinstance(column.name, str)):
        raise ValueError(f"unknown kind of column: {saved}")
    return column
