"""Train fully connected neural networks on a CPU, quickly, with gradients that are proven."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import datasets, plots, textbook
    from .gradcheck import assert_gradient, check_gradient
    from .images.classifier import ImageClassifier
    from .mlp.classifier import MLPClassifier
    from .mlp.regressor import MLPRegressor
    from .network import Network
    from .saving.model_file import load
    from .tables import TableFile
    from .tabular.estimators import TabularClassifier, TabularRegressor
    from .training.minimize import minimize

__version__ = "0.2.0"
__all__ = [
    "ImageClassifier",
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "TableFile",
    "TabularClassifier",
    "TabularRegressor",
    "assert_gradient",
    "check_gradient",
    "datasets",
    "load",
    "minimize",
    "plots",
    "textbook",
]

# Numba and scikit-learn take seconds to import, so each name waits until it is asked for.
_HOMES = {
    "ImageClassifier": "images.classifier",
    "MLPClassifier": "mlp.classifier",
    "MLPRegressor": "mlp.regressor",
    "Network": "network",
    "TableFile": "tables",
    "TabularClassifier": "tabular.estimators",
    "TabularRegressor": "tabular.estimators",
    "assert_gradient": "gradcheck",
    "check_gradient": "gradcheck",
    "load": "saving.model_file",
    "minimize": "training.minimize",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'steepest' has no attribute {name!r}")
    if name in _HOMES:
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return importlib.import_module(f".{name}", __name__)


def __dir__() -> list[str]:
    return __all__
