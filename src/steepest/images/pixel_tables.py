"""Tables that have a label, and a column for each pixel."""

import dataclasses
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..mlp.fitted import FittedMLP
from ..tables import (
    Column,
    Expected,
    ReadError,
    Schema,
    Source,
    TableFile,
    TrainingTable,
    as_floats,
    joined,
    looks_like_id,
    open_file,
    open_training,
)
from ..tables.formats import workbooks
from .pixels import Shape, parse_shape, shape_text, square_shape
from .sets import Images

# pixel7, pix_7 or px7 gives a pixel's place in the row; 3x5 or pixel_3_5 its line and column.
_PIXEL_NAME = re.compile(r"(?:pixel|pix|px)[_. ]?(\d+)(?:_(\d+))?|(\d+)x(\d+)", re.IGNORECASE)
# Fewer columns than this, named like px1 or 2x4, are more likely to be prices or sizes.
_LEAST_PIXELS = 16
_LABEL_NAMES = ("y", "target", "label", "class")
_Read = tuple[ndarray, ndarray, TrainingTable]  # The rows of pixels, their labels, and the reader.


def named_pixels(names: Sequence[str]) -> tuple[list[str], Shape | None]:
    """The columns whose names say that they are pixels, in order, and any shape that they imply.

    >>> named_pixels(["label", *(f"{y}x{x}" for x in range(1, 9) for y in (1, 2))])[1]
    (2, 8)
    """
    matches = filter(None, map(_PIXEL_NAME.fullmatch, names))
    places = {match.string: tuple(map(int, filter(None, match.groups()))) for match in matches}
    columns = sorted(places, key=places.__getitem__)
    if len(columns) < _LEAST_PIXELS or len({len(place) for place in places.values()}) > 1:
        return [], None
    sides = tuple(len(set(axis)) for axis in zip(*places.values(), strict=True))
    if math.prod(sides) != len(columns):
        return [], None
    if len(sides) == 2:
        return columns, sides
    colour = square_shape(len(columns) // 3) if len(columns) % 3 == 0 else None
    return columns, square_shape(len(columns)) or (colour and (*colour, 3))


def read(file: TableFile, target: str | None, asked: Any, threads: int) -> Images | None:
    """None if nothing says that this table is of images, or if it has other features too."""
    if not asked and not _is_cheap_to_open(file):
        return None
    source = open_file(file, Expected([target] if target else []))
    pixels, shape = named_pixels(source.names)
    shape = parse_shape(asked) if asked else shape
    if not shape:
        return None
    named = set(pixels)
    others = [name for name in source.names if name not in named]
    # A file without a header has no ids, and a column without a name is a saved index.
    ids = {n for n in others if source.named and (looks_like_id(n) or n in source.unnamed)}
    others = [name for name in others if name not in ids]
    target = source.column(target) if target else _label_among(others)
    others = [name for name in others if name != target]
    if not asked and (others or not target or target in named):
        return None
    if not target:
        raise ReadError(f"Which column of {source.label} holds the labels?", "target")
    pixels = pixels or others
    if len(pixels) == 3 * math.prod(shape) and len(shape) == 2:
        shape = (*shape, 3)
    if len(pixels) != math.prod(shape):
        raise ReadError(
            f"{source.label} has {len(pixels):,} columns of pixels, but an image of "
            f"{shape_text(shape)} has {math.prod(shape):,}."
        )

    kinds = dict.fromkeys(source.names, "ignore") | dict.fromkeys(pixels, "number")
    del kinds[target]
    as_bytes = _read_bytes(source, pixels, target) if source.style else None
    rows, labels, table = as_bytes or _read_numbers(source, pixels, target, kinds, threads)
    if not table.classifies:  # The reader takes many numbered classes for a numeric target.
        if (labels != labels.round()).any():
            if asked:
                raise ReadError(f"The labels in column {target!r} are not classes.", "target")
            return None
        labels = labels.astype(np.int64)
    schema = table.schema
    if as_bytes:
        columns, place = tuple(map(Column, kinds, kinds.values())), source.names.index(target)
        schema = dataclasses.replace(schema, columns=columns, target_place=place)
    origin = {"schema": schema.to_json(), "pixels": pixels}
    return Images(rows.reshape(-1, *shape), labels, None, tuple(table.remarks()), origin)


def schema_for(file: TableFile, model: FittedMLP) -> tuple[Schema, list[str]]:
    """How a model reads a new table: by its pixels' names, or as in training, or by position.

    Also gives the columns in the order of an image's row.
    """
    entries, origin = model.reader.width, model.origin
    saved = Schema.from_json(origin["schema"]) if "schema" in origin else None
    names = open_file(file, part="test").names if _is_cheap_to_open(file) else []
    if len(pixels := named_pixels(names)[0]) == entries:
        others = [name for name in set(names) - set(pixels) if not looks_like_id(name)]
        target = saved.target if saved and saved.target and saved.target.name in others else None
        if not target and (label := _label_among(others)):
            target = Column(label, "category")
        return Schema(tuple(Column(name, "number") for name in pixels), target=target), pixels
    if saved:
        return saved, origin["pixels"]
    return (schema := Schema.of_numbers(entries, model.names)), schema.names


def _is_cheap_to_open(file: TableFile) -> bool:
    """A pipe can be opened only once, and a workbook only by reading all of it."""
    path = Path(file.path)
    return (path.is_file() or path.is_dir()) and path.suffix.lower() not in workbooks.SUFFIXES


def _label_among(names: list[str]) -> str | None:
    """Published sets put the label first or last, so its place is no guide."""
    usual = names if len(names) == 1 else [name for name in names if name.lower() in _LABEL_NAMES]
    return usual[0] if len(usual) == 1 else None


def _read_bytes(source: Source, pixels: list[str], target: str) -> _Read | None:
    """The quick way for text in which every pixel is a byte. None if one is not.

    Only the labels go through the general reader. A column of row numbers goes with them, to
    show which rows it left out for lack of a label.
    """
    parts, cells = [], []
    for batch in source.batches([*pixels, target]):
        text = pa.chunked_array([chunk for name in pixels for chunk in batch[name].chunks])
        try:
            values = text.cast(pa.uint8()).combine_chunks().to_numpy()
        except pa.ArrowInvalid:  # A cell is empty, or is some other number.
            return None
        parts.append(np.ascontiguousarray(values.reshape(len(pixels), -1).T))
        cells += batch[target].chunks
    if not sum(map(len, parts)):
        return None
    numbers = np.arange(sum(map(len, parts)), dtype=float)
    both = pa.table({pixels[0]: numbers, target: pa.chunked_array(cells)})
    narrow = dataclasses.replace(source, names=both.column_names, batches=lambda _: [both])
    table = open_training(narrow, target, classifies=None, column_types={pixels[0]: "number"})
    labelled = joined(table.batches())
    return np.concatenate(parts)[as_floats(labelled.table[0]).astype(int)], labelled.y, table


def _read_numbers(
    source: Source, pixels: list[str], target: str, kinds: dict[str, str], threads: int
) -> _Read:
    table = open_training(source, target, classifies=None, column_types=kinds, threads=threads)
    parts = [(_as_rows(batch.table, pixels, source), batch.y) for batch in table.batches()]
    rows, labels = (np.concatenate(each) for each in zip(*parts, strict=True))
    return rows, labels, table


def _as_rows(table: pa.Table, pixels: list[str], source: Source) -> ndarray:
    """Bytes, if every value is one."""
    columns = np.empty((len(pixels), len(table)), np.float32)
    for column, name in zip(columns, pixels, strict=True):
        if table[name].null_count:
            raise ReadError(f"{source.label} has a missing value in the pixel column {name!r}.")
        column[:] = as_floats(table[name])
    with np.errstate(invalid="ignore"):
        as_bytes = columns.astype(np.uint8)
    return (as_bytes if (as_bytes == columns).all() else columns).T
