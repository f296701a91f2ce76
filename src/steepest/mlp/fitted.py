"""A fitted multi-layer perceptron: all that predicting needs, and all that lets training go on."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, final

import numpy as np
from numpy import ndarray

from ..engine import Predictor, Reader, Rows, Survey, infer, input_slopes
from ..network import Network
from ..training.scaling import Scaling
from ..training.state import State
from ..training.targets import Classes, Numbers, Targets
from .raw_weights import RawWeights, Scales

_SIGNS = np.array([-1, 1], np.float32)
_TINY = 1e-30  # A probability below this has lost digits that its logit still holds.


@final
@dataclass(eq=False, repr=False)
class FittedMLP:
    """Its methods take a float matrix in the user's units, dense or sparse."""

    network: Network
    inputs: Scaling
    targets: Targets
    state: State
    names: list[str] | None = None  # Of the input columns.
    iterations: int = 0  # In the last fit.
    # What the scales were chosen from, and what a stream of batches adds to.
    input_survey: Survey | None = None
    target_survey: Survey | None = None
    origin: dict[str, Any] = field(default_factory=dict)  # How the command read the training data.

    def __post_init__(self) -> None:
        network, inputs = self.network, self.inputs
        self.reader = Reader(network.sizes[0], network.dtype, inputs.offset, inputs.scale)
        self._predictors = {
            link: Predictor(network.shape, network.parameters, link, self.reader)
            for link in (network.link, "identity")
        }
        self._link = network.link
        self.raw_weights = RawWeights(network, self.scales)

    def __reduce__(self) -> tuple:
        self.raw_weights.fold_edits()
        return FittedMLP, tuple(getattr(self, each.name) for each in dataclasses.fields(self))

    @property
    def scales(self) -> Scales:
        if isinstance(self.targets, Numbers):
            return self.inputs, self.targets.scaling
        return self.inputs, Scaling.none(self.targets.outputs)

    @property
    def is_one_against_rest(self) -> bool:
        return isinstance(self.targets, Classes) and self.network.loss != self.targets.loss

    def edited_network(self) -> Network:
        """The network, with the user's edits to ``coefs_`` and ``intercepts_``."""
        self.raw_weights.fold_edits()
        return self.network

    def rows(self, X: Any) -> Rows:
        return self.reader.rows(self.inputs.clipped(X))

    def outputs(self, X: Any, n_jobs: int | None = None, link: str | None = None) -> ndarray:
        """The last layer's activations; or, with ``link="identity"``, its logits."""
        if self.raw_weights.loans:
            self.raw_weights.fold_edits()
        return self._predictors[link or self._link](self.inputs.clipped(X), n_jobs)

    def predict(self, X: Any, n_jobs: int | None = None) -> ndarray:
        """A probability for each class; or a number for each row, or a row of several."""
        targets = self.targets
        if isinstance(targets, Numbers):
            numbers = targets.decode(self.outputs(X, n_jobs))
            if numbers.dtype != X.dtype and X.dtype.kind == "f" and targets.scaling.fits_float32:
                numbers = numbers.astype(X.dtype)
            return numbers.ravel() if targets.outputs == 1 else numbers
        if targets.is_binary:
            return np.exp(_log_sigmoid(self._logits(X, n_jobs)))
        if self.network.loss != targets.loss:
            return np.exp(_log_softmax(_log_sigmoid(self._logits(X, n_jobs))))
        return self.outputs(X, n_jobs)

    def log_probabilities(self, X: Any, n_jobs: int | None = None) -> ndarray:
        probabilities = self.predict(X, n_jobs)
        if probabilities.min() > _TINY:
            return np.log(probabilities)
        exact = self._logits(X, n_jobs)
        if self.network.link == "logistic":
            exact = _log_sigmoid(exact)
        if self.network.link == "softmax" or self.is_one_against_rest:
            exact = _log_softmax(exact)
        return np.log(probabilities, out=exact, where=probabilities > _TINY)

    def hidden(self, X: Any, layer: int, n_jobs: int | None = None) -> ndarray:
        """A hidden layer's activations. The first is 0, and the last -1."""
        network, hidden = self.edited_network(), len(self.network.activations)
        if not -hidden <= layer < hidden:
            raise ValueError(f"layer is {layer}, but there are {hidden} hidden layers.")
        shape = network.shape.up_to(layer % hidden + 1)
        return infer(shape, network.parameters, self.rows(X), "identity", n_jobs)[0]

    def input_gradient(
        self, X: Any, output: int | None = None, n_jobs: int | None = None
    ) -> ndarray:
        """Each row's gradient of one column of ``predict``.

        By default that is the first number, the second of two classes, or the row's likeliest.
        """
        network, clipped = self.edited_network(), self.inputs.clipped(X)
        logit_slopes = self._logit_slopes(X, output, n_jobs)
        slopes = input_slopes(network.shape, network.parameters, self.reader, clipped, logit_slopes)
        if clipped is not X:
            slopes[(clipped != X).nonzero()] = 0
        return np.divide(slopes, self.inputs.scale, out=slopes)

    def _logit_slopes(self, X: Any, output: int | None, n_jobs: int | None) -> ndarray:
        """The derivative of the chosen prediction with respect to each logit."""
        targets, p = self.targets, self.predict(X, n_jobs).reshape(X.shape[0], -1)
        if output is None:
            output = 0 if isinstance(targets, Numbers) else 1 if targets.is_binary else p.argmax(1)
        chosen = np.zeros_like(p)
        chosen[np.arange(len(p)), output] = 1
        if isinstance(targets, Numbers):
            return chosen * (p if self.network.link == "exp" else targets.scaling.scale)
        if targets.multilabel:
            return chosen * p * (1 - p)
        slopes = (chosen * p).sum(1, keepdims=True) * (chosen - p)
        if self.is_one_against_rest:
            slopes *= np.exp(_log_sigmoid(-self._logits(X, n_jobs)))
        return slopes[:, -targets.outputs :]

    def _logits(self, X: Any, n_jobs: int | None) -> ndarray:
        """One for each class."""
        logits = self.outputs(X, n_jobs, "identity")
        return (
            logits * _SIGNS
            if isinstance(self.targets, Classes) and self.targets.is_binary
            else logits
        )


# SciPy has these two, but importing it would slow the command's start.
def _log_sigmoid(z: ndarray) -> ndarray:
    return np.minimum(z, 0) - np.log1p(np.exp(-abs(z)))


def _log_softmax(z: ndarray) -> ndarray:
    z = z - z.max(axis=1, keepdims=True)
    return z - np.log(np.exp(z).sum(axis=1, keepdims=True))
