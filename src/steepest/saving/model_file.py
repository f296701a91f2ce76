"""Save and load fitted estimators. docs/model-format.md specifies the file."""

import importlib
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..engine import Shape, Survey
from ..estimators.parameters import random_stream
from ..mlp.scaled_network import ScaledNetwork
from ..network import Network
from ..support.storage import PathLike, read_arrays, write_arrays
from ..training.scaling import Scaling
from ..training.state import State
from ..training.targets import Classes

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

_ESTIMATORS = ("MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor")
_HISTORY = (
    "rows_seen",
    "split_rows",
    "losses",
    "validation_losses",
    "validation_scores",
    "best_epoch",
    "kept_best",
)
_TABULAR_FACTS = (
    "column_types_",
    "column_notes_",
    "oof_score_",
    "n_iter_",
    "loss_curve_",
    "validation_loss_curve_",
)


def save(model: Any, path: PathLike, origin: Header | None = None) -> None:
    """``origin`` is what the command needs to read data as it did in training."""
    check_is_fitted(model)
    name = next(kind.__name__ for kind in type(model).__mro__ if kind.__name__ in _ESTIMATORS)
    arrays: Arrays = {}
    header = {
        "estimator": name,
        "parameters": {key: _plain(value) for key, value in model.get_params(deep=False).items()},
        "inputs": model.n_features_in_,
        "names": _plain(getattr(model, "feature_names_in_", None)),
        "origin": origin or getattr(model, "_origin", {}),
    }
    if name.endswith("Classifier"):
        header["classes"] = _describe_classes(model._classes)
    header |= (
        _describe_mlp(model, arrays) if name.startswith("MLP") else _describe_bag(model, arrays)
    )
    write_arrays(path, "model", header, arrays)


def load(path: PathLike) -> Any:
    """The estimator that ``save`` wrote. Loading never runs code from the file."""
    header, arrays = read_arrays(path, "model")
    try:
        name = header["estimator"]
        if name not in _ESTIMATORS:
            raise ValueError(f"unknown estimator {name!r}")
        model = getattr(importlib.import_module("steepest"), name)()
        known = model.get_params()
        model.set_params(**{k: _unplain(v) for k, v in header["parameters"].items() if k in known})
        model.n_features_in_, model._origin = int(header["inputs"]), dict(header["origin"])
        if header["names"] is not None:
            model.feature_names_in_ = np.array(header["names"], object)
        if name.endswith("Classifier"):
            model._classes = _restore_classes(header["classes"])
        outputs = (_restore_mlp if name.startswith("MLP") else _restore_bag)(model, header, arrays)
        if name.endswith("Classifier") and model._classes.outputs != outputs:
            raise ValueError("the classes do not match the outputs")
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is not a valid model: {error!r}.") from error
    return model


def _plain(value: Any) -> Any:
    """For JSON. A generator or a function cannot be saved, and gives way to the default."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {"items": [[_plain(key), _plain(each)] for key, each in value.items()]}
    if isinstance(value, tuple | range):
        return {"tuple": [_plain(each) for each in value]}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return "score" if callable(value) else value if isinstance(value, str | int | float) else None


def _unplain(value: Any) -> Any:
    if isinstance(value, dict):
        return tuple(value["tuple"]) if "tuple" in value else dict(value["items"])
    return [_unplain(each) for each in value] if isinstance(value, list) else value


def _describe_classes(classes: Classes) -> Header:
    labels = classes.labels
    kind = labels.dtype.kind
    values = labels.astype(np.int64) if kind in "mM" else labels
    dtype = "str" if kind == "U" else labels.dtype.name
    return {"labels": _plain(values.tolist()), "dtype": dtype, "multilabel": classes.multilabel}


def _restore_classes(header: Header) -> Classes:
    dtype: np.dtype
    labels, dtype = list(header["labels"]), np.dtype(header["dtype"])
    if dtype.itemsize > 16:
        raise ValueError(f"labels of type {dtype}")
    if dtype.kind == "U" and max(map(len, labels)) > 100 * sum(map(len, labels)) / len(labels):
        dtype = np.dtype(object)  # Padding each to the longest could take far more than the file.
    return Classes(np.array(labels, dtype).reshape(len(labels)), bool(header["multilabel"]))


def _describe_network(network: Network, prefix: str, arrays: Arrays) -> Header:
    for layer, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        arrays |= {f"{prefix}weights.{layer}": weights, f"{prefix}biases.{layer}": biases}
    return {"activations": list(network.activations), "loss": network.loss}


def _restore_network(header: Header, prefix: str, arrays: Arrays) -> Network:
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


def _put(record: Any, prefix: str, arrays: Arrays) -> None:
    arrays |= {f"{prefix}.{name}": np.asarray(value) for name, value in record._asdict().items()}


def _get(kind: Any, prefix: str, arrays: Arrays, width: int) -> Any:
    fields = [arrays[f"{prefix}.{name}"] for name in kind._fields]
    if any(field.shape not in ((), (width,)) for field in fields):
        raise ValueError(f"{prefix} does not match the network")
    return kind(*(field if field.ndim else field.item() for field in fields))


def _describe_mlp(model: Any, arrays: Arrays) -> Header:
    scaled = model._model
    _put(scaled.inputs, "input", arrays)
    _put(scaled.targets, "target", arrays)
    _put(model._columns, "input_survey", arrays)
    if hasattr(model, "_target_columns"):
        _put(model._target_columns, "target_survey", arrays)
    if model._state.held_out is not None:
        arrays["held_out"] = model._state.held_out
    history = {name: getattr(model._state, name) for name in _HISTORY}
    network = _describe_network(scaled.current(), "", arrays)
    return {"network": network, "history": history, "n_iter": model.n_iter_}


def _restore_mlp(model: Any, header: Header, arrays: Arrays) -> int:
    network = _restore_network(header["network"], "", arrays)
    inputs, outputs = network.sizes[0], network.sizes[-1]
    if inputs != model.n_features_in_:
        raise ValueError("the inputs do not match the network")
    scales = _get(Scaling, "input", arrays, inputs), _get(Scaling, "target", arrays, outputs)
    model._model, model.n_iter_ = ScaledNetwork(network, *scales), header["n_iter"]
    model._columns = _get(Survey, "input_survey", arrays, inputs)
    if "target_survey.mean" in arrays:
        model._target_columns = _get(Survey, "target_survey", arrays, outputs)
    history = {name: header["history"][name] for name in _HISTORY}
    model._state = State(
        random_stream(model.random_state), held_out=arrays.get("held_out"), **history
    )
    return outputs


def _describe_bag(model: Any, arrays: Arrays) -> Header:
    bag = model._bag
    _put(bag.targets, "target", arrays)
    members = [
        member._asdict() | {"network": _describe_network(member.network, f"{number}.", arrays)}
        for number, member in enumerate(bag.members)
    ]
    return {
        "codings": [coding.describe() for coding in bag.codings],
        "members": members,
        "facts": {name: getattr(model, name) for name in _TABULAR_FACTS},
    }


def _restore_bag(model: Any, header: Header, arrays: Arrays) -> int:
    from ..tabular.bag import Bag, Member
    from ..tabular.coding import Coding

    codings = [Coding.restore(each) for each in header["codings"]]
    if len({coding.outline for coding in codings}) != 1:
        raise ValueError("the codings read different features")
    members = [
        Member(**each | {"network": _restore_network(each["network"], f"{number}.", arrays)})
        for number, each in enumerate(header["members"])
    ]
    outputs = members[0].network.sizes[-1]
    for network, coding, *_ in members:
        if (network.sizes[0], network.sizes[-1]) != (codings[coding].width, outputs):
            raise ValueError("the columns do not match the networks")
    model._bag = Bag(codings, members, _get(Scaling, "target", arrays, outputs))
    vars(model).update({name: header["facts"][name] for name in _TABULAR_FACTS})
    return outputs
