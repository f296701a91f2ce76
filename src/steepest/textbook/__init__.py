"""The first steps, in short NumPy that is meant to be read: losses, derivatives and descent."""

from .batches import Batch, minibatches
from .derivatives import numerical_diff, numerical_gradient
from .descent import Descent, gradient_descent
from .functions import cross_entropy_error, one_hot, sigmoid, softmax, sum_squared_error

__all__ = [
    "Batch",
    "Descent",
    "cross_entropy_error",
    "gradient_descent",
    "minibatches",
    "numerical_diff",
    "numerical_gradient",
    "one_hot",
    "sigmoid",
    "softmax",
    "sum_squared_error",
]
