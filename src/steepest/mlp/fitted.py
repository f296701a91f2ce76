"""A fitted multi-layer perceptron: its attributes, and what it computes from new rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from ..engine import checked_csr, is_sparse
from ..estimators.base import Estimator
from ..training.dataset import by_chunks, is_large
from ..training.state import State
from .scaled_network import ScaledNetwork

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_FEW_ROWS = 256  # A longer data frame might be sparse, or costly to convert twice.


class FittedMLP(Estimator):
    """Abstract."""

    n_jobs: int | None
    n_features_in_: int
    _model: ScaledNetwork
    _state: State

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> ScaledNetwork:
        if "_model" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _history(self) -> State:
        self._fitted()
        return self._state

    @property
    def coefs_(self) -> list[ndarray]:
        """Each layer's weights, for raw inputs and outputs. Edits take effect."""
        return self._fitted().raw()[0]

    @coefs_.setter
    def coefs_(self, weights: list[ndarray]) -> None:
        self.coefs_[:] = [np.array(layer, self._model.network.dtype) for layer in weights]

    @property
    def intercepts_(self) -> list[ndarray]:
        """Each layer's biases, for raw inputs and outputs. Edits take effect."""
        return self._fitted().raw()[1]

    @intercepts_.setter
    def intercepts_(self, biases: list[ndarray]) -> None:
        self.intercepts_[:] = [np.array(layer, self._model.network.dtype) for layer in biases]

    @property
    def n_layers_(self) -> int:
        return len(self._fitted().network.sizes)

    @property
    def n_outputs_(self) -> int:
        return self._fitted().network.sizes[-1]

    @property
    def out_activation_(self) -> str:
        return self._fitted().network.link

    @property
    def t_(self) -> int:
        """How many rows training has seen, counting each visit."""
        return self._history().rows_seen

    @property
    def loss_curve_(self) -> list[float]:
        return self._history().losses

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1] if self.loss_curve_ else np.nan

    @property
    def best_loss_(self) -> float | None:
        """None after early stopping, as in scikit-learn."""
        return None if self._history().kept_best else min(self.loss_curve_, default=np.inf)

    @property
    def validation_loss_curve_(self) -> list[float] | None:
        return self._history().validation_losses or None

    @property
    def validation_scores_(self) -> list[float] | None:
        """Accuracy or R² after each epoch, or the scorer that ``monitor`` names."""
        return self._history().validation_scores or None

    @property
    def best_validation_score_(self) -> float | None:
        return max(self._history().validation_scores, default=None)

    @property
    def best_iteration_(self) -> int | None:
        """The epoch of the last fit, from 1, whose weights early stopping kept."""
        return self._state.best_epoch if self._history().kept_best else None

    def hidden_activations(self, X: Any, layer: int = -1) -> ndarray:
        """A hidden layer's activations, as features. The first is 0; the last, -1."""
        hidden = self.n_layers_ - 2
        if not -hidden <= layer < hidden:
            raise ValueError(f"layer is {layer}, but there are {hidden} hidden layers.")
        return self._apply(lambda rows: self._model.hidden(rows, layer % hidden, self.n_jobs), X)

    def _ready(self, X: Any) -> Any:
        """``X`` as a matrix, if it plainly passes scikit-learn's validation. Else None.

        That validation costs far more than a small prediction.
        """
        names = vars(self).get("feature_names_in_")
        if names is not None:
            small = (
                hasattr(X, "columns") and len(getattr(X, "shape", ())) == 2 and len(X) <= _FEW_ROWS
            )
            if not (small and list(X.columns) == names.tolist()):
                return None
            X = np.asarray(X)
        elif type(X) is not ndarray and not (is_sparse(X) and X.format == "csr"):
            return None
        fits = X.dtype in FLOATS and X.shape[1:] == (self.n_features_in_,) and X.shape[0] > 0
        return X if fits else None

    def _checked(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        """The engine finds NaN and infinity as it reads, which saves a pass."""
        if is_sparse(X) and len(X.shape) == 2:
            X = checked_csr(X)
        return validate_data(
            self, X, y, accept_sparse="csr", dtype=FLOATS, ensure_all_finite=False, **options
        )

    def _apply(self, function: Callable[[Any], ndarray], X: Any) -> Any:
        self._fitted()
        if (ready := self._ready(X)) is not None:
            return function(ready)
        if is_large(X):
            return by_chunks(lambda chunk: self._apply(function, chunk), X)
        return function(self._checked(X, reset=False))
