"""A fitted tabular model, in a model file and as an ONNX graph."""

import dataclasses
from typing import Any

import numpy as np

from ..tables import Schema
from ..tabular.fitted import FittedTable, History
from ..tabular.model.bag import Member
from ..tabular.model.coding import RULE, Coding
from ..tabular.model.explaining import Reference
from ..tabular.model.features import Category, Feature, Number, Text, Vector
from ..tabular.model.intervals import Spread
from ..tabular.model.ranges import Ranges
from ..tabular.model.terms import BUCKETS
from . import parts, tabular_format_1
from .parts import Arrays, Header

_FEATURES: dict[str, Any] = {
    kind.__name__.lower(): kind for kind in (Number, Category, Text, Vector)
}


def describe(fitted: FittedTable) -> tuple[Header, Arrays]:
    header, arrays = parts.describe_targets(fitted.targets)
    arrays |= parts.describe_columns(fitted.ranges, "ranges")
    codings = list(dict.fromkeys(member.coding for member in _all_members(fitted)))
    for number, coding in enumerate(codings):
        arrays |= {
            f"coding.{number}.{name}": coding.rules[name].copy() for name in RULE.fields or ()
        }
        arrays[f"coding.{number}.all_knots"] = coding.knots

    def of_member(member: Member, prefix: str) -> Header:
        network, layers = parts.describe_network(member.network, prefix)
        arrays.update(layers)
        return {"network": network, "coding": codings.index(member.coding), "share": member.share}

    header |= {
        "schema": fitted.schema.to_json(),
        "notes": {name: note for name, note in fitted.notes.items() if note},
        "features": [
            _describe_feature(f, f"feature.{n}.", arrays) for n, f in enumerate(fitted.features)
        ],
        "members": [of_member(member, f"{n}.") for n, member in enumerate(fitted.members)],
        "never_negative": fitted.floor == 0,
        "history": fitted.history._asdict(),
    }
    if fitted.spread:
        header["spread"] = of_member(fitted.spread.member, "spread.")
        arrays |= parts.describe_columns(fitted.spread, "spread")
    if fitted.reference:
        arrays |= {f"{n}.input_means": mean for n, mean in enumerate(fitted.reference.means)}
        arrays["mean_contributions"] = fitted.reference.centres
    return header, arrays


def _all_members(fitted: FittedTable) -> list[Member]:
    return fitted.members + ([fitted.spread.member] if fitted.spread else [])


def _describe_feature(feature: Feature, prefix: str, arrays: Arrays) -> Header:
    described = {"kind": type(feature).__name__.lower()}
    for field in dataclasses.fields(feature):
        value = getattr(feature, field.name)
        if isinstance(value, np.ndarray):
            arrays[prefix + field.name] = value
        elif value != field.default:
            described[field.name] = value
    return described


def _restore_feature(described: Header, prefix: str, arrays: Arrays) -> Feature:
    kind = _FEATURES[described["kind"]]
    names = [field.name for field in dataclasses.fields(kind)]
    given = {name: arrays[prefix + name] for name in names if prefix + name in arrays}
    return kind(**given, **{name: described[name] for name in names if name in described})


def restore(header: Header, arrays: Arrays) -> FittedTable:
    fitted = (tabular_format_1.restore if header["format"] == 1 else _restore)(header, arrays)
    _check(fitted)
    return fitted


def _restore(header: Header, arrays: Arrays) -> FittedTable:
    codings: dict[int, Coding] = {}

    def member(described: Header, prefix: str) -> Member:
        if (number := described["coding"]) not in codings:
            fields = [arrays[f"coding.{number}.{name}"] for name in RULE.fields or ()]
            rules = np.asarray(np.rec.fromarrays(fields, RULE))
            codings[number] = Coding(rules, arrays[f"coding.{number}.all_knots"])
        network = parts.restore_network(described["network"], arrays, prefix)
        return Member(codings[number], network, float(described["share"]))

    schema = Schema.from_json(header["schema"])
    features = [
        _restore_feature(f, f"feature.{n}.", arrays) for n, f in enumerate(header["features"])
    ]
    members = [member(each, f"{n}.") for n, each in enumerate(header["members"])]
    spread = reference = None
    if "spread" in header:
        edges, scores = arrays["spread.edges"], arrays["spread.scores"]
        if scores.ndim != 2 or edges.shape != (len(scores) - 1,):
            raise ValueError("the intervals' scores do not match their bands")
        spread = Spread(
            member(header["spread"], "spread."), edges, scores, arrays["spread.reach"].reshape(2)
        )
    if "mean_contributions" in arrays:
        means = [arrays[f"{n}.input_means"] for n in range(len(members))]
        reference = Reference(means, arrays["mean_contributions"])
    return FittedTable(
        schema,
        {name: header["notes"].get(name, "") for name in schema.names},
        features,
        parts.restore_columns(Ranges, "ranges", arrays, sum(f.width for f in features)),
        members,
        parts.restore_targets(header, arrays, members[0].network.sizes[-1]),
        0.0 if header["never_negative"] else -np.inf,
        History(**header["history"]),
        spread,
        reference,
    )


def _check(fitted: FittedTable) -> None:
    """A damaged file must be refused here, and not when it is asked to predict."""
    kinds = {column.name: column for column in fitted.schema.used}
    for feature in fitted.features:
        column, rows = kinds[feature.column], None
        if isinstance(feature, Number):
            fits = column.kind in ("number", "date") and (feature.unit > 0 or not feature.period)
        elif isinstance(feature, Vector):
            fits, rows = feature.mean.shape == (column.size,), column.size
        elif isinstance(feature, Text):
            rows, buckets = len(feature.rarity), feature.buckets
            fits = (
                column.kind == "text"
                and buckets.shape == (rows,)
                and bool(abs(buckets).max() < BUCKETS)
            )
        else:
            fits = column.kind in ("category", "text")
            rows = None if feature.projection is None else 1 + len(feature.levels)
        if not fits or (rows is not None and len(vars(feature)["projection"]) != rows):
            raise ValueError(f"the features of {feature.column!r} do not fit it")
    width = sum(feature.width for feature in fitted.features)
    for number, (coding, network, share) in enumerate(_all_members(fitted)):
        is_spread = number == len(fitted.members)
        sizes = coding.width, 1 if is_spread else fitted.targets.outputs
        if (network.sizes[0], network.sizes[-1]) != sizes or network.dtype != np.float32:
            raise ValueError("the columns do not match the networks")
        if not (share > 0 and coding.rules["source"].max() < width + is_spread):
            raise ValueError("a member has no share, or reads a feature that is not there")


def graph(fitted: FittedTable, graph: Any) -> None:
    from . import onnx_layers
    from .onnx_columns import Coder, first_weights

    coder, total = Coder(graph, fitted.features), sum(member.share for member in fitted.members)
    outputs = []
    for member in fitted.members:
        inputs, weights = coder.coded(member.coding), first_weights(member)
        logits = onnx_layers.logits(graph, member.network, inputs, weights)
        predictions = onnx_layers.predictions(graph, logits, member.network, fitted.targets)
        outputs.append(graph.op("Mul", predictions, member.share / total))
    mean = graph.op("Sum", *outputs)
    onnx_layers.add_outputs(graph, mean, fitted.targets, np.dtype(float), fitted.floor)
