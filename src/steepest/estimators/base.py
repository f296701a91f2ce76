"""What all estimators share."""

import operator
from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ..support.storage import PathLike
from ..training.interruption import Interrupted


class Estimator(BaseEstimator):
    """An estimator holds its parameters and, once a fit has succeeded, one fitted value."""

    fitted_: Any

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a safetensors file, which ``steepest.load`` reads."""
        from ..saving import model_file

        model_file.write(model_file.Saved.of(self), path)

    def to_onnx(self, path: PathLike) -> None:
        """Write the fitted model, with its scaling or column coding, as an ONNX graph."""
        from ..saving import model_file, onnx_file

        onnx_file.export(model_file.Saved.of(self), path)

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in given.items() if name != "self")

    def _fitted(self) -> Any:
        try:
            return self.fitted_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call fit first.") from None

    def _adopt(self, train: Callable[[], Any]) -> None:
        """Keep what ``train`` returns or, after Ctrl-C, the best model so far."""
        try:
            self.fitted_ = train()
        except Interrupted as interruption:
            self.fitted_ = interruption.fitted
            raise KeyboardInterrupt from None


def fitted_attribute(path: str, doc: str | None = None) -> Any:
    """A read-only attribute of an estimator that shows a dotted ``path`` of its fitted value."""
    read = operator.attrgetter(path)
    return property(lambda estimator: read(estimator._fitted()), doc=doc)


class NetworkEstimator(Estimator):
    """An estimator that trains one network, and so has one set of learning curves."""

    loss_curve_ = fitted_attribute("state.losses")

    @property
    def validation_loss_curve_(self) -> list[float] | None:
        return self._fitted().state.validation_losses or None

    @property
    def validation_scores_(self) -> list[float] | None:
        """Accuracy or R² after each epoch, or the scorer that an MLP's ``monitor`` names."""
        return self._fitted().state.validation_scores or None
