"""Fitting a multi-layer perceptron: all that the classifier and the regressor share."""

import functools
import operator
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning

from ..estimators.parameters import check_parameters, defaults, one_of, warn_of_idle
from ..support.storage import PathLike
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.dataset import Dataset
from ..training.epochs import run_epochs
from ..training.guard import DivergenceError
from ..training.schedules import PLANNED
from ..training.sources import Source
from ..training.state import Epoch, Hooks, Recipe
from .preparing import PreparingMLP
from .recipe import recipe_of
from .scaled_network import ScaledNetwork
from .validator import Validator


class _Batch(NamedTuple):
    """What ``partial_fit`` remembers of its last call."""

    settings: tuple
    rows: int
    recipe: Recipe


@functools.cache
def _settings_getter(kind: type) -> Callable[[Any], tuple]:
    return operator.attrgetter(*defaults(kind))


def steps_in_batches(mlp: Any) -> bool:
    if mlp.solver == "lbfgs":
        raise AttributeError('partial_fit needs solver="adam" or "sgd".')
    return True


def _with_editable_weights(
    model: ScaledNetwork, callback: Callable[[Epoch], object], epoch: Epoch
) -> object:
    model.refresh()
    stop = callback(epoch)
    model.current()
    return stop


class BaseMLP(PreparingMLP):
    """Abstract."""

    _LOSSES: tuple[str, ...]
    solver: str
    max_iter: int
    max_fun: int
    warm_start: bool
    verbose: int
    _last_batch: _Batch | None = None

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

        ``X`` is an array, a sparse matrix, a data frame, a memory map or a Dask array.
        ``X_val`` and ``y_val`` are measured after each epoch, and take the place of a split.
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
                self._last_batch = None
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
                "optimization hasn't converged yet.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        # Batches are often tiny, so what has not changed since the last one is not checked again.
        settings, last = _settings_getter(type(self))(self), self._last_batch
        unchanged = last is not None and all(map(operator.is_, settings, last.settings))
        if not unchanged:
            warn_of_idle(self, check_parameters(self, loss=one_of(self._LOSSES)))
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        fresh = not self.__sklearn_is_fitted__()
        with self._undone_on(ValueError), ExitStack() as stack:
            data = self._dataset(X, y, sample_weight, fresh)
            if not (unchanged and self._is_familiar(data)):
                self._prepare(data, fresh, incremental=True, classes=classes)
            self._fitted().current()
            source, _ = self._sources(data, None)
            if not (last and unchanged and last.rows == source.rows):
                last = _Batch(
                    settings, source.rows, recipe_of(self, self._objective(), source.rows)
                )
            recipe, state = last.recipe, self._state
            if fresh or state.kept_best:
                state.begin_fit(recipe)
            if recipe.schedule in PLANNED and state.epoch >= recipe.epochs:
                raise ValueError(
                    f"The {recipe.schedule} schedule ended after max_iter={recipe.epochs} epochs. "
                    'Raise max_iter, or set learning_rate="constant".'
                )
            state.stopped, self._last_batch = "", last
            self._train(source, recipe, self._hooks(stack, recipe), until=state.epoch + 1)
        return self

    def _checkpoint(self, path: PathLike, data: Dataset, given: Dataset | None) -> Checkpoint:
        digests = [digest for each in (data, given) if each for digest in each.map(fingerprint)]
        if self.random_state is not None or self._state.steps:  # Else any start will do.
            digests.append(fingerprint(self._model.network.parameters))
        return Checkpoint(path, fingerprint(digests), self.get_params())

    def _hooks(
        self,
        stack: ExitStack,
        recipe: Recipe,
        validator: Validator | None = None,
        callback: Callable[[Epoch], object] | None = None,
        saver: Checkpoint | None = None,
    ) -> Hooks:
        model, state = self._model, self._state
        after: list[Callable[[Epoch], object]] = []
        within = None
        if callback:
            after.append(functools.partial(_with_editable_weights, model, callback))
        if saver:
            runs = [(model.network, state)]
            after.append(lambda at: saver.offer(runs, bool(state.stopped) or at.number == at.total))
        if self.verbose:
            from ..support.progress import Display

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
