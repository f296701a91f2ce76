"""Choose which of a table's columns to learn from, and say why."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..tables.cells import Column, count_missing
from ..tables.stream import Stream
from .coding import Coding

_ID_NAME = re.compile(r"(?i:^(.*[_\s.-])?(id|index|idx|row|uuid|unnamed: 0)$)|.*[a-z](Id|ID)$")


class Columns(NamedTuple):
    coding: Coding
    kinds: dict[str, str]
    notes: dict[str, str]


def _looks_like_id(name: str, numbers: Column, comes_first: bool) -> bool:
    """Whole numbers, all different, that are named like an id or come first and count the rows."""
    values = numbers.to_numpy()
    if len(values) < 20 or (values != values.round()).any() or len(np.unique(values)) < len(values):
        return False
    counts = values.min() in (0, 1) and values.max() - values.min() == len(values) - 1
    return bool((counts and comes_first) or _ID_NAME.match(name))


def _why_useless(column: Column) -> str:
    if count_missing(column) == len(column):
        return "empty"
    return "constant" if len(column.unique()) < 2 else "all different, like an id"


def learn_columns(
    stream: Stream, table: pa.Table, y: ndarray, missing: Mapping[str, int], threads: int
) -> Columns:
    """``table`` holds the stream's rows, or a sample of them."""
    kinds, first = stream.kinds, next(iter(stream.kinds))
    guessed = [name for name in kinds if kinds[name] == "number" and name not in stream.asked]
    ids = [name for name in guessed if _looks_like_id(name, table[name], name == first)]
    ids = ids if len(ids) < table.num_columns else []
    coding = Coding.learn(table.drop_columns(ids), kinds, y, threads)
    features = {feature.column: feature for feature in coding.features}

    def note(name: str) -> str:
        if kinds[name] == "ignore":
            return stream.notes.get(name, "as asked")
        if name in features:
            gaps = f"{missing[name]:,} missing" if missing[name] else ""
            notes = [features[name].summary, gaps]
        else:
            notes = ["an id" if name in ids else _why_useless(table[name])]
        return "; ".join(filter(None, [*notes, stream.notes.get(name)]))

    used = {name: kinds[name] if name in features else "ignore" for name in kinds}
    return Columns(coding, used, {name: note(name) for name in kinds})
