"""Tell whether a hand-written gradient is right, and if not, where and how."""

from .check import assert_gradient, check_gradient
from .report import Entry, Part, Report

__all__ = ["Entry", "Part", "Report", "assert_gradient", "check_gradient"]
