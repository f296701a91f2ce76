"""``steepest train``: what images and tables have in common."""

import importlib
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .console import note, say
from .images import read_images
from .paths import check_outputs, unused_model_name

_FOR_IMAGES = "layers activation loss solver rate batch_size l2 dropout input_dropout"
_FOR_TABLES = (
    "target task effort drop numeric categorical date missing "
    "header separator encoding sheet decimal day_first year_first"
)
_INTERRUPTED = 130


def run(options: SimpleNamespace) -> None:
    options.output = options.output or unused_model_name(options.data)
    check_outputs([options.data], [options.output, options.checkpoint, options.report])
    # Unpacking images and importing scikit-learn take a second each, and can share it.
    with ThreadPoolExecutor(1) as pool:
        reading = (
            pool.submit(read_images, options.data, "train") if Path(options.data).is_dir() else None
        )
        importlib.import_module("..mlp.classifier", __package__)
        images = reading.result() if reading else read_images(options.data, "train")
    for name in (_FOR_TABLES if images else _FOR_IMAGES).split():
        if getattr(options, name) not in (None, []):
            kind = "images" if images else "a table"
            raise ValueError(
                f"--{name.replace('_', '-')} does not apply to {options.data}, which is {kind}."
            )
    if images:
        from .train_images import train_on_images

        train_on_images(images, options)
    else:
        from .train_table import train_on_table

        train_on_table(options)


def fit_and_save(model: Any, fit: Callable[[], Any], options: SimpleNamespace, origin: dict) -> Any:
    """Returns what ``fit`` does. After Ctrl-C, it saves the best model so far and exits."""
    interrupted, started = False, time.perf_counter()
    try:
        result = fit()
        say(f"Trained in {time.perf_counter() - started:.1f} s.")
    except KeyboardInterrupt:
        interrupted = True
    if interrupted and not model.__sklearn_is_fitted__():
        note("Interrupted before training began. Nothing was saved.")
        sys.exit(_INTERRUPTED)
    model.fitted_.origin.update(origin)
    model.set_params(verbose=False, n_jobs=None).save(options.output)
    if interrupted:
        note(f"Interrupted. Saved the best model so far as {options.output}.")
        sys.exit(_INTERRUPTED)
    say(f"Saved {options.output}.")
    return result
