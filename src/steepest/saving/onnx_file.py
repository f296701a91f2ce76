"""Export a fitted estimator as an ONNX graph. docs/model-format.md lists its inputs and outputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..engine import LEAK
from ..network import Network
from ..support.storage import PathLike, replacing
from ..training.targets import Classes
from .onnx_graph import Graph


def _gelu(graph: Graph, z: str) -> str:
    doubled = graph.op("Add", graph.op("Erf", graph.op("Div", z, math.sqrt(2))), 1.0)
    return graph.op("Mul", graph.op("Mul", z, 0.5), doubled)


OPERATORS: dict[str, Callable[[Graph, str], str]] = {
    "identity": lambda graph, z: z,
    "logistic": lambda graph, z: graph.op("Sigmoid", z),
    "tanh": lambda graph, z: graph.op("Tanh", z),
    "relu": lambda graph, z: graph.op("Relu", z),
    "leaky_relu": lambda graph, z: graph.op("LeakyRelu", z, alpha=LEAK),
    "gelu": _gelu,
    "silu": lambda graph, z: graph.op("Mul", z, graph.op("Sigmoid", z)),
    "exp": lambda graph, z: graph.op("Exp", z),
    "softmax": lambda graph, z: graph.op("Softmax", z, axis=1),
}


def export(model: Any, path: PathLike) -> None:
    check_is_fitted(model)
    dtype: np.dtype
    graph, classes = Graph(), getattr(model, "_classes", None)
    if hasattr(model, "_bag"):
        outputs = _bag(graph, model._bag, classes)
        targets, dtype = model._bag.targets, np.dtype(float)
    else:
        scaled = model._model
        network, targets = scaled.current(), scaled.targets
        dtype = np.dtype(
            np.float32 if scaled.inputs.fits_float32 and targets.fits_float32 else float
        )
        x = graph.input("X", dtype, network.sizes[0])
        if not scaled.inputs.is_none:
            offset, scale = (part.astype(dtype) for part in scaled.inputs)
            x = graph.op("Div", graph.op("Sub", x, offset), scale)
        logits = _logits(graph, network, graph.cast(x, np.float32))
        outputs = _predictions(graph, logits, network, classes)
    if classes:
        _classify(graph, outputs, classes)
    else:
        offset, scale = (part.astype(dtype) for part in targets)
        prediction = graph.op("Add", graph.op("Mul", graph.cast(outputs, dtype), scale), offset)
        if len(scale) == 1:
            prediction = graph.op("Squeeze", prediction, np.array([1]))
        graph.output("prediction", prediction, dtype, None if len(scale) == 1 else len(scale))
    with replacing(path) as draft:
        draft.write_bytes(graph.serialise(type(model).__name__))


def _logits(graph: Graph, network: Network, x: str, first_weights: np.ndarray | None = None) -> str:
    weights = [network.weights[0] if first_weights is None else first_weights, *network.weights[1:]]
    for W, b, name in zip(weights, network.biases, network.shape.activations, strict=True):
        x = OPERATORS[name](graph, graph.op("Gemm", x, W.astype(np.float32), b.astype(np.float32)))
    return x


def _predictions(graph: Graph, logits: str, network: Network, classes: Classes | None) -> str:
    if classes and classes.is_binary:
        return graph.op("Sigmoid", graph.op("Concat", graph.op("Neg", logits), logits, axis=1))
    if classes and network.loss != classes.loss:  # One against the rest, made to sum to one.
        log_sigmoid = graph.op("Neg", graph.op("Softplus", graph.op("Neg", logits)))
        return graph.op("Softmax", log_sigmoid, axis=1)
    return OPERATORS[network.link](graph, logits)


def _classify(graph: Graph, probabilities: str, classes: Classes) -> None:
    count = len(classes.labels)
    if classes.multilabel:
        label = graph.cast(graph.op("Greater", probabilities, 0.5), np.int64)
        graph.output("label", label, np.int64, count)
    else:
        labels = np.array(classes.labels.tolist())
        labels = labels if labels.dtype.kind in "bif" else classes.labels.astype(str).astype(object)
        best = graph.op("ArgMax", probabilities, axis=1, keepdims=0)
        graph.output("label", graph.op("Gather", labels, best), labels.dtype, None)
    graph.output("probabilities", probabilities, np.float32, count)


def _bag(graph: Graph, bag: Any, classes: Classes | None) -> str:
    from .onnx_columns import coder

    coded = coder(graph, bag.codings[0])
    outputs, total = [], sum(member.weight for member in bag.members)
    for network, number, weight, _ in bag.members:
        coding, weights = bag.codings[number], network.weights[0]
        increments, firsts = np.diff(weights, axis=0, prepend=0), np.cumsum([0, *coding.runs[:-1]])
        increments[firsts] = weights[firsts]
        logits = _logits(graph, network, coded(coding), increments)
        outputs.append(
            graph.op("Mul", _predictions(graph, logits, network, classes), weight / total)
        )
    return graph.op("Sum", *outputs)
