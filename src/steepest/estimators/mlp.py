"""Fitting a multi-layer perceptron: all that the classifier and the regressor share."""

import functools
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from ..engine.losses import LOSSES
from ..engine.records import Examples
from ..engine.rows import is_sparse
from ..engine.settings import Objective
from ..engine.survey import Survey, survey
from ..network import Network
from ..storage import PathLike
from ..threads import permitted_threads
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.chunks import ChunkSource
from ..training.dataset import Dataset, is_large
from ..training.epochs import DivergenceError, run_epochs
from ..training.schedules import PLANNED
from ..training.sources import ArraySource, Source
from ..training.state import Epoch, Hooks, Recipe, State
from . import holdout, scaling
from .fitted import FLOATS, FittedMLP
from .parameters import check_parameters, one_of, random_stream, warn_of_idle
from .recipe import architecture, recipe_of
from .scaled_network import ScaledNetwork
from .scaling import Scaling
from .targets import ALL_WEIGHTS_ZERO, checked_weights
from .validator import Validator

# Scales from this many rows are trusted to describe the quantity, not an accident of the batch.
_SETTLED_ROWS = 32


def steps_in_batches(mlp: Any) -> bool:
    if mlp.solver == "lbfgs":
        raise AttributeError('partial_fit needs solver="adam" or "sgd".')
    return True


class BaseMLP(FittedMLP, metaclass=ABCMeta):
    """Abstract."""

    _LOSSES: tuple[str, ...]
    solver: str
    max_iter: int
    max_fun: int
    warm_start: bool
    early_stopping: bool
    validation_fraction: float
    scale: bool
    verbose: int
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

    def _strata(self, examples: Examples) -> ndarray | None:
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        callback: Callable[[Epoch], object] | None = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on ``X`` and ``y``.

        ``X`` is an array, a sparse matrix, a data frame, a memory map or a Dask array. ``X_val`` and
        ``y_val`` are measured after each epoch, and early stopping watches them in place of a split.
        ``callback`` gets an ``Epoch`` after each one, and stops the fit by returning True.
        ``checkpoint`` names a file to save progress to, and to resume from if it exists.
        """
        warn_of_idle(self, check_parameters(self, loss=one_of(self._LOSSES)))
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both.")
        if checkpoint is not None and self.solver == "lbfgs":
            raise ValueError(
                'A checkpoint needs solver="adam" or "sgd": SciPy keeps L-BFGS\'s state.'
            )
        with self._undone_on(DivergenceError), ExitStack() as stack:
            with self._undone_on(BaseException):
                fresh = not (self.warm_start and self.__sklearn_is_fitted__())
                data = self._dataset(X, y, sample_weight, fresh)
                given = (
                    None if X_val is None else self._dataset(X_val, y_val, sample_weight_val, False)
                )
                self._prepare(data, fresh, incremental=False)
                saver = None if checkpoint is None else self._checkpoint(checkpoint, data, given)
                source, validator = self._sources(data, given)
                recipe = recipe_of(self, self._objective(), source.rows)
                self._state.begin_fit(recipe)
                if saver:
                    saver.restore([(self._model.network, self._state)])
                    source, validator = self._sources(data, given)  # With the restored split.
            self._train(source, recipe, self._hooks(stack, recipe, validator, callback, saver))
        self._state.release()
        if not self._state.stopped and (self.solver == "lbfgs" or recipe.schedule not in PLANNED):
            limit = "max_iter" if self.n_iter_ == self.max_iter else "max_fun"
            warnings.warn(
                f"Maximum iterations reached ({limit}={getattr(self, limit)}), and the "
                "optimization hasn't converged yet.", ConvergenceWarning, stacklevel=2,
            )  # fmt: skip
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        warn_of_idle(self, check_parameters(self, loss=one_of(self._LOSSES)))
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        fresh = not self.__sklearn_is_fitted__()
        with self._undone_on(ValueError), ExitStack() as stack:
            data = self._dataset(X, y, sample_weight, fresh)
            self._prepare(data, fresh, incremental=True, classes=classes)
            source, _ = self._sources(data, None)
            recipe, state = recipe_of(self, self._objective(), source.rows), self._state
            if fresh or state.kept_best:
                state.begin_fit(recipe)
            if recipe.schedule in PLANNED and state.epoch >= recipe.epochs:
                raise ValueError(
                    f"The {recipe.schedule} schedule ended after max_iter={recipe.epochs} epochs. "
                    'Raise max_iter, or set learning_rate="constant".'
                )
            state.stopped = ""
            self._train(source, recipe, self._hooks(stack, recipe), until=state.epoch + 1)
        return self

    def _dataset(self, X: Any, y: Any, weights: Any, fresh: bool) -> Dataset:
        if is_large(X):
            data = Dataset(X, y, weights)
            self._checked(
                *data.read([slice(0, min(2, data.rows))])[:2], reset=fresh, multi_output=True
            )
            return data
        ready = not fresh and self._is_ready(X) and type(y) is ndarray and y.dtype.kind in "biufU"
        if not (ready and y.shape == X.shape[:1]):
            X, y = self._checked(X, y, reset=fresh, multi_output=True)
        X = X if is_sparse(X) else np.ascontiguousarray(X)
        return Dataset(X, self._tidy_targets(y), checked_weights(weights, X.shape[0]), large=False)

    def _prepare(self, data: Dataset, fresh: bool, incremental: bool, classes: Any = None) -> None:
        """Look at the data; then make a network for it, or bring the old one's scales up to date."""
        threads = permitted_threads(self.n_jobs)
        describe = functools.partial(_describe, self._describe_targets, data.large, threads)
        parts = (part for part in data.map(describe) if part)
        columns, facts = next(parts, (None, None))
        if columns is None:
            raise ValueError(ALL_WEIGHTS_ZERO)
        for more_columns, more_facts in parts:
            columns, facts = columns.merged(more_columns), facts.merged(more_facts)
        settled = incremental and not fresh and self._columns.rows >= _SETTLED_ROWS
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
            self._model = ScaledNetwork(
                Network(sizes, activations, loss, 0, rng, dtype), inputs, targets
            )
            self._state, self.n_iter_ = State(rng), 0
            return
        model, network = self._model, self._model.current()
        if (sizes, activations, LOSSES[loss].link) != (
            network.sizes,
            network.activations,
            network.link,
        ):
            raise ValueError(
                f"Training cannot continue with other layer sizes, activations or outputs. The model "
                f"has {network.sizes}, {network.activations} and {network.link}; hidden_layer_sizes, "
                f"activation, loss and y now ask for {sizes}, {activations} and {LOSSES[loss].link}."
            )
        network.loss = loss
        if model.inputs.differs_from(inputs) or model.targets.differs_from(targets):
            model.rescale(inputs, targets, settled or not self.scale)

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
            rows = sum(len(part) for part in (order, held) if part is not None)
            if order is None or rows != data.rows or splits != (held is not None):
                order, held = np.arange(data.rows), None
                if splits:
                    fraction, strata = self.validation_fraction, self._strata(examples)
                    order, held = holdout.split(data.rows, fraction, strata, weights, state.rng)
            state.order, state.held_out = order, held
            source = ArraySource(examples, order)
            if held is not None:
                given = Dataset(*(None if each is None else each[held] for each in data.arrays))
        return source, None if given is None else Validator(self, given)

    def _checkpoint(self, path: PathLike, data: Dataset, given: Dataset | None) -> Checkpoint:
        digests = [digest for each in (data, given) if each for digest in each.map(fingerprint)]
        return Checkpoint(path, fingerprint(digests), self.get_params())

    def _hooks(
        self, stack: ExitStack, recipe: Recipe, validator: Validator | None = None,
        callback: Callable[[Epoch], object] | None = None, saver: Checkpoint | None = None,
    ) -> Hooks:  # fmt: skip
        model, state = self._model, self._state
        after: list[Callable[[Epoch], object]] = []
        within = None
        if callback:
            after += [lambda _: model.refresh(), callback]
        if saver:
            runs = [(model.network, state)]
            after.append(lambda at: saver.offer(runs, bool(state.stopped) or at.number == at.total))
        if self.verbose:
            from ..progress import Display

            display = stack.enter_context(Display(recipe.epochs))
            after.append(display)
            within = display.advance
        return Hooks(validator, tuple(after), within)

    def _train(
        self, source: Source, recipe: Recipe, hooks: Hooks, until: int | None = None
    ) -> None:
        network, state = self._model.network, self._state
        network.n_jobs, before = self.n_jobs, state.epoch if until else 0
        try:
            if self.solver == "lbfgs":
                from ..training.lbfgs import run_lbfgs

                run_lbfgs(network, source, state, recipe, hooks, self.max_fun)
            else:
                run_epochs(network, source, state, recipe, hooks, until or recipe.epochs)
        finally:
            self.n_iter_ = state.epoch - before
            self._model.refresh()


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
