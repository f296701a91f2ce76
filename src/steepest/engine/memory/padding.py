"""Move parameters between a network's flat vector and the engine's padded layout."""

from numpy import ndarray

from ..settings import Shape
from .records import numpy_view


class Padded:
    """The weights and biases that ``layers`` places in ``plane``."""

    def __init__(self, shape: Shape, layers: ndarray, plane: ndarray) -> None:
        self._shape, self._views = shape, list[ndarray]()
        self._flat: ndarray | None = None
        for layer in layers[1:]:
            weights = numpy_view(plane, layer["weights"])
            self._views += (
                weights.T if layer["transposed"] else weights,
                numpy_view(plane, layer["bias"]),
            )

    def _paired_with(self, flat: ndarray) -> list[tuple[ndarray, ndarray]]:
        """Each padded matrix with its view in ``flat``. They are kept for the next call."""
        if flat is not self._flat:
            layers = self._shape.split(flat)
            places = (part for layer in layers for part in (layer[:-1], layer[-1:]))
            self._flat, self._pairs = flat, list(zip(self._views, places, strict=True))
        return self._pairs

    def load(self, flat: ndarray) -> None:
        for padded, place in self._paired_with(flat):
            padded[:] = place

    def store(self, flat: ndarray) -> ndarray:
        for padded, place in self._paired_with(flat):
            place[:] = padded
        return flat
