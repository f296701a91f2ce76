"""A table's features and their codings, as ONNX operators."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..tabular.model.bag import Member
from ..tabular.model.coding import Coding
from ..tabular.model.features import Category, Feature, Number, Text, Vector
from .onnx_graph import Graph


class Coder:
    """Makes each column an input of the graph, and the matrix of features from those.

    A coding is dense here, and has one operator for all its columns. A number's knots become ramps:
    ones, a fraction, then zeros. ``first_weights`` gives the weights that go with that.
    """

    def __init__(self, graph: Graph, features: list[Feature]) -> None:
        if texts := [feature.column for feature in features if isinstance(feature, Text)]:
            raise ValueError(
                f"ONNX has no operator for the free text in column {texts[0]!r}. To export, train "
                f'with column_types={{{texts[0]!r}: "category"}}, or leave that column out.'
            )
        self._graph, self._inputs, self._coded = graph, dict[str, str](), dict[Coding, str]()
        self._matrix = graph.op("Concat", *map(self._feature, features), axis=1)

    def _op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """With float64 constants."""
        exact = (each if isinstance(each, str) else np.asarray(each, float) for each in operands)
        return self._graph.op(kind, *exact, **attributes)

    def _feature(self, feature: Any) -> str:
        if feature.column not in self._inputs:
            kind = object if isinstance(feature, Category) else float
            width = len(feature.mean) if isinstance(feature, Vector) else 1
            self._inputs[feature.column] = self._graph.input(feature.column, kind, width)
        given = self._inputs[feature.column]
        if isinstance(feature, Category):
            return self._category(feature, given)
        # Infinity is a gap, as it is in Python: x − x is NaN for both, and otherwise zero.
        given = self._op("Add", given, self._op("Sub", given, given))
        return (self._number if isinstance(feature, Number) else self._vector)(feature, given)

    def _number(self, feature: Any, x: str) -> str:
        if not feature.period:
            return x
        op = self._op
        count = op("Floor", op("Div", x, feature.unit))
        return op(
            "Sub", count, op("Mul", op("Floor", op("Div", count, feature.period)), feature.period)
        )

    def _category(self, feature: Category, text: str) -> str:
        positions = {level or "": n for n, level in reversed(list(enumerate(feature.levels, 1)))}
        position = self._graph.op(
            "LabelEncoder",
            text,
            domain="ai.onnx.ml",
            keys_strings=list(positions),
            values_int64s=list(positions.values()),
            default_int64=0,
        )
        values = np.arange(1.0 + len(feature.levels))[:, None]
        if feature.projection is not None:
            values = np.hstack([values, feature.projection])
        return self._graph.op("GatherND", values, position)

    def _vector(self, feature: Any, x: str) -> str:
        op, gaps = self._op, self._op("IsNaN", x)
        scaled = op("Where", gaps, 0, op("Div", op("Sub", x, feature.mean), feature.scale))
        missing = op("ReduceMin", self._graph.cast(gaps, float), axes=[1])
        return op("Concat", missing, op("MatMul", scaled, feature.projection), axis=1)

    def coded(self, coding: Coding) -> str:
        if coding not in self._coded:
            rules, kinds = coding.rules, _kinds_of_input(coding)
            owners = np.arange(len(rules)).repeat(coding.widths)
            offsets = np.arange(coding.width) - coding.starts[owners]
            codes = [
                getattr(self, f"_{kind}")(coding, rules[owners[inputs]], offsets[inputs])
                for kind, inputs in kinds.items()
                if len(inputs)
            ]
            singles = (self._graph.cast(code, np.float32) for code in codes)
            self._coded[coding] = self._graph.op("Concat", *singles, axis=1)
        return self._coded[coding]

    def _gathered(self, rules: ndarray) -> str:
        return self._graph.op("Gather", self._matrix, rules["source"].astype(np.int64), axis=1)

    def _filled(self, rules: ndarray) -> str:
        x = self._gathered(rules)
        return self._op("Where", self._op("IsNaN", x), rules["centre"], x)

    def _one_hot(self, _: Coding, rules: ndarray, offsets: ndarray) -> str:
        op, position = self._op, self._gathered(rules)
        return op("Equal", op("Where", op("Less", position, rules["places"]), position, 0), offsets)

    def _ramp(self, coding: Coding, rules: ndarray, offsets: ndarray) -> str:
        op, below = self._op, np.roll(coding.knots, 1)
        rise = op(
            "Div", op("Sub", self._filled(rules), below), np.where(offsets, coding.knots - below, 1)
        )
        return op("Max", op("Clip", rise, 0, 1), offsets == 0)

    def _smooth(self, _: Coding, rules: ndarray, _offsets: ndarray) -> str:
        op = self._op
        z = op("Div", op("Sub", self._filled(rules), rules["centre"]), rules["spread"])
        z = op("Min", op("Max", z, rules["low"]), rules["high"])
        return op("Div", z, op("Sqrt", op("Add", op("Mul", op("Mul", z, z), rules["bend"]), 1)))

    def _flag(self, _: Coding, rules: ndarray, _offsets: ndarray) -> str:
        return self._op("IsNaN", self._gathered(rules))


def _kinds_of_input(coding: Coding) -> dict[str, ndarray]:
    """The positions of a network's inputs of each kind, in the order that the graph has them."""
    rules = coding.rules.repeat(coding.widths)
    past_knots = np.arange(coding.width) - coding.starts.repeat(coding.widths) - rules["knots"]
    is_number = rules["places"] == 0
    kinds = {
        "one_hot": ~is_number,
        "ramp": past_knots < 0,
        "smooth": is_number & (past_knots == 0),
        "flag": is_number & (past_knots == 1),
    }
    return {kind: np.flatnonzero(mask) for kind, mask in kinds.items()}


def first_weights(member: Member) -> ndarray:
    """A ramp's weight is the step from the knot before it."""
    coding, weights = member.coding, member.network.weights[0].copy()
    for start, knots in zip(coding.starts, coding.rules["knots"], strict=True):
        own = weights[start : start + knots]
        own[1:] = np.diff(own, axis=0)
    return weights[np.concatenate(list(_kinds_of_input(coding).values()))]
