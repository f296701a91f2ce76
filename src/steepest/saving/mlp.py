"""A fitted multi-layer perceptron, in a model file and as an ONNX graph."""

from typing import TYPE_CHECKING

import numpy as np

from ..engine import Survey
from ..mlp.fitted import FittedMLP
from ..support.randomness import random_stream
from ..training.best import NONE_YET
from ..training.scaling import Scaling
from ..training.state import State
from . import parts
from .parts import Arrays, Header

if TYPE_CHECKING:
    from .onnx_graph import Graph

_HISTORY = (
    "rows_seen",
    "split_rows",
    "losses",
    "validation_losses",
    "validation_scores",
    "kept_best",
)


def describe(fitted: FittedMLP) -> tuple[Header, Arrays]:
    state = fitted.state
    header, arrays = parts.describe_targets(fitted.targets)
    network, layers = parts.describe_network(fitted.edited_network())
    arrays |= layers | parts.describe_columns(fitted.inputs, "input")
    for name, survey in (("input", fitted.input_survey), ("target", fitted.target_survey)):
        arrays |= parts.describe_columns(survey, f"{name}_survey") if survey else {}
    if state.held_out is not None:
        arrays["held_out"] = state.held_out
    history = {name: getattr(state, name) for name in _HISTORY} | {"best_epoch": state.best.epoch}
    return header | {
        "inputs": fitted.network.sizes[0],
        "names": fitted.names,
        "origin": fitted.origin,
        "network": network,
        "history": history,
        "n_iter": fitted.iterations,
    }, arrays


def restore(header: Header, arrays: Arrays) -> FittedMLP:
    network, names = parts.restore_network(header["network"], arrays), header["names"]
    inputs, outputs = network.sizes[0], network.sizes[-1]
    if header["inputs"] != inputs or (names is not None and len(names) != inputs):
        raise ValueError("the inputs do not match the network")
    history, seed = header["history"], header["parameters"].get("random_state")
    state = State(
        random_stream(seed),
        held_out=arrays.get("held_out"),
        best=NONE_YET._replace(epoch=history["best_epoch"]),
        **{name: history[name] for name in _HISTORY},
    )
    return FittedMLP(
        network,
        parts.restore_columns(Scaling, "input", arrays, inputs),
        parts.restore_targets(header, arrays, outputs),
        state,
        names,
        header["n_iter"],
        _restore_survey("input_survey", arrays, inputs),
        _restore_survey("target_survey", arrays, outputs),
        dict(header["origin"]),
    )


def _restore_survey(prefix: str, arrays: Arrays, width: int) -> Survey | None:
    present = f"{prefix}.mean" in arrays
    return parts.restore_columns(Survey, prefix, arrays, width) if present else None


def graph(fitted: FittedMLP, graph: "Graph") -> None:
    from . import onnx_layers

    network, inputs = fitted.edited_network(), fitted.inputs
    dtype = np.dtype(np.float32 if all(each.fits_float32 for each in fitted.scales) else float)
    x = graph.input("X", dtype, network.sizes[0])
    if inputs.low is not None and inputs.high is not None:
        x = graph.op("Min", graph.op("Max", x, inputs.low.astype(dtype)), inputs.high.astype(dtype))
    if not inputs.is_none:
        x = graph.op("Sub", x, inputs.offset.astype(dtype))
        x = graph.op("Div", x, inputs.scale.astype(dtype))
    logits = onnx_layers.logits(graph, network, graph.cast(x, np.float32))
    predictions = onnx_layers.predictions(graph, logits, network, fitted.targets)
    onnx_layers.add_outputs(graph, predictions, fitted.targets, dtype)
