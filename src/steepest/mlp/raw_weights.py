"""A scaled network's weights in the user's own units, where they can be read and edited."""

import threading
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from ..network import Network
from ..training.scaling import Scaling

WEIGHTS, BIASES = 0, 1  # The two kinds of array.
Scales = tuple[Scaling, Scaling]  # Of the inputs and of the targets.


def restated(network: Network, flat: ndarray, old: Scales, new: Scales) -> ndarray:
    """The parameters, in float64, that give the same function under other scales."""
    flat = flat.astype(float)
    weights, biases = network.unflatten(flat)
    (inputs, targets), (new_inputs, new_targets) = old, new
    biases[0] += (new_inputs.offset - inputs.offset) / inputs.scale @ weights[0]
    weights[0] *= (new_inputs.scale / inputs.scale)[:, None]
    ratio = targets.scale / new_targets.scale
    if network.link == "exp":
        biases[-1] += np.log(ratio)
    else:
        weights[-1] *= ratio
        biases[-1] = biases[-1] * ratio + (targets.offset - new_targets.offset) / new_targets.scale
    return flat


class _Loan:
    """An array that the user was given. Its bytes stay here, even once the array is gone."""

    def __init__(self, values: ndarray) -> None:
        self._dtype, self._shape = values.dtype, values.shape
        self.now, self.before = bytearray(values.tobytes()), values.tobytes()
        self._holder: Any = lambda: None

    def array(self) -> ndarray:
        # Every view of the result keeps `base` alive, so `is_held` sees views too.
        if (base := self._holder()) is None:
            self._holder = weakref.ref(base := np.frombuffer(self.now, self._dtype))
        return base.reshape(self._shape)

    @property
    def is_held(self) -> bool:
        return self._holder() is not None

    def write_edits(self, exact: ndarray) -> None:
        """Only edited entries are written, since the others may have lost digits to float32."""
        now = np.frombuffer(self.now, self._dtype).reshape(self._shape)
        before = (
            np.frombuffer(self.before, self._dtype).reshape(self._shape) if self.before else np.nan
        )
        np.copyto(exact, now, where=now != before)


class RawWeights:
    """Lends out copies of the arrays, and folds edits to them back into the network.

    Looking for edits costs about as much as predicting a row, so a copy is watched only for as
    long as the user holds it.
    """

    def __init__(self, network: Network, scales: Scales) -> None:
        self._network, self._scales = network, scales
        self._no_scales = Scaling.none(network.sizes[0]), Scaling.none(network.sizes[-1])
        self.loans: dict[tuple[int, int], _Loan] = {}  # By kind and layer.
        self._folding = threading.Lock()

    def lend(self, kind: int) -> list[ndarray]:
        """Each layer's weights or biases."""
        self.fold_edits()
        arrays = []
        for layer, exact in enumerate(self._network.unflatten(self._exact())[kind]):
            loan = self.loans.get((kind, layer)) or _Loan(exact.astype(self._network.dtype))
            arrays.append(loan.array())
            self.loans[kind, layer] = loan
        return _Layers(self, kind, arrays)

    def replace(self, kind: int, layer: int, old: ndarray, values: ArrayLike) -> ndarray:
        """As in a plain list, the array that was there keeps its values."""
        if np.shape(values) != old.shape:
            raise ValueError(
                f"{('coefs_', 'intercepts_')[kind]}[{layer}] has shape {old.shape}, and "
                f"cannot take an array of shape {np.shape(values)}."
            )
        loan = _Loan(old)
        # Entries count as edited where they differ from what the network was last known to hold.
        loan.before = self.loans[kind, layer].before if (kind, layer) in self.loans else b""
        new = loan.array()
        new[...] = values
        self.loans[kind, layer] = loan
        return new

    def fold_edits(self) -> None:
        for place, loan in list(self.loans.items()):
            was_held = loan.is_held
            if loan.now != loan.before:
                self._fold()
            if not was_held:
                self.loans.pop(place, None)

    def refresh(self) -> None:
        """After training, bring the arrays that the user holds up to date."""
        if self.loans:
            exact = self._network.unflatten(self._exact())
            for (kind, layer), loan in self.loans.items():
                loan.now[:] = loan.before = exact[kind][layer].astype(self._network.dtype).tobytes()

    def _exact(self) -> ndarray:
        return restated(self._network, self._network.parameters, self._scales, self._no_scales)

    def _fold(self) -> None:
        with self._folding:  # Several threads that predict may notice an edit at once.
            flat, loans = self._exact(), dict(self.loans)
            for (kind, layer), loan in loans.items():
                loan.write_edits(self._network.unflatten(flat)[kind][layer])
            if not np.isfinite(flat).all():
                raise ValueError("coefs_ or intercepts_ contains NaN or infinity.")
            self._network.parameters = restated(self._network, flat, self._no_scales, self._scales)
            for loan in loans.values():
                loan.before = bytes(loan.now)


class _Layers(list[ndarray]):
    """A list of lent arrays that passes assignments on to the network."""

    def __init__(self, lender: RawWeights, kind: int, arrays: Iterable[ndarray]) -> None:
        super().__init__(arrays)
        self._lender, self._kind = lender, kind

    def __setitem__(self, index: Any, value: Any) -> None:
        chosen = range(len(self))[index]
        layers, values = (chosen, list(value)) if isinstance(index, slice) else ([chosen], [value])
        if len(values) != len(layers):
            raise ValueError(f"Expected {len(layers)} arrays, one a layer; got {len(values)}.")
        for layer, array in zip(layers, values, strict=True):
            super().__setitem__(layer, self._lender.replace(self._kind, layer, self[layer], array))

    def __reduce__(self) -> tuple:
        """A copy or a pickle is a plain list."""
        return list, (list(self),)
