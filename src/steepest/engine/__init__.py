"""Compiled code: products, activations, losses, update rules, the step and its threads.

This is its front door: code outside the engine imports these names, and nothing deeper.
docs/architecture.md says how the pieces fit.
"""

from .activations import ACTIVATIONS, LEAK
from .arrays import with_slack
from .compiler import entry_point
from .inference import infer
from .input_gradient import input_slopes
from .losses import LOSSES
from .records import Examples, Rows
from .rows import (
    NOT_FINITE,
    Reader,
    checked_csr,
    density,
    examples,
    frozen,
    is_sparse,
    total_weight,
)
from .settings import Objective, Optimiser, Shape
from .surveys import Survey, survey
from .workspace import Workspace
from .zeros import MOST_ROWS

__all__ = [
    "ACTIVATIONS",
    "LEAK",
    "LOSSES",
    "MOST_ROWS",
    "NOT_FINITE",
    "Examples",
    "Objective",
    "Optimiser",
    "Reader",
    "Rows",
    "Shape",
    "Survey",
    "Workspace",
    "checked_csr",
    "density",
    "entry_point",
    "examples",
    "frozen",
    "infer",
    "input_slopes",
    "is_sparse",
    "survey",
    "total_weight",
    "with_slack",
]
