"""What ``TabularClassifier`` and ``TabularRegressor`` share."""

import contextlib
import functools
import os
import warnings
from abc import ABCMeta, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy import ndarray
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from ..estimators.base import Estimator
from ..estimators.parameters import RULES, check_parameters, either, one_of
from ..support.randomness import random_stream
from ..support.storage import PathLike
from ..support.threads import permitted_threads
from ..tables.cells import count_missing
from ..tables.kinds import KINDS, read_as
from ..tables.old_frames import to_table, to_vector
from ..tables.stream import Batch, Stream, joined, stream_arrays
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.dataset import by_chunks, is_large
from ..training.scaling import Scaling
from ..training.targets import ALL_WEIGHTS_ZERO, Numbers
from .bag import Bag
from .bagging import Bagging, epochs_for
from .columns import Columns, learn_columns
from .folds import chunked_fold, deal_folds, folds_in_memory
from .long_tables import Sample
from .members import STYLES

_IMPORTANCE_CELLS = 60_000


class HeldOut(NamedTuple):
    rows: Batch  # Those that ``oof_prediction_`` is for.
    importance: Callable[[], dict[str, float]]


class BaseTabular(Estimator, metaclass=ABCMeta):
    """Abstract."""

    effort: float
    max_iter: int | None
    column_types: Mapping[Any, str] | None
    random_state: Any
    n_jobs: int | None
    verbose: bool
    _bag: Bag
    column_types_: dict[str, str]
    column_notes_: dict[str, str]

    @abstractmethod
    def _describe_targets(self, y: ndarray, weights: ndarray) -> Any:
        """Facts about some rows' targets, with a method ``merged``."""

    @abstractmethod
    def _learn_targets(self, facts: Any) -> tuple[str, ndarray, Scaling]:
        """The loss, the best constant logits, and the outputs' scales."""

    @abstractmethod
    def _code_targets(
        self, y: ndarray, weights: ndarray, scales: Scaling
    ) -> tuple[ndarray, ndarray]:
        """A column of targets for the engine, and the rows' weights."""

    @abstractmethod
    def _present(self, outputs: ndarray) -> ndarray:
        """The bag's outputs as probabilities for each class, or as a vector of numbers."""

    @abstractmethod
    def _score(self, y: ndarray, presented: ndarray, weights: ndarray) -> float:
        """What ``score`` would give."""

    @abstractmethod
    def _error(self, y: ndarray, presented: ndarray) -> float:
        """The root of the mean squared error."""

    def __sklearn_is_fitted__(self) -> bool:
        return "_bag" in vars(self)

    @property
    def fitted_(self) -> Any:
        facts = "column_types_ column_notes_ oof_score_ n_iter_ loss_curve_ validation_loss_curve_"
        return SimpleNamespace(
            bag=self._bag,
            targets=getattr(self, "_classes", None) or Numbers(self._bag.targets),
            names=list(self.column_types_) if hasattr(self, "feature_names_in_") else None,
            origin=self.__dict__.setdefault("_origin", {}),
            facts={name: getattr(self, name) for name in facts.split()},
        )

    @fitted_.setter
    def fitted_(self, fitted: Any) -> None:
        self.__dict__.update(fitted.facts, _bag=fitted.bag, _origin=fitted.origin)
        self._remember(
            Columns(fitted.bag.codings[0], self.column_types_, self.column_notes_),
            fitted.names is not None,
        )
        if is_classifier(self):
            self._classes = fitted.targets

    @contextlib.contextmanager
    def _undone_on(self, failure: Any) -> Iterator[None]:
        before = self.__dict__.copy()
        try:
            yield
        except failure:
            self.__dict__ = before
            raise

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Train on a data frame or an array, as it is; or on a file, with ``y`` naming a column.

        A long file, a large memory map or a Dask array is read in chunks. ``checkpoint`` names a
        file to save progress to, and to resume from if it exists.
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        asked = self._asked_kinds()
        if isinstance(X, str | os.PathLike):
            from ..tables.training_table import open_for_training

            table = open_for_training(X, y, sample_weight, asked, is_classifier(self))
            self._fit_stream(table.stream, checkpoint)
            for remark in table.remarks():
                warnings.warn(remark, stacklevel=2)
        else:
            self._fit_stream(stream_arrays(X, y, sample_weight, asked), checkpoint)
        return self

    def _asked_kinds(self) -> dict[str, str]:
        asked = {str(name): kind for name, kind in (self.column_types or {}).items()}
        if unknown := set(asked.values()) - set(KINDS):
            raise ValueError(f"column_types has {unknown}. Choose from {', '.join(KINDS)}.")
        return asked

    def _fit_stream(
        self, stream: Stream, checkpoint: PathLike | None, ready: Callable[[], None] | None = None
    ) -> HeldOut:
        """``ready`` is called once the columns are known, just before training."""
        check_parameters(self, max_iter=either(one_of([None]), RULES["max_iter"]))
        with self._undone_on(BaseException):
            rng, saver = random_stream(self.random_state), None
            if checkpoint is not None:
                start = () if self.random_state is None else tuple(rng.get_state())
                digest = fingerprint(stream.fingerprint(), *start)
                saver = Checkpoint(checkpoint, digest, self.get_params(), "tabular 1")
                if self.random_state is None:  # A resumed run must deal the same folds.
                    rng = np.random.RandomState(int(digest[:8], 16))
            bagging, held, scales = self._prepare(stream, rng)
            if ready:
                ready()
            interruption = None
            try:
                bagging.run(self.verbose, saver)
                self._bag, outputs = bagging.finish(scales)
                self.oof_prediction_ = self._present(outputs)
                self.oof_score_ = self._score(held.y, self.oof_prediction_, held.weights)
            except KeyboardInterrupt as error:
                self._bag, interruption = bagging.best_so_far(scales), error
                self.oof_prediction_, self.oof_score_ = np.zeros(0), np.nan
                if not self._bag.members:
                    raise
            self.loss_curve_, self.validation_loss_curve_ = bagging.curves()
            self.n_iter_ = len(self.loss_curve_)
        if interruption:
            raise interruption
        first_fold = bagging.first_fold

        def importance() -> dict[str, float]:
            """Only the first fold's networks can be measured on rows that none of them saw."""
            unseen = held.take(first_fold)
            return self._importance(self._bag.of_fold(0), unseen.table, unseen.y)

        return HeldOut(held, importance)

    def _prepare(
        self, stream: Stream, rng: np.random.RandomState
    ) -> tuple[Bagging, Batch, Scaling]:
        """Learn the targets and the columns, and deal the rows. Also gives those to be scored."""
        threads, facts, missing = permitted_threads(self.n_jobs), [], Counter[str]()

        def surveyed() -> Iterator[Batch]:
            for batch in stream.read():
                if batch.weights.any():
                    facts.append(self._describe_targets(batch.y, batch.weights))
                missing.update(
                    {name: count_missing(batch.table[name]) for name in batch.table.column_names}
                )
                yield batch

        sample = None if stream.whole else Sample(surveyed(), rng.randint(2**31))
        seen, held = (sample.seen, sample.held_out) if sample else [joined(list(surveyed()))] * 2
        if not facts:
            raise ValueError(ALL_WEIGHTS_ZERO)
        if min(len(seen.y), len(held.y)) < 2:
            raise ValueError(f"{len(held.y)} sample is too few: held-out rows are needed.")
        loss, prior, scales = self._learn_targets(functools.reduce(lambda a, b: a.merged(b), facts))

        def targets_of(batch: Batch) -> ndarray:
            return np.column_stack(self._code_targets(batch.y, batch.weights, scales))

        y = targets_of(seen)[:, 0].astype(int if is_classifier(self) else float)
        columns = learn_columns(stream, seen.table, y, missing, threads)
        self._remember(columns, stream.named)
        fine = columns.coding
        codings = [fine if style.has_knots else fine.without_knots() for style in STYLES]

        def matrix_of(batch: Batch) -> ndarray:
            return np.column_stack([fine.matrix(batch.table), targets_of(batch)])

        scored = matrix_of(held)
        if sample:
            stored = sample.spool(stream.read(), matrix_of)
            pa.default_memory_pool().release_unused()
            folds = [[chunked_fold(coding, stored, scored)] for coding in codings]
        else:
            numbers = deal_folds(y, rng)
            folds = [folds_in_memory(coding, scored, numbers) for coding in codings]
        epochs = self.max_iter or epochs_for(sample.rows if sample else len(y), self.effort)
        return Bagging(codings, folds, loss, prior, epochs, rng, threads), held, scales

    def _remember(self, columns: Columns, named: bool) -> None:
        self.column_types_, self.column_notes_ = columns.kinds, columns.notes
        self.n_features_in_ = len(columns.kinds)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(list(columns.kinds), object)

    def _read(self, X: Any) -> pa.Table:
        """The columns in use, by name if both sides have names, and by the kinds of training."""
        table, named = to_table(X)
        if not (named and hasattr(self, "feature_names_in_")):
            if table.num_columns != self.n_features_in_:
                raise ValueError(
                    f"X has {table.num_columns} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            table = table.rename_columns(list(self.column_types_))
        used = (name for name, kind in self.column_types_.items() if kind != "ignore")
        if absent := [name for name in used if name not in table.column_names]:
            raise ValueError(f"X lacks columns that the model was trained on: {absent}.")
        return read_as(table, self.column_types_)

    def _apply(self, finish: Callable[[ndarray], ndarray], X: Any) -> Any:
        check_is_fitted(self)
        if isinstance(X, str | os.PathLike):
            from ..tables.training_table import map_file

            return map_file(lambda batch: self._apply(finish, batch), X, self.column_types_)
        if is_large(X):
            return by_chunks(lambda chunk: self._apply(finish, chunk), X)
        return finish(self._present(self._bag.predict(self._read(X), self.n_jobs)))

    def column_importance(self, X: Any, y: Any) -> dict[str, float]:
        """How much the root of the squared error rises when each column is shuffled.

        Give it rows that were not trained on. Of many rows, it uses a sample.
        """
        check_is_fitted(self)
        table, y = self._read(X), to_vector(y)
        check_consistent_length(table, y)
        return self._importance(self._bag, table, y)

    def _importance(self, bag: Bag, table: pa.Table, y: ndarray) -> dict[str, float]:
        rng = np.random.RandomState(0)
        rows = rng.permutation(len(table))[: max(200, _IMPORTANCE_CELLS // table.num_columns)]
        table, y = table.take(rows), y[rows]

        def error(rows: pa.Table) -> float:
            return self._error(y, self._present(bag.predict(rows, self.n_jobs)))

        base, shuffle = error(table), rng.permutation(len(table))
        return {
            name: error(table.set_column(place, name, table[name].take(shuffle))) - base
            for place, name in enumerate(table.column_names)
        }
