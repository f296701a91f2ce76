"""Activations and losses. A vector is one example; a matrix has one in each row."""

import numpy as np
from numpy.typing import ArrayLike


def as_floats(x: ArrayLike) -> np.ndarray:
    """An array that can hold fractions. Integers would round every small step away."""
    x = np.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(float, casting="same_kind")


def one_number(value: ArrayLike) -> float:
    if isinstance(value, tuple) or np.size(value) != 1:
        found = "a tuple" if isinstance(value, tuple) else f"shape {np.shape(value)}"
        raise ValueError(f"f must return one number, but returned {found}.")
    return float(np.ravel(value)[0])


def sigmoid(x: ArrayLike) -> np.ndarray:
    """1 / (1 + e⁻ˣ), written so that it cannot overflow.

    >>> sigmoid([-1000, 0, 1000])
    array([0. , 0.5, 1. ])
    """
    return np.exp(-np.logaddexp(0, -as_floats(x)))


def softmax(x: ArrayLike) -> np.ndarray:
    """eˣ / Σeˣ along the last axis. Subtracting the largest x changes nothing but the overflow.

    >>> softmax([1000, 1000])
    array([0.5, 0.5])
    """
    x = as_floats(x)
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def one_hot(labels: ArrayLike, classes: int | None = None) -> np.ndarray:
    """For each label, a row of zeros with a one in that place.

    >>> one_hot([2, 0])
    array([[0., 0., 1.],
           [1., 0., 0.]])
    """
    labels = as_floats(labels)
    classes = int(labels.max()) + 1 if classes is None else classes
    if not np.isin(labels, np.arange(classes)).all():
        raise ValueError(f"Labels must be whole numbers from 0 to {classes - 1}.")
    return (labels[..., None] == np.arange(classes)).astype(float)


def _paired(y: ArrayLike, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Outputs and targets as matrices of one shape. NumPy's broadcasting would hide a mismatch."""
    y, t = as_floats(y), as_floats(t)
    if y.ndim in (1, 2) and t.shape == y.shape:
        return np.atleast_2d(y), np.atleast_2d(t)
    rows = np.atleast_2d(y)
    if y.ndim in (1, 2) and t.ndim < 2 and t.size == len(rows) and rows.shape[1] > 1:
        return rows, one_hot(t.ravel(), rows.shape[1])
    raise ValueError(
        f"y has shape {y.shape} and t has shape {t.shape}. "
        "t must have y's shape, or be one class label for each row of y."
    )


def sum_squared_error(y: ArrayLike, t: ArrayLike) -> float:
    """½Σ(y − t)², averaged over a batch. Labels may stand for one-hot rows of ``t``.

    >>> round(sum_squared_error([0.1, 0.6, 0.3], 1), 6)
    0.13
    """
    y, t = _paired(y, t)
    return float(0.5 * np.sum((y - t) ** 2) / len(y))


def cross_entropy_error(y: ArrayLike, t: ArrayLike) -> float:
    """−Σ t·log y, averaged over a batch. Labels may stand for one-hot rows of ``t``.

    A zero in ``y`` counts as the smallest positive number. Adding 1e-7 instead, as is common,
    would make a perfect answer's loss negative and bend the gradient.

    >>> round(cross_entropy_error([0.1, 0.6, 0.3], 1), 6)
    0.510826
    """
    y, t = _paired(y, t)
    if y.min() < 0 or y.max() > 1 + 1e-6 or t.min() < 0:
        raise ValueError("y and t must hold probabilities, from 0 to 1. Is a softmax missing?")
    if not np.allclose(t.sum(axis=1), 1, atol=1e-2):
        raise ValueError(
            "Each row of t must sum to 1, as its zeros add no loss. For one probability p of a "
            "yes or no, give y = [1 − p, p] and the label 0 or 1."
        )
    return abs(float(np.sum(t * np.log(np.clip(y, np.finfo(y.dtype).tiny, 1))) / len(y)))
