"""``steepest predict``."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from ..saving.model_file import read
from ..support.words import count
from ..tables import predictions
from ..training.targets import Classes
from .console import note, say
from .inputs import Predicted, TableInput, event_of
from .options import Predicting, Reading
from .paths import check_outputs
from .predict_images import predict_images


def run(model: Path, data: str, options: Predicting, reading: Reading) -> None:
    check_outputs([model, data], [options.output])
    if options.output:
        predictions.check_format(options.output)
    saved, written = read(model), 0
    _check_options(saved.fitted, model, options)
    images = predict_images(saved.fitted, data, labelled=False)
    if images is not None and options.keep:
        raise ValueError(f"--keep names a column, but {data} is images.")

    def batches() -> Iterator[pa.Table]:
        nonlocal written
        for batch in _of_table(saved.fitted, data, options, reading) if images is None else images:
            columns = _prediction_columns(saved.fitted, batch.outputs, options.threshold)
            columns |= {name + "_given" * (name in columns): c for name, c in batch.kept.items()}
            yield pa.table(columns)
            written += len(batch.outputs)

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


def _check_options(fitted: Any, model: Path, options: Predicting) -> None:
    classifies, is_tabular = isinstance(fitted.targets, Classes), hasattr(fitted, "schema")
    if options.threshold is not None and not (classifies and fitted.targets.is_binary):
        raise ValueError(f"--threshold is for a model of two classes, which {model} is not.")
    if options.interval is not None and (classifies or not is_tabular):
        raise ValueError(f"--interval is for a tabular model of a number, which {model} is not.")
    if options.interval is not None and not 0 < options.interval < 1:
        raise ValueError(f"--interval takes a share, such as 0.9; got {options.interval:g}.")
    if options.explain and not is_tabular:
        raise ValueError(f"--explain is for a tabular model, which {model} is not.")


def _of_table(fitted: Any, data: str, options: Predicting, reading: Reading) -> Iterator[Predicted]:
    rows = TableInput(fitted, reading.file(data))
    kept = rows.reader.source.columns(options.keep or ())
    for table, raw in rows.reader.batches(kept):
        outputs, columns = rows.predict(table), dict[str, Any]()
        if options.interval is not None:
            columns["lower"], columns["upper"] = fitted.interval(table, options.interval).T
        if options.explain:
            columns |= _contributions(fitted, table, outputs)
        columns |= {name + "_given" * (name in columns): raw[name] for name in kept}
        yield Predicted(outputs, kept=columns)
    for remark in rows.remarks():
        note(remark)


def _contributions(fitted: Any, table: pa.Table, outputs: ndarray) -> dict[str, ndarray]:
    """They explain a number, the event's probability, or that of the class that is predicted."""
    explanation = fitted.explain(table)
    values, base = explanation.values, explanation.base_values
    if values.ndim == 3:
        rows, predicted = np.arange(len(table)), outputs.argmax(axis=1)
        values, base = values[rows, :, predicted], base[rows, predicted]
    elif outputs.ndim == 2 and not event_of(fitted):
        values, base = -values, 1 - base
    used, pairs = set(table.column_names), zip(explanation.feature_names, values.T, strict=True)
    return {"base_value": base} | {f"contribution_{n}": each for n, each in pairs if n in used}


def _prediction_columns(fitted: Any, outputs: ndarray, threshold: float | None) -> dict[str, Any]:
    targets = fitted.targets
    if not isinstance(targets, Classes):
        numbered = {f"prediction_{n}": each for n, each in enumerate(np.atleast_2d(outputs.T))}
        return {"prediction": outputs} if outputs.ndim == 1 else numbered
    if targets.multilabel:
        columns = {f"prediction_{n}": (each > 0.5).astype(int) for n, each in enumerate(outputs.T)}
    elif threshold is None:
        columns = {"prediction": targets.labels[outputs.argmax(axis=1)]}
    else:
        event = event_of(fitted)
        chosen = np.where(outputs[:, event] >= threshold, event, 1 - event)
        columns = {"prediction": targets.labels[chosen]}
    labelled = zip(targets.labels, outputs.T, strict=True)
    return columns | {f"probability_{label}": each for label, each in labelled}
