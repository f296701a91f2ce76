"""A table's column coding, as ONNX operators."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tabular.coding import Coding
from ..tabular.entries import FARTHEST, REACH
from ..tabular.features import Category, Number
from .onnx_graph import Graph


def coder(graph: Graph, first: Coding) -> Callable[[Coding], str]:
    """Make each column an input. Returns a function that codes them as any coding of a bag does.

    A number's code is dense here: ones, a fraction, zeros.
    """
    kinds = {
        each.column: object if isinstance(each, Category) else float for each in first.features
    }
    inputs = {name: graph.input(name, kind, 1) for name, kind in kinds.items()}

    @functools.cache
    def coded(coding: Coding) -> str:
        codes = []
        for each in coding.features:
            code: Any = _category if isinstance(each, Category) else _number
            codes += code(graph, each, inputs[each.column])
        return graph.op("Concat", *(graph.cast(code, np.float32) for code in codes), axis=1)

    return coded


def _category(graph: Graph, feature: Category, text: str) -> list[str]:
    levels = ["" if level is None else level for level in feature.levels]
    places = list(range(1, len(levels) + 1))
    place = graph.op(
        "LabelEncoder",
        text,
        domain="ai.onnx.ml",
        keys_strings=levels,
        values_int64s=places,
        default_int64=0,
    )
    return [graph.op("Equal", place, np.array([0, *places]))]


def _number(graph: Graph, feature: Number, x: str) -> list[str]:
    def op(kind: str, *operands: Any, **attributes: Any) -> str:
        exact = (each if isinstance(each, str) else np.asarray(each, float) for each in operands)
        return graph.op(kind, *exact, **attributes)

    if feature.period:
        count = op("Floor", op("Div", x, feature.unit))
        x = op(
            "Sub", count, op("Mul", op("Floor", op("Div", count, feature.period)), feature.period)
        )
    missing = op("IsNaN", x)
    x = op("Where", missing, feature.centre, x)
    ramps = []
    if feature.knots:
        shares = op("Div", op("Sub", x, feature.knots[:-1]), np.diff(feature.knots))
        ramps = [op("Clip", x, 1, 1), op("Clip", shares, 0, 1)]
    z = op("Clip", op("Div", op("Sub", x, feature.centre), feature.spread), -FARTHEST, FARTHEST)
    smooth = op("Div", z, op("Sqrt", op("Add", op("Div", op("Mul", z, z), REACH**2), 1)))
    return [*ramps, smooth] + [missing] * feature.flags_missing
