"""Backpropagation all the way to the inputs."""

from typing import Any

import numpy as np
from numpy import ndarray

from .products.zeros import MOST_ROWS
from .rows import Reader, examples, is_sparse
from .settings import Objective, Optimiser, Shape
from .workspace import Workspace


def input_slopes(
    shape: Shape, parameters: ndarray, reader: Reader, X: Any, logit_slopes: ndarray
) -> ndarray:
    """For each row, the gradient of Σ slope·logit with respect to the scaled inputs."""
    dtype, step = parameters.dtype, min(X.shape[0], MOST_ROWS)
    workspace = Workspace(
        shape, dtype, Objective("linear"), Optimiser("report"), step, None, 1, to_inputs=True
    )
    workspace.load(parameters)
    result = np.empty(X.shape, dtype)
    for start in range(0, len(result), step):
        batch = slice(start, start + step)
        rows = reader.rows(X[batch].toarray() if is_sparse(X) else X[batch])
        count = len(rows.dense)
        given = examples(rows, logit_slopes[batch], None, shape.sizes[-1])
        workspace.gradient(given, np.arange(count))
        result[batch] = workspace.input_deltas[:count]
    return result
