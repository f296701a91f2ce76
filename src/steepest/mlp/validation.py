"""Check a user's X and y as scikit-learn does, but skip its checks where they plainly pass."""

from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d
from sklearn.utils.validation import validate_data

from ..engine import checked_csr, is_sparse
from ..training.dataset import Dataset, is_large
from ..training.targets import checked_numbers, checked_weights
from .fitted import FittedMLP
from .preparing import FLOATS

_FEW_ROWS = 256  # A longer data frame might be sparse, or costly to convert twice.


def plain_matrix(X: Any, fitted: FittedMLP | None) -> Any:
    """``X`` as a matrix, if scikit-learn's checks would pass it. Else None.

    Those checks cost far more than a small prediction.
    """
    if fitted and fitted.names is not None:
        small = hasattr(X, "columns") and len(getattr(X, "shape", ())) == 2 and len(X) <= _FEW_ROWS
        if not (small and list(X.columns) == fitted.names):
            return None
        if hasattr(X, "schema"):  # Polars turns dates into numbers, where pandas gives objects.
            _refuse_dates(X)
        X = np.asarray(X)
    elif type(X) is not ndarray and not (fitted and is_sparse(X) and X.format == "csr"):
        return None
    shape = X.shape
    if X.dtype not in FLOATS or len(shape) != 2 or 0 in shape:
        return None
    return X if fitted is None or shape[1] == fitted.reader.width else None


def checked_matrix(mlp: Any, X: Any) -> Any:
    """``X``, for a fitted estimator to predict from."""
    return _validated(mlp, X, reset=False)


def checked_dataset(
    mlp: Any, X: Any, y: Any, weights: Any, fitted: FittedMLP | None
) -> tuple[Dataset, list[str] | None]:
    """Rows to train or validate on, and the names of their columns."""
    if is_large(X):
        if is_sparse(y):
            y = y.toarray()
        elif y is not None and not hasattr(y, "shape"):
            y = np.asarray(y)
        data = Dataset(X, np.ravel(y) if np.shape(y)[1:] == (1,) else y, weights)
        X, y, _ = data.read([slice(0, min(2, data.rows))])
        return data, _checked_pair(mlp, X, y, fitted)[2]
    X, y, names = _checked_pair(mlp, X, y, fitted)
    X = X if is_sparse(X) else np.ascontiguousarray(X)
    return Dataset(X, y, checked_weights(weights, X.shape[0]), large=False), names


def _checked_pair(
    mlp: Any, X: Any, y: Any, fitted: FittedMLP | None
) -> tuple[Any, ndarray, list[str] | None]:
    classifies, names = mlp.CLASSIFIES, fitted.names if fitted else None
    plain_y = (
        type(y) is ndarray and y.ndim == 1 and y.dtype.kind in ("biuU" if classifies else "biuf")
    )
    plain_X = plain_matrix(X, fitted) if plain_y else None
    if type(plain_X) is ndarray and len(plain_X) == len(y):
        return plain_X, y, names
    if fitted:
        X, y = _validated(mlp, X, y, reset=False, multi_output=True)
    else:
        # scikit-learn notes the columns on an estimator, and ours must not change yet.
        X, y = _validated(blank := _Blank(), X, y, multi_output=True, estimator=mlp)
        names = blank.feature_names_in_.tolist() if hasattr(blank, "feature_names_in_") else None
    y = y.toarray() if is_sparse(y) else y
    y = column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y
    return X, y if classifies else checked_numbers(y).reshape(y.shape), names


class _Blank(BaseEstimator):
    feature_names_in_: ndarray

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _validated(mlp: Any, X: Any, y: Any = "no_validation", **options: Any) -> Any:
    """The engine finds NaN and infinity as it reads, which saves a pass here."""
    _refuse_dates(X)
    if is_sparse(X) and len(X.shape) == 2:
        X = checked_csr(X)
    return validate_data(
        mlp, X, y, accept_sparse="csr", dtype=FLOATS, ensure_all_finite=False, **options
    )


def _refuse_dates(X: Any) -> None:
    """As numbers, they would count seconds in one frame and nanoseconds in the next."""
    dtypes = (
        X.dtypes if hasattr(X, "columns") and hasattr(X, "dtypes") else [getattr(X, "dtype", 0)]
    )
    for dtype in set(dtypes):
        if getattr(dtype, "kind", "") in ("m", "M") or getattr(dtype, "is_temporal", bool)():
            raise ValueError(
                f"X holds dates or durations ({dtype}), whose numbers depend on their unit. Turn "
                "them into numbers, or use TabularClassifier or TabularRegressor, which read dates."
            )
