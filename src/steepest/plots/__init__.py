"""The report's plots. Each draws on ``ax``, or on new axes, and returns the axes.

Labels and column names are drawn as they are: a ``$`` in one never starts mathematics.
"""

from .classes import calibration, confusion, precision_recall, roc
from .columns import effect, explanation, importance
from .fit import agreement, curves, residuals
from .pictures import gallery, pixel_importance

__all__ = [
    "agreement",
    "calibration",
    "confusion",
    "curves",
    "effect",
    "explanation",
    "gallery",
    "importance",
    "pixel_importance",
    "precision_recall",
    "residuals",
    "roc",
]
