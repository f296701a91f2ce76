"""The parts that every family's file is made of: plain values, labels, scales and networks."""

from typing import Any

import numpy as np

from ..engine import Shape
from ..network import Network
from ..training.scaling import Scaling
from ..training.targets import Classes, Numbers, Targets

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def to_json(value: Any) -> Any:
    """A generator cannot be saved, and becomes None. A scorer becomes "score"."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {"items": [[to_json(key), to_json(each)] for key, each in value.items()]}
    if isinstance(value, tuple | range):
        return {"tuple": [to_json(each) for each in value]}
    if isinstance(value, list):
        return [to_json(each) for each in value]
    return "score" if callable(value) else value if isinstance(value, str | int | float) else None


def from_json(value: Any) -> Any:
    if isinstance(value, dict) and "tuple" in value:
        return tuple(map(from_json, value["tuple"]))
    if isinstance(value, dict):
        return {from_json(key): from_json(each) for key, each in value["items"]}
    return [from_json(each) for each in value] if isinstance(value, list) else value


def describe_columns(record: Any, prefix: str) -> Arrays:
    """The fields of a named tuple that are numbers, or that have a number for each column."""
    fields = record._asdict().items()
    return {
        f"{prefix}.{name}": np.asarray(value)
        for name, value in fields
        if isinstance(value, np.ndarray) or np.isscalar(value)
    }


def restore_columns(kind: Any, prefix: str, arrays: Arrays, width: int, **others: Any) -> Any:
    found = {name: arrays[key] for name in kind._fields if (key := f"{prefix}.{name}") in arrays}
    if any(array.shape not in ((), (width,)) for array in found.values()):
        raise ValueError(f"{prefix} does not match the network")
    fields = {name: array if array.ndim else array.item() for name, array in found.items()}
    return kind(**fields, **others)


def describe_targets(targets: Targets) -> tuple[Header, Arrays]:
    if isinstance(targets, Numbers):
        return {}, describe_columns(targets.scaling, "target")
    labels = targets.labels
    values = labels.astype(np.int64) if labels.dtype.kind in "mM" else labels
    classes = {
        "labels": to_json(values.tolist()),
        "dtype": "str" if labels.dtype.kind == "U" else labels.dtype.name,
        "multilabel": targets.multilabel,
    }
    return {"classes": classes}, {}


def restore_targets(header: Header, arrays: Arrays, outputs: int) -> Targets:
    if "classes" not in header:
        return Numbers(restore_columns(Scaling, "target", arrays, outputs))
    dtype: np.dtype
    labels, dtype = list(header["classes"]["labels"]), np.dtype(header["classes"]["dtype"])
    if dtype.itemsize > 16:
        raise ValueError(f"labels of type {dtype}")
    if dtype.kind == "U" and max(map(len, labels)) > 100 * sum(map(len, labels)) / len(labels):
        dtype = np.dtype(object)  # Padding each to the longest could take far more than the file.
    multilabel = bool(header["classes"]["multilabel"])
    classes = Classes(np.array(labels, dtype).reshape(len(labels)), multilabel)
    if classes.outputs != outputs:
        raise ValueError("the classes do not match the outputs")
    return classes


def describe_network(network: Network, prefix: str = "") -> tuple[Header, Arrays]:
    arrays: Arrays = {}
    for layer, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        arrays |= {f"{prefix}weights.{layer}": weights, f"{prefix}biases.{layer}": biases}
    return {"activations": list(network.activations), "loss": network.loss}, arrays


def restore_network(header: Header, arrays: Arrays, prefix: str = "") -> Network:
    """Sizes come from the arrays, so no header can ask for more memory than the file holds."""
    layers = range(len(header["activations"]) + 1)
    weights, biases = (
        [arrays[f"{prefix}{part}.{n}"] for n in layers] for part in ("weights", "biases")
    )
    sizes = (len(weights[0]), *map(len, biases))
    flat = np.concatenate(
        [array.ravel() for pair in zip(weights, biases, strict=True) for array in pair]
    )
    if len(flat) != Shape(sizes, ()).parameter_count or not np.isfinite(flat).all():
        raise ValueError("the layers do not fit together, or are not finite")
    network = Network(sizes, header["activations"], header["loss"], dtype=flat.dtype, init="zeros")
    network.weights, network.biases = weights, biases
    return network
