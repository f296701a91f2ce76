"""Compiled code: products, activations, losses, update rules, the step and its threads.

This is its front door: code outside the engine imports these names, and nothing deeper.
docs/architecture.md says how the pieces fit.
"""

from .inference import Predictor, infer
from .input_gradient import input_slopes
from .memory.arena import with_slack
from .memory.records import Examples, Rows
from .products.zeros import MOST_ROWS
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
from .rules.activations import ACTIVATIONS, LEAK
from .rules.losses import LOSSES
from .settings import Objective, Optimiser, Shape
from .shuffling import shuffle
from .surveys import Survey, survey
from .vectors import entry_point
from .warping import PIXEL_TYPES, Grid, Motions, Warper
from .workspace import Workspace

__all__ = [
    "ACTIVATIONS",
    "LEAK",
    "LOSSES",
    "MOST_ROWS",
    "NOT_FINITE",
    "PIXEL_TYPES",
    "Examples",
    "Grid",
    "Motions",
    "Objective",
    "Optimiser",
    "Predictor",
    "Reader",
    "Rows",
    "Shape",
    "Survey",
    "Warper",
    "Workspace",
    "checked_csr",
    "density",
    "entry_point",
    "examples",
    "frozen",
    "infer",
    "input_slopes",
    "is_sparse",
    "shuffle",
    "survey",
    "total_weight",
    "with_slack",
]
