"""A network together with the scales of its inputs and targets: the truth of a fitted model."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import Reader, infer, input_slopes
from ..network import Network
from ..training.scaling import Scaling

# Weights that grow by more than this factor take longer to unlearn than to learn afresh.
_MOST_GROWTH, _BETTER_BY = 8, 50

_editing = threading.Lock()


def _restated(
    network: Network, flat: ndarray, old: tuple[Scaling, Scaling], new: tuple[Scaling, Scaling]
) -> ndarray:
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


class ScaledNetwork:
    def __init__(self, network: Network, inputs: Scaling, targets: Scaling) -> None:
        self.network = network
        self._set_scales(inputs, targets)
        # What the user was shown in raw units, and a copy that reveals any edits to it.
        self._shown: tuple[list[ndarray], list[ndarray]] | None = None
        self._as_shown = np.zeros(0)

    def _set_scales(self, inputs: Scaling, targets: Scaling) -> None:
        self.inputs, self.targets, self._plain_targets = inputs, targets, targets.is_none
        self.reader = Reader(self.network.sizes[0], self.network.dtype, *inputs)

    def predict(self, X: Any, n_jobs: int | None, link: str | None = None) -> ndarray:
        """In the target's units; or, with ``link="identity"``, a classifier's logits."""
        network = self.current()
        rows = self.reader.rows(X)
        outputs, _ = infer(network.shape, network.parameters, rows, link or network.link, n_jobs)
        return self.in_target_units(outputs)

    def in_target_units(self, outputs: ndarray) -> ndarray:
        return (
            outputs if self._plain_targets else outputs * self.targets.scale + self.targets.offset
        )

    def hidden(self, X: Any, layer: int, n_jobs: int | None) -> ndarray:
        network = self.current()
        shape = network.shape.up_to(layer + 1)
        return infer(shape, network.parameters, self.reader.rows(X), "identity", n_jobs)[0]

    def input_gradient(self, X: Any, logit_slopes: ndarray) -> ndarray:
        """For each row, the gradient of Σ slope·logit with respect to the raw inputs."""
        network = self.current()
        slopes = input_slopes(network.shape, network.parameters, self.reader, X, logit_slopes)
        return np.divide(slopes, self.inputs.scale, out=slopes)

    def rescale(
        self, inputs: Scaling, targets: Scaling, settled: list[Any], loss: Callable[[], float]
    ) -> None:
        """Adopt new scales, keeping the network's function.

        Where that makes weights explode, a column that is not ``settled`` is taken for the same
        quantity in new units, and keeps its weights. So is such a target, if that gives a far
        lower ``loss``: else it may just be a narrow part of the old one.
        """
        network, new = self.current(), (inputs, targets)
        old_inputs = _unless_far(self.inputs, inputs, self.inputs.scale, inputs.scale, settled[0])
        relabelled = _unless_far(
            self.targets, targets, targets.scale, self.targets.scale, settled[1]
        )
        exact, kept = (
            _restated(network, network.parameters, (old_inputs, each), new)
            for each in (self.targets, relabelled)
        )
        self._set_scales(inputs, targets)

        def loss_with(parameters: ndarray) -> float:
            with np.errstate(over="ignore"):
                network.parameters = parameters
            return loss()

        network.parameters = exact if loss_with(exact) <= _BETTER_BY * loss_with(kept) else kept
        self.refresh()

    def raw(self) -> tuple[list[ndarray], list[ndarray]]:
        """Weights and biases for raw inputs and outputs. Edits to them take effect."""
        with _editing:
            if self._shown is None:
                self._as_shown = self._exactly_raw().astype(self.network.dtype)
                weights, biases = self.network.unflatten(self._as_shown.copy())
                self._shown = list(weights), list(biases)
            return self._shown

    def refresh(self) -> None:
        """After training, bring what the user was shown up to date."""
        if self._shown is not None:
            shown, self._shown = self._shown, None
            for old, new in zip(shown, self.raw(), strict=True):
                for layer, array in enumerate(new):
                    if _is_writable_as(old[layer], array):
                        old[layer][:] = array
                    else:
                        old[layer] = array
            self._shown = shown

    def current(self) -> Network:
        """The network, with any edits folded in.

        Only edited entries are: a large offset folded into float32 weights has lost digits.
        """
        if self._shown is not None:
            with _editing:
                shown = self._flattened(*self._shown)
                edited = shown != self._as_shown
                if edited.any():
                    if not np.isfinite(shown[edited]).all():
                        raise ValueError("coefs_ or intercepts_ contains NaN or infinity.")
                    raw = np.where(edited, shown, self._exactly_raw())
                    scales = self.inputs, self.targets
                    self.network.parameters = _restated(
                        self.network, raw, self._no_scales(), scales
                    )
                    self._as_shown = shown
        return self.network

    def _flattened(self, weights: list[ndarray], biases: list[ndarray]) -> ndarray:
        flat = np.empty_like(self.network.parameters)
        for name, given, views in zip(
            ("coefs_", "intercepts_"), (weights, biases), self.network.unflatten(flat), strict=True
        ):
            shapes, expected = ([np.shape(array) for array in each] for each in (given, views))
            if shapes != expected:
                raise ValueError(f"{name} has shapes {shapes}, but the network needs {expected}.")
            views[:] = given
        return flat

    def _no_scales(self) -> tuple[Scaling, Scaling]:
        return Scaling.none(self.network.sizes[0]), Scaling.none(self.network.sizes[-1])

    def _exactly_raw(self) -> ndarray:
        scales = self.inputs, self.targets
        return _restated(self.network, self.network.parameters, scales, self._no_scales())

    def __getstate__(self) -> dict[str, Any]:
        return {"network": self.current(), "inputs": self.inputs, "targets": self.targets}

    def __setstate__(self, state: dict[str, Any]) -> None:
        ScaledNetwork.__init__(self, **state)


def _is_writable_as(shown: Any, array: ndarray) -> bool:
    """The user may have put anything in place of an array that was shown."""
    return isinstance(shown, ndarray) and shown.flags.writeable and shown.dtype == array.dtype


def _unless_far(old: Scaling, new: Scaling, unit: ndarray, reach: ndarray, settled: Any) -> Scaling:
    """``old``, but ``new`` wherever restating would stretch or shift the weights by many units."""
    far = np.maximum(reach, abs(new.offset - old.offset)) > _MOST_GROWTH * unit
    far &= np.logical_not(settled)
    return Scaling(*(np.where(far, after, before) for before, after in zip(old, new, strict=True)))
