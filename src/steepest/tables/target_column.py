"""A table's target column: its values, its task, and what looks amiss in it."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from . import cells
from .date_cells import DATE_KINDS
from .guessing import guess_kinds
from .kinds import read_as
from .number_cells import NUMBER_PATTERNS, plain_numbers

_MOST_WHOLE_NUMBER_CLASSES, _GLANCE = 20, 1000
# One value that lies this many times farther out than any other decides a squared error alone.
_OUTLYING = 20


def read_target(table: pa.Table, name: str, kind: str, classifies: bool) -> tuple[ndarray, ndarray]:
    """Which rows have a target, and their targets: numbers, or labels as the user wrote them."""
    column: Any = table[name]
    if kind in ("category", "label") or (classifies and pa.types.is_integer(column.type)):
        column = cells.as_labels(column, literally=kind == "label")
        column = column.cast(pa.string()) if pa.types.is_floating(column.type) else column
        return np.asarray(column.is_valid()), column.drop_null().to_numpy()
    values = read_as(table, {name: kind})[name].to_numpy()
    present = ~np.isnan(values)
    bad = present & (np.isinf(values) | classifies & (values != values.round()))
    if bad.any():
        expected = "a whole number" if classifies else "a finite number"
        raise cells.BadCell(column[int(bad.argmax())].as_py(), expected, name)
    return present, values[present].astype(np.int64 if classifies else float)


def are_words(column: cells.Column) -> bool:
    labels = cells.as_labels(column)
    return cells.is_text(labels) and plain_numbers(labels) is None


def choose_task(
    head: pa.Table, name: str, kind: str, classifies: bool | None, whole: bool
) -> tuple[bool, str]:
    """Whether to classify, and the kind to read the target as."""
    subject = f"The target, {name!r},"
    if kind == "ignore" or kind in DATE_KINDS:
        raise ValueError(f"{subject} must be numbers or categories, and cannot be left out.")
    _, values = read_target(head, name, kind, classifies=False)
    distinct = len(set(values[:_GLANCE].tolist()))
    labelled = kind in ("category", "label")
    if labelled or distinct <= _MOST_WHOLE_NUMBER_CLASSES:
        distinct = len(pa.array(values).unique())
    if whole and distinct < 2:
        raise ValueError(f"{subject} is {values[0] if distinct else 'empty'} in every row.")
    if labelled:
        if classifies is None and distinct > max(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 2):
            raise ValueError(
                f"{subject} has {distinct:,} different labels in {len(values):,} rows. If it "
                "holds numbers give --task regression; if classes, --task classification."
            )
        return True, kind
    integral = bool((values == values.round()).all())
    if classifies is None:
        few = distinct <= max(2, min(_MOST_WHOLE_NUMBER_CLASSES, len(values) / 5))
        classifies = integral and few
    # Labels such as +1, 1.0 and 1,000 stay as they were written.
    column = head[name]
    if cells.is_text(column):
        plain = pc.match_substring_regex(cells.trimmed(column.slice(0, _GLANCE)), r"^-?\d{1,15}$")
        integral = integral and pc.all(plain).as_py()
    return classifies, "category" if classifies and not integral else kind


def ends_in_total(head: pa.Table, name: str, decimal: str | None, separator: str) -> bool:
    """Whether the last row, whose cells are not all like the others, holds the target's sum."""
    last = [cell for (cell,) in head.slice(len(head) - 1).to_pydict().values()]
    if not any(cell is None or "total" in str(cell).lower() for cell in last):
        return False
    kind = guess_kinds(head.select([name]), {}, decimal, separator=separator)[0][name]
    if kind not in NUMBER_PATTERNS:
        return False
    present, values = read_target(head, name, kind, classifies=False)
    if not present[-1] or np.count_nonzero(values) < 5:
        return False
    rest, total = values[:-1], values[-1]
    return bool(abs(total) > abs(rest).max() and np.isclose(total, rest.sum(), rtol=1e-3, atol=0))


def doubts_about_numbers(values: ndarray) -> list[str]:
    if len(values) < _OUTLYING:
        return []
    gaps = abs(values - np.median(values[:_GLANCE]))
    farthest, gap = values[gaps.argmax()], gaps.max()
    if not 0 < _OUTLYING * gaps[values != farthest].max(initial=0) < gap:
        return []
    return [
        f"The target {farthest:.15g} lies far from all the others, and outweighs them. "
        "If it is a slip or a total, mend it."
    ]


def doubts_about_labels(labels: ndarray) -> list[str]:
    spellings = defaultdict(list)
    for label in pa.array(labels).unique().to_pylist():
        spellings[str(label).casefold()].append(repr(label))
    twins = [", ".join(each) for each in spellings.values() if len(each) > 1]
    return [f"Labels that differ only in case are separate classes: {each}." for each in twins[:1]]
