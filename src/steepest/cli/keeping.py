"""Train a model and save it, even if the user interrupts."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..saving.model_file import Saved, write
from ..training.interruption import Interrupted
from .console import note, say
from .ctrl_c import INTERRUPTED
from .paths import claiming_model_name


def train_and_save(
    train: Callable[[], Any],
    estimator: str,
    parameters: dict[str, Any],
    data: str,
    output: Path | None,
) -> tuple[Any, Path]:
    """The fitted value and its file. After Ctrl-C, it saves the best model so far and exits."""

    def save(fitted: Any) -> Path:
        # How the command ran is no part of the model.
        saved = Saved(estimator, parameters | {"verbose": False, "n_jobs": None}, fitted)
        with nullcontext(output) if output else claiming_model_name(data) as path:
            write(saved, path)
        return path

    started = time.perf_counter()
    try:
        fitted = train()
    except Interrupted as interruption:
        note(f"Interrupted. Saved the best model so far as {save(interruption.fitted)}.")
        sys.exit(INTERRUPTED)
    except KeyboardInterrupt:
        note("Interrupted before training began. Nothing was saved.")
        sys.exit(INTERRUPTED)
    say(f"Trained in {time.perf_counter() - started:.1f} s.")
    path = save(fitted)
    say(f"Saved {path}.")
    return fitted, path
