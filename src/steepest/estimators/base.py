"""What all four estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator

from ..support.storage import PathLike


class Estimator(BaseEstimator):
    """Abstract."""

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a safetensors file, which ``steepest.load`` reads."""
        from ..saving.model_file import save

        save(self, path)

    def to_onnx(self, path: PathLike) -> None:
        """Write the fitted model, with its scaling or column coding, as an ONNX graph."""
        from ..saving.onnx_file import export

        export(self, path)

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in given.items() if name != "self")

    @contextmanager
    def _undone_on(self, failure: Any) -> Iterator[None]:
        """A fit that fails leaves the earlier model, or none."""
        before = self.__dict__.copy()
        try:
            yield
        except failure:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
