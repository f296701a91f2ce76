"""A network's layers and a model's outputs, as ONNX operators."""

import math
from collections.abc import Callable

import numpy as np

from ..engine import LEAK
from ..network import Network
from ..training.targets import Classes, Targets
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


def logits(graph: Graph, network: Network, x: str, first_weights: np.ndarray | None = None) -> str:
    weights = [network.weights[0] if first_weights is None else first_weights, *network.weights[1:]]
    for W, b, name in zip(weights, network.biases, network.shape.activations, strict=True):
        x = OPERATORS[name](graph, graph.op("Gemm", x, W.astype(np.float32), b.astype(np.float32)))
    return x


def predictions(graph: Graph, logits: str, network: Network, targets: Targets) -> str:
    if isinstance(targets, Classes) and targets.is_binary:
        return graph.op("Sigmoid", graph.op("Concat", graph.op("Neg", logits), logits, axis=1))
    if isinstance(targets, Classes) and network.loss != targets.loss:
        # One against the rest, made to sum to one.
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


def add_outputs(
    graph: Graph, predictions: str, targets: Targets, dtype: np.dtype, floor: float = -math.inf
) -> None:
    """Labels and probabilities; or numbers in the user's units, of this type."""
    if isinstance(targets, Classes):
        return _classify(graph, predictions, targets)
    offset, scale = (part.astype(dtype) for part in targets.scaling[:2])
    numbers = graph.op("Add", graph.op("Mul", graph.cast(predictions, dtype), scale), offset)
    if floor > -math.inf:
        numbers = graph.op("Max", numbers, np.array(floor, dtype))
    if targets.outputs == 1:
        numbers = graph.op("Squeeze", numbers, np.array([1]))
    graph.output("prediction", numbers, dtype, None if targets.outputs == 1 else targets.outputs)
