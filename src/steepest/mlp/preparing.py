"""From a user's arrays to a scaled network, and sources of rows to train and validate it on."""

import functools
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import LOSSES, Examples, Objective, Survey, is_sparse, survey
from ..estimators.parameters import random_stream
from ..network import Network
from ..support.threads import permitted_threads
from ..training import holdout, scaling
from ..training.chunks import ChunkSource
from ..training.dataset import Dataset, is_large
from ..training.scaling import Scaling
from ..training.sources import ArraySource, Source
from ..training.state import State
from ..training.targets import ALL_WEIGHTS_ZERO, checked_weights
from .fitted import FLOATS, FittedMLP
from .recipe import architecture
from .scaled_network import ScaledNetwork
from .validator import Validator

# Scales from this many rows are trusted to describe the quantity, not an accident of the batch.
_SETTLED_ROWS, _FAMILIAR_ROWS = 32, 1000
_SAMPLE_ROWS = 256


class PreparingMLP(FittedMLP, metaclass=ABCMeta):
    """Abstract."""

    _PLAIN_TARGETS: str  # The kinds of dtype that need none of scikit-learn's checks.
    activation: Any
    early_stopping: bool
    validation_fraction: float
    scale: bool
    random_state: Any
    _columns: Survey

    @abstractmethod
    def _tidy_targets(self, y: Any) -> ndarray:
        """``y`` in the shape that the other methods take."""

    @staticmethod
    @abstractmethod
    def _describe_targets(y: ndarray, weights: ndarray | None) -> Any:
        """Facts about some rows' targets, with a method ``merged``."""

    @abstractmethod
    def _learn_targets(
        self, facts: Any, fresh: bool, incremental: bool, classes: Any
    ) -> tuple[str, Scaling]:
        """Take note of the targets. Returns the engine's loss and the outputs' scales."""

    @abstractmethod
    def _objective(self) -> Objective:
        """Without the penalty and the dropout."""

    @abstractmethod
    def _encoder(self) -> Callable[[Any, ndarray, ndarray | None], Examples]:
        """A function of X, y and the weights that is light enough to send to a worker."""

    @abstractmethod
    def _score_outputs(self, outputs: ndarray, y: ndarray, weights: ndarray | None) -> float:
        """What ``score`` would give, from the network's outputs."""

    @abstractmethod
    def _are_familiar_targets(self, y: ndarray) -> bool:
        """Whether ``_learn_targets`` would learn nothing from them, and raise nothing."""

    def _strata(self, examples: Examples) -> ndarray | None:
        return None

    def _dataset(self, X: Any, y: Any, weights: Any, fresh: bool) -> Dataset:
        if is_large(X):
            if is_sparse(y):
                y = y.toarray()
            elif y is not None and not hasattr(y, "shape"):
                y = np.asarray(y)
            data = Dataset(X, np.ravel(y) if np.shape(y)[1:] == (1,) else y, weights)
            self._checked(
                *data.read([slice(0, min(2, data.rows))])[:2], reset=fresh, multi_output=True
            )
            return data
        plain_y = type(y) is ndarray and y.ndim == 1 and y.dtype.kind in self._PLAIN_TARGETS
        if fresh and type(X) is ndarray and X.ndim == 2 and X.size:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        known = plain_y and (not fresh or type(X) is ndarray) and hasattr(self, "n_features_in_")
        ready = self._ready(X) if known else None
        if type(ready) is ndarray and len(ready) == len(y):
            X = ready
        else:
            X, y = self._checked(X, y, reset=fresh, multi_output=True)
        X = X if is_sparse(X) else np.ascontiguousarray(X)
        return Dataset(X, self._tidy_targets(y), checked_weights(weights, X.shape[0]), large=False)

    def _is_familiar(self, data: Dataset) -> bool:
        """Whether the scales rest on many rows, and these lie well within them."""
        X, y, _ = data.arrays
        settled = type(X) is ndarray and not data.large and self._columns.rows >= _FAMILIAR_ROWS
        return settled and self._columns.covers(X) and self._are_familiar_targets(y)

    def _prepare(self, data: Dataset, fresh: bool, incremental: bool, classes: Any = None) -> None:
        """Look at the data; then make a network for it, or update the old one's scales."""
        threads = permitted_threads(self.n_jobs)
        describe = functools.partial(_describe, self._describe_targets, data.large, threads)
        parts = (part for part in data.map(describe) if part)
        if not (first := next(parts, None)):
            raise ValueError(ALL_WEIGHTS_ZERO)
        columns, facts = first
        for more_columns, more_facts in parts:
            columns, facts = columns.merged(more_columns), facts.merged(more_facts)
        settled = [self._settled(name, incremental) for name in ("_columns", "_target_columns")]
        self._columns = self._columns.merged(columns) if incremental and not fresh else columns

        X = data.arrays[0]
        dtype = _float_type(X) if fresh else self._model.network.dtype
        loss, targets = self._learn_targets(facts, fresh, incremental, classes)
        inputs = scaling.for_inputs(self._columns, dtype, is_sparse(X))
        if not self.scale:
            inputs, targets = Scaling.none(X.shape[1]), Scaling.none(len(targets.scale))
        hidden, activations = architecture(self)
        sizes = (X.shape[1], *hidden, len(targets.scale))
        if fresh:
            rng = random_stream(self.random_state)
            named = self.activation if isinstance(self.activation, str) else activations
            network = Network(sizes, named, loss, 0, rng, dtype)
            self._model = ScaledNetwork(network, inputs, targets)
            self._state, self.n_iter_ = State(rng), 0
            return
        model, network = self._model, self._model.current()
        has = network.sizes, network.activations, network.link
        asked = sizes, activations, LOSSES[loss].link
        if has != asked:
            raise ValueError(
                f"Training cannot continue: the model's layers and activations are {has}, but "
                f"hidden_layer_sizes, activation, loss and y now ask for {asked}."
            )
        network.loss = loss
        if model.inputs.differs_from(inputs) or model.targets.differs_from(targets):
            model.rescale(inputs, targets, settled, functools.partial(self._sampled_loss, data))

    def _settled(self, survey_name: str, incremental: bool) -> Any:
        """For each column, whether its scale rests on enough variation to be trusted."""
        seen = getattr(self, survey_name, None)
        if not (self.scale and seen):
            return True
        return incremental and seen.rows >= _SETTLED_ROWS and seen.high > seen.low

    def _sampled_loss(self, data: Dataset) -> float:
        step, network = data.rows // _SAMPLE_ROWS + 1, self._model.network
        if data.large:
            sample = data.read([slice(row, row + 1) for row in range(0, data.rows, step)])
        else:
            sample = [None if each is None else each[::step] for each in data.arrays]
        return network.measure(self._encoder()(*sample), self._objective())[1]

    def _sources(self, data: Dataset, given: Dataset | None) -> tuple[Source, Validator | None]:
        """The rows to train on, and what measures the validation rows."""
        encode, state = self._encoder(), self._state
        splits = self.early_stopping and given is None
        source: Source
        held = None
        if data.large:
            source = chunks = ChunkSource(data, encode, self.validation_fraction * splits)
            given = Dataset(*data.read(chunks.held_out)) if splits else given
        else:
            examples = encode(*data.arrays)
            weights = examples.weights if len(examples.weights) else None
            if weights is not None and not weights.any():
                raise ValueError(ALL_WEIGHTS_ZERO)
            # The same rows keep their split, so that none is trained on and then validated on.
            order, held = state.order, state.held_out
            if state.split_rows != data.rows or splits != (held is not None):
                order, held = np.arange(data.rows), None
                if splits:
                    fraction, strata = self.validation_fraction, self._strata(examples)
                    order, held = holdout.split(data.rows, fraction, strata, weights, state.rng)
            if order is None:  # A saved model remembers only the rows that it held out.
                order = np.setdiff1d(np.arange(data.rows), () if held is None else held)
            state.order, state.held_out, state.split_rows = order, held, data.rows
            source = ArraySource(examples, order)
            if held is not None:
                given = Dataset(*(None if each is None else each[held] for each in data.arrays))
        return source, None if given is None else Validator(self, given)


def _float_type(X: Any) -> np.dtype:
    return X.dtype if X.dtype in FLOATS else FLOATS[0]


def _describe(
    describe_targets: Callable, unchecked: bool, threads: int, X: Any, y: ndarray, weights: Any
) -> tuple[Survey, Any] | None:
    if unchecked:
        X, weights = X.astype(_float_type(X), copy=False), checked_weights(weights, len(X))
    if weights is not None and not weights.any():
        return None
    return survey(X, weights, threads), describe_targets(y, weights)
