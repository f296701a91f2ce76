"""``steepest predict``."""

import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from numpy import ndarray

from ..saving.model_file import load
from ..tables import predictions
from .console import count, note, say
from .inputs import Input, is_multilabel
from .paths import check_outputs


def _prediction_columns(model: Any, outputs: ndarray) -> dict[str, Any]:
    classes = getattr(model, "classes_", None)
    if classes is None and outputs.ndim == 1:
        return {"prediction": outputs}
    if classes is None or is_multilabel(model):
        decided = outputs if classes is None else (outputs > 0.5).astype(int)
        columns = {f"prediction_{n}": column for n, column in enumerate(decided.T)}
    else:
        columns = {"prediction": classes[outputs.argmax(axis=1)]}
    labelled = zip(() if classes is None else classes, outputs.T, strict=False)
    return columns | {f"probability_{label}": column for label, column in labelled}


def run(options: SimpleNamespace) -> None:
    check_outputs([options.model, options.data], [options.output])
    if options.output:
        predictions.check_format(options.output)
    model = load(options.model)
    data, written = Input(model, options), 0
    if data.images and options.keep:
        raise ValueError(f"--keep names a column, but {options.data} is images.")
    kept = data.table.columns(options.keep) if options.keep else []

    def batches() -> Iterator[pa.Table]:
        nonlocal written
        with data.locating_bad_cells():
            for batch, outputs in data.batches():
                columns = _prediction_columns(model, outputs)
                columns |= {name + "_given" * (name in columns): batch[name] for name in kept}
                yield pa.table(columns)
                written += len(outputs)

    if options.output:
        defused = predictions.write_file(batches(), options.output)
        say(f"Wrote {count(written, 'prediction')} to {options.output}.")
    else:
        defused = predictions.write_csv(batches(), sys.stdout.buffer)
    if defused:
        note(
            f"Put a leading ' on {count(defused, 'cell')} that a spreadsheet would run "
            "as a formula. Parquet output is exact."
        )
