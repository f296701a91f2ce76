"""A fully connected network: its sizes, its flat vector of parameters, and how they start."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, final

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike

from ..engine import (
    ACTIVATIONS,
    LOSSES,
    NOT_FINITE,
    Examples,
    Objective,
    Optimiser,
    Reader,
    Shape,
    Workspace,
    density,
    examples,
    infer,
    is_sparse,
    total_weight,
    with_slack,
)
from ..support.memory import require_memory
from ..support.threads import permitted_threads
from .initialisation import Init, initialise
from .views import Views, write

if TYPE_CHECKING:
    from ..gradcheck import Report

_LOSS_NAMES = [name for name in LOSSES if name != "linear"]
# Default and ceiling.
# For each loss that has a parameter: the default, and the bounds that it must lie between.
_LOSS_PARAMETERS = {"huber": (1.0, 0, math.inf), "quantile": (0.5, 0, 1), "tweedie": (1.5, 1, 2)}
# The parameters, a padded copy, its transpose, two moments and the best so far.
_COPIES_IN_TRAINING = 6


def _check_choice(what: str, given: Any, choices: Iterable[str]) -> None:
    if not isinstance(given, str) or given not in choices:
        hint = ' The sigmoid is "logistic".' if given == "sigmoid" else ""
        raise ValueError(f"Unknown {what} {given!r}. Choose from {', '.join(choices)}.{hint}")


def _loss_parameter(loss: str, given: float | None) -> float:
    default, floor, ceiling = _LOSS_PARAMETERS.get(loss, (0.0, 0, 0))
    if given is not None and not floor < given < ceiling:
        raise ValueError(
            "loss_parameter is Huber's δ, above 0; a quantile, between 0 and 1; or Tweedie's "
            "power, between 1 and 2."
        )
    return default if given is None else given


@final
class Network:
    """A network whose every step can be looked at.

    Its cost on m rows is J = (1/m)·Σ loss + (l2/2m)·ΣW². Biases are not penalised.

    >>> net = Network([2, 3, 1], activation="tanh", loss="logistic")
    >>> X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> for _ in range(2000):
    ...     net.parameters -= 0.5 * net.gradient(X, Y)
    >>> net.predict(X).round().ravel()
    array([0., 1., 1., 0.])

    Parameters
    ----------
    sizes : the number of inputs, then of units in each layer.
    activation : for the hidden layers; one name, or one for each. "identity", "logistic", "tanh",
        "relu", "leaky_relu", "gelu" or "silu".
    loss : "softmax" (cross-entropy), "logistic" (one for each output), "squared_error"
        (½Σ(y − t)²), "absolute_error", "huber", "quantile", "poisson" or "tweedie". It sets the
        last layer's activation.
    l2 : the penalty's λ.
    seed : an integer, a ``RandomState``, or None for fresh randomness.
    dtype : "float64" or "float32".
    init : "glorot", "he" or "zeros"; a number σ, for weights σ·N(0, 1); a function
        ``(rng, shape)`` that gives a layer's weights; or a flat vector of all parameters.
    loss_parameter : Huber's δ (default 1), the quantile (0.5) or Tweedie's power (1.5).
    n_jobs : threads. None means every permitted core.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "relu",
        loss: str = "softmax",
        l2: float = 0.0,
        seed: int | np.random.RandomState | None = 0,
        dtype: DTypeLike = "float64",
        init: Init | ArrayLike = "glorot",
        loss_parameter: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        if len(sizes) < 2 or not all(isinstance(size, Integral) and size > 0 for size in sizes):
            raise ValueError(f"sizes must be two or more positive integers; got {sizes}.")
        hidden = len(sizes) - 2
        names = [activation] * hidden if isinstance(activation, str) else list(activation)
        if len(names) != hidden:
            raise ValueError(f"There are {hidden} hidden layers but {len(names)} activations.")
        for name in [activation] if isinstance(activation, str) else names:
            _check_choice("activation", name, ACTIVATIONS)
        _check_choice("loss", loss, _LOSS_NAMES)
        if not l2 >= 0:
            raise ValueError(f"l2 must not be negative; got {l2}.")
        self._dtype = np.dtype(dtype)
        _check_choice("dtype", str(self._dtype), ("float32", "float64"))

        self._shape = Shape(tuple(map(int, sizes)), (*names, "identity"))
        count = self._shape.parameter_count
        require_memory(
            _COPIES_IN_TRAINING * count * self._dtype.itemsize,
            f"Training a network of {count:,} parameters",
        )
        self.loss, self.l2, self.n_jobs = loss, l2, n_jobs
        self.loss_parameter = _loss_parameter(loss, loss_parameter)
        self._allocate()
        if isinstance(init, str | Real) or callable(init):
            # As in scikit-learn, the output layer starts as if it had the hidden activation.
            last = activation if isinstance(activation, str) else "".join(names[-1:])
            initialise(self.weights, self.biases, [*names, last], init, seed)
        else:
            self.parameters = init

    def _allocate(self) -> None:
        self._parameters = with_slack(np.zeros(self._shape.parameter_count, self._dtype))
        self._reader = Reader(self.sizes[0], self._dtype)
        self._idle: dict[tuple, Workspace] = {}

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._shape.sizes

    @property
    def activations(self) -> tuple[str, ...]:
        """The name of each hidden layer's activation."""
        return self._shape.activations[:-1]

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def link(self) -> str:
        """The name of the last layer's activation."""
        return LOSSES[self.loss].link

    @property
    def objective(self) -> Objective:
        return Objective(self.loss, self.loss_parameter, l2=self.l2)

    @property
    def parameters(self) -> ndarray:
        """Every parameter in one vector: each layer's weights, row by row, then its biases."""
        return self._parameters

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        write(self._parameters, values)

    @property
    def weights(self) -> list[ndarray]:
        """Each layer's (inputs, outputs) matrix. Writing to one changes the network."""
        return self.unflatten(self._parameters)[0]

    @weights.setter
    def weights(self, values: Iterable[ArrayLike]) -> None:
        Views(self.weights).assign(values)

    @property
    def biases(self) -> list[ndarray]:
        """Each layer's (outputs,) vector. Writing to one changes the network."""
        return self.unflatten(self._parameters)[1]

    @biases.setter
    def biases(self, values: Iterable[ArrayLike]) -> None:
        Views(self.biases).assign(values)

    def unflatten(self, flat: ndarray) -> tuple[list[ndarray], list[ndarray]]:
        """A vector laid out as the parameters, such as a gradient, as weights and biases."""
        layers = self._shape.split(flat)
        return Views(layer[:-1] for layer in layers), Views(layer[-1] for layer in layers)

    def forward(self, X: Any) -> list[Any]:
        """Every layer's activations: the input first, the predictions last."""
        X = self._matrix(X)
        rows = self._reader.rows(X)
        hidden = [
            infer(self._shape.up_to(layer), self._parameters, rows, "identity", self.n_jobs)[0]
            for layer in range(1, len(self.sizes) - 1)
        ]
        return [X, *hidden, self.predict(X)]

    def predict(self, X: Any) -> ndarray:
        """The last layer's activations: probabilities, under the softmax and logistic losses."""
        rows = self._reader.rows(self._matrix(X))
        return infer(self._shape, self._parameters, rows, self.link, self.n_jobs)[0]

    def cost(self, X: Any, Y: ArrayLike) -> float:
        """J. ``Y`` has a row of targets, or a class number, for each row of ``X``."""
        given = self.examples(X, Y)
        _, loss = self.measure(given, self.objective)
        return loss + self.penalty(self.l2) / len(given.targets)

    def gradient(self, X: Any, Y: ArrayLike) -> ndarray:
        """J's gradient, by backpropagation, laid out as ``parameters``."""
        given = self.examples(X, Y)
        return self.differentiate(given, np.arange(len(given.targets)), self.objective)[1]

    def check_gradient(self, X: Any, Y: ArrayLike) -> "Report":
        """Hold backpropagation against finite differences of the cost, layer by layer."""
        from ..gradcheck import check_gradient

        twin = self.copy()

        def named(flat: ndarray) -> dict[str, ndarray]:
            layers = enumerate(zip(*self.unflatten(flat), strict=True), start=1)
            return {
                name: array for n, (W, b) in layers for name, array in ((f"W{n}", W), (f"b{n}", b))
            }

        def at(point: dict[str, ndarray]) -> Network:
            twin.parameters = np.concatenate([array.ravel() for array in point.values()])
            return twin

        return check_gradient(
            lambda point: at(point).cost(X, Y),
            lambda point: named(at(point).gradient(X, Y)),
            named(self._parameters),
        )

    def copy(self) -> "Network":
        return self.with_parameters(self._parameters)

    def with_parameters(self, parameters: ndarray) -> "Network":
        """A copy that has these in place of its own."""
        twin = object.__new__(Network)
        twin.__setstate__(self.__getstate__() | {"_parameters": parameters})
        return twin

    def examples(self, X: Any, Y: ArrayLike) -> Examples:
        """``X`` and ``Y``, checked and in the engine's form."""
        X, Y, outputs = self._matrix(X), np.asarray(Y, self._dtype), self.sizes[-1]
        rows, count = self._reader.rows(X), X.shape[0]
        if count == 1 and Y.shape in ((), (outputs,)):
            Y = Y.reshape(1, -1)
        classifies = outputs > 1 and self.loss in ("softmax", "logistic", "squared_error")
        columns = {outputs, 1} if classifies else {outputs}
        targets = Y[:, None] if Y.ndim == 1 else Y
        if not count or targets.shape not in {(count, width) for width in columns}:
            raise ValueError(f"Y has shape {Y.shape}, for {count} rows and {outputs} outputs.")
        if not is_sparse(X) and not np.isfinite(X).all():
            raise ValueError(NOT_FINITE)
        if not np.isfinite(targets).all():
            raise ValueError("Y contains NaN or infinity.")
        if targets.shape[1] < outputs and (targets != targets.round().clip(0, outputs - 1)).any():
            raise ValueError(f"One column of Y must hold class numbers from 0 to {outputs - 1}.")
        if self.link != "identity" and targets.min() < 0:
            raise ValueError(f"The {self.loss} loss takes no negative targets.")
        if self.loss == "logistic" and targets.shape[1] == outputs and targets.max() > 1:
            raise ValueError(f"The logistic loss takes targets from 0 to 1; got {targets.max():g}.")
        if self.loss == "softmax" and outputs == 1:
            raise ValueError('A softmax of one output is always 1: use loss="logistic".')
        return examples(rows, targets, None, outputs)

    def penalty(self, l2: float) -> float:
        """(l2/2)·ΣW²"""
        return l2 / 2 * sum(float(np.square(layer, dtype=float).sum()) for layer in self.weights)

    def measure(
        self, given: Examples, objective: Objective, picks: ndarray | None = None
    ) -> tuple[ndarray, float]:
        """The predictions for all rows or the picked ones, and their mean loss without penalty."""
        outputs, total = infer(
            self._shape, self._parameters, given, self.link, self.n_jobs, objective, picks
        )
        return outputs, total / (total_weight(given, picks) or 1)

    def differentiate(
        self, given: Examples, picks: ndarray, objective: Objective
    ) -> tuple[float, ndarray]:
        """An objective on the picked rows, and its gradient."""
        sparsity = density(given.rows, self.sizes[0])
        key = objective, len(picks), sparsity, permitted_threads(self.n_jobs)
        # Taken off the shelf while in use, so that no two threads share a workspace.
        workspace = self._idle.pop(key, None) or Workspace(
            self._shape, self._dtype, objective, Optimiser("report"), *key[1:]
        )
        workspace.load(self._parameters)
        with workspace.team:
            result = workspace.gradient(given, picks)
        self._idle = {key: workspace}
        return result

    def _matrix(self, X: Any) -> Any:
        return X if is_sparse(X) else np.atleast_2d(np.asarray(X, self._dtype))

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_reader", "_idle")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dtype = np.dtype(self._dtype.name)
        self._allocate()
        self.parameters = state["_parameters"]

    def __repr__(self) -> str:
        names = self.activations
        activation = names[0] if len(set(names)) == 1 else list(names)
        return (
            f"Network({list(self.sizes)}, activation={activation!r}, loss={self.loss!r}, "
            f"l2={self.l2}, dtype={self._dtype.name!r})"
        )
