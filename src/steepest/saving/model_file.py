"""Save and load models. docs/model-format.md specifies the file."""

import importlib
from types import ModuleType
from typing import Any, NamedTuple

from ..support.storage import PathLike, read_arrays, write_arrays
from .parts import from_json, to_json

# The module here that describes, restores and exports each estimator's fitted value.
FAMILIES = {
    "ImageClassifier": "images",
    "MLPClassifier": "mlp",
    "MLPRegressor": "mlp",
    "TabularClassifier": "tabular",
    "TabularRegressor": "tabular",
}


class Saved(NamedTuple):
    """What a model file holds. Unlike an estimator, it needs no scikit-learn."""

    estimator: str
    parameters: dict[str, Any]
    fitted: Any

    @classmethod
    def of(cls, model: Any) -> "Saved":
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
        name = next(kind.__name__ for kind in type(model).__mro__ if kind.__name__ in FAMILIES)
        return cls(name, model.get_params(deep=False), model.fitted_)


def family_of(estimator: str) -> ModuleType:
    return importlib.import_module(f".{FAMILIES[estimator]}", __package__)


def write(saved: Saved, path: PathLike) -> None:
    header, arrays = family_of(saved.estimator).describe(saved.fitted)
    parameters = {name: to_json(value) for name, value in sorted(saved.parameters.items())}
    write_arrays(
        path, "model", {"estimator": saved.estimator, "parameters": parameters} | header, arrays
    )


def read(path: PathLike) -> Saved:
    header, arrays = read_arrays(path, "model")
    try:
        parameters = {name: from_json(value) for name, value in header["parameters"].items()}
        fitted = family_of(header["estimator"]).restore(header, arrays)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is not a valid model: {error!r}.") from error
    return Saved(header["estimator"], parameters, fitted)


def load(path: PathLike) -> Any:
    """The estimator that ``save`` wrote. Loading never runs code from the file."""
    estimator, parameters, fitted = read(path)
    model = getattr(importlib.import_module("steepest"), estimator)()
    known = model.get_params()
    model.set_params(**{name: value for name, value in parameters.items() if name in known})
    model.fitted_ = fitted
    return model
