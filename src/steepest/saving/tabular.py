"""A fitted tabular model, in a model file and as an ONNX graph."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ..tabular.bag import Bag, Member
from ..tabular.coding import Coding
from ..training.scaling import Scaling
from . import parts
from .parts import Arrays, Header


def describe(fitted: Any) -> tuple[Header, Arrays]:
    (header, arrays), members = parts.describe_targets(fitted.targets), []
    for number, member in enumerate(fitted.bag.members):
        network, layers = parts.describe_network(member.network, f"{number}.")
        members.append(member._asdict() | {"network": network})
        arrays |= layers
    return header | {
        "inputs": len(fitted.facts["column_types_"]),
        "names": fitted.names,
        "origin": fitted.origin,
        "codings": [coding.describe() for coding in fitted.bag.codings],
        "members": members,
        "facts": fitted.facts,
    }, arrays


def restore(header: Header, arrays: Arrays) -> Any:
    codings = [Coding.restore(each) for each in header["codings"]]
    if len({coding.outline for coding in codings}) != 1:
        raise ValueError("the codings read different features")
    members = [
        Member(**each | {"network": parts.restore_network(each["network"], arrays, f"{number}.")})
        for number, each in enumerate(header["members"])
    ]
    outputs = members[0].network.sizes[-1]
    for network, coding, *_ in members:
        if (network.sizes[0], network.sizes[-1]) != (codings[coding].width, outputs):
            raise ValueError("the columns do not match the networks")
    targets = parts.restore_targets(header, arrays, outputs)
    bag = Bag(codings, members, getattr(targets, "scaling", Scaling.none(outputs)))
    return SimpleNamespace(
        bag=bag,
        targets=targets,
        names=header["names"],
        origin=header["origin"],
        facts=header["facts"],
    )


def graph(fitted: Any, graph: Any) -> None:
    from . import onnx_layers
    from .onnx_columns import coder

    bag, coded = fitted.bag, coder(graph, fitted.bag.codings[0])
    outputs, total = [], sum(member.weight for member in bag.members)
    for network, number, weight, _ in bag.members:
        coding, weights = bag.codings[number], network.weights[0]
        increments, firsts = np.diff(weights, axis=0, prepend=0), np.cumsum([0, *coding.runs[:-1]])
        increments[firsts] = weights[firsts]
        logits = onnx_layers.logits(graph, network, coded(coding), increments)
        predictions = onnx_layers.predictions(graph, logits, network, fitted.targets)
        outputs.append(graph.op("Mul", predictions, weight / total))
    onnx_layers.add_outputs(graph, graph.op("Sum", *outputs), fitted.targets, np.dtype(float))
