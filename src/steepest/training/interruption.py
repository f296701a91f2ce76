"""Ctrl-C during training."""

from typing import Any


class Interrupted(KeyboardInterrupt):
    """Carries the best model so far, for the caller to keep."""

    def __init__(self, fitted: Any) -> None:
        super().__init__()
        self.fitted = fitted
