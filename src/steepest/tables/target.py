"""A table's target column: its values, its task, and what looks amiss in it."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from .errors import BadCell, ReadError
from .frames import to_arrow
from .inference import infer_columns
from .parsing.cells import MISSING_LEVELS, Cells, blanked, decoded, is_string, trimmed
from .parsing.levels import as_levels
from .parsing.numbers import as_numbers, plain_numbers
from .schema import Column, Style
from .source import Source
from .typed import each_column

_MOST_WHOLE_NUMBER_CLASSES, _SAMPLE = 20, 1000


def usual_target(source: Source) -> str:
    """The column with a name such as "target", or else the last."""
    named = [name for name in source.names if name not in source.unnamed] or source.names
    return ([n for n in named if n.lower() in ("y", "target", "label", "class")] or named)[-1]


def to_vector(y: Any) -> ndarray:
    """Targets that came beside the table, checked as scikit-learn checks them."""
    from sklearn.utils import check_array, column_or_1d

    # NumPy would turn a nullable integer or boolean into floats, and Arrow does not.
    if hasattr(y, "to_numpy") and getattr(y, "ndim", 1) == 1 and not hasattr(y, "columns"):
        cells = decoded(to_arrow(y))
        if cells.null_count:
            raise ValueError(f"Input y contains NaN or missing values, in {cells.null_count} rows.")
        y = np.asarray(cells)
    return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)


def _as_labels(cells: Cells, kind: str) -> Cells:
    """Class labels as the user wrote them, but for padding."""
    if is_string(cells):
        return trimmed(cells, frozenset([""]) if kind == "label" else MISSING_LEVELS)
    return trimmed(cells, MISSING_LEVELS) if pa.types.is_floating(cells.type) else cells


def read_target(
    raw: pa.Table, column: Column, style: Style, classifies: bool
) -> tuple[ndarray, ndarray]:
    """Which rows have a target, and their targets: numbers, or labels as the user wrote them."""

    def read(cells: Cells, column: Column) -> tuple[ndarray, ndarray]:
        cells = decoded(blanked(cells, style.missing))
        if column.kind != "number" or (classifies and pa.types.is_integer(cells.type)):
            labels = _as_labels(cells, column.kind)
            return np.asarray(labels.is_valid()), np.asarray(labels.drop_null())
        values = np.asarray(as_numbers(cells, column.decimal or style.decimal, column.unit))
        present = ~np.isnan(values)
        bad = present & (np.isinf(values) | classifies & (values != values.round()))
        if bad.any():
            expected = "a whole number" if classifies else "a finite number"
            raise BadCell(cells[int(bad.argmax())].as_py(), expected)
        return present, values[present].astype(np.int64 if classifies else float)

    return each_column(read, raw, [column], 1)[0]


def class_numbers(labels: ndarray, classes: ndarray) -> ndarray:
    """By their text, since 1 in one file is "1" in another. An unknown label gets -1."""
    given, known = pa.array(labels), pa.array(classes)
    exact = pc.index_in(given.cast(pa.string()), known.cast(pa.string()))
    loose = pc.index_in(as_levels(given), as_levels(known))
    return np.asarray(pc.coalesce(exact, loose).fill_null(-1))


def spelled_like(labels: ndarray, training: ndarray) -> ndarray:
    """Another file's labels as training has them, such as True for "TRUE", if all are known."""
    classes = np.unique(training)
    numbers = class_numbers(labels, classes)
    return labels if (numbers < 0).any() else classes[numbers]


def choose_task(
    head: pa.Table, column: Column, style: Style, classifies: bool | None, whole: bool, asked: bool
) -> tuple[bool, Column]:
    """Whether to classify, and how to read the target. ``asked`` means the user gave its kind."""
    subject, cells = f"The target, {column.name!r},", decoded(head[column.name])
    if column.kind not in ("number", "category", "text"):
        raise ReadError(f"{subject} must be numbers or categories, and cannot be left out.")
    if column.kind != "number":
        # Words are categories anyway, so a user who says so means that NA is one.
        literal = asked and is_string(cells) and plain_numbers(cells) is None
        column = Column(column.name, "label" if literal else "category")
    _, values = read_target(head, column, style, classifies=False)
    distinct = len(set(values[:_SAMPLE].tolist()))
    if column.kind != "number" or distinct <= _MOST_WHOLE_NUMBER_CLASSES:
        distinct = len(pa.array(values).unique())
    if whole and distinct < 2:
        raise ReadError(f"{subject} is {values[0] if distinct else 'empty'} in every row.")
    if column.kind != "number":
        if classifies is None and distinct > max(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 2):
            raise ReadError(
                f"{subject} has {distinct:,} different labels in {len(values):,} rows. "
                "Does it hold numbers, or classes?",
                "task",
            )
        return True, column
    integral = bool((values == values.round()).all())
    if classifies is None:
        few = distinct <= max(2, min(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 5))
        classifies = integral and few
    if is_string(cells):  # Labels such as +1, 1.0 and 1,000 stay as they were written.
        sample = trimmed(blanked(cells.slice(0, _SAMPLE), style.missing))
        integral = integral and pc.all(pc.match_substring_regex(sample, r"^-?\d{1,15}$")).as_py()
    return classifies, Column(column.name, "category") if classifies and not integral else column


def choose_event(y: ndarray, asked: str | None) -> str:
    """Of two classes, the one that is asked for; or else 1, true or yes; or else the rarer.

    >>> choose_event(np.array([1, 1, 0]), None), choose_event(np.array(["ok", "ok", "fraud"]), None)
    ('1', 'fraud')
    """
    counted = pc.value_counts(to_arrow(y))
    labels = [str(label) for label in counted.field("values").to_pylist()]
    if asked is not None and not (len(labels) == 2 and asked in labels):
        raise ReadError(f"The event must be one of two classes, and the target has {labels[:5]}.")
    if len(labels) != 2:
        return ""
    rarer = min(zip(counted.field("counts").to_pylist(), labels, strict=True))[1]
    usual = (label for label in labels if label.lower() in ("1", "+1", "1.0", "true", "yes"))
    return asked or next(usual, rarer)


def ends_in_total(head: pa.Table, name: str, style: Style) -> bool:
    """Whether the last row, which says "total" or has empty cells, holds the target's sum."""
    last = (cells[-1].as_py() for cells in head.columns)
    if not any(cell in (None, "") or "total" in str(cell).lower() for cell in last):
        return False
    (column,) = infer_columns(head, [Column(name, "")], style, None, 1).columns
    if column.kind != "number":
        return False
    present, values = read_target(head, column, style._replace(decimal="."), classifies=False)
    if not present[-1] or np.count_nonzero(values) < 5:
        return False
    rest, total = values[:-1], values[-1]
    return bool(abs(total) > abs(rest).max() and np.isclose(total, rest.sum(), rtol=1e-3, atol=0))


def doubts_about_labels(labels: ndarray) -> list[str]:
    spellings = defaultdict(list)
    for label in pa.array(labels).unique().to_pylist():
        spellings[str(label).casefold()].append(repr(label))
    twins = [", ".join(each) for each in spellings.values() if len(each) > 1]
    return [f"Labels that differ only in case are separate classes: {each}." for each in twins[:1]]
