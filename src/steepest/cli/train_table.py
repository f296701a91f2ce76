"""Train a bag of networks on a table, and say how the table was read."""

import functools
from collections import Counter
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.stats import entropy

from ..tables.files import TableFile
from ..tables.sniffing import Expected
from ..tables.training_table import TrainingTable
from ..tabular.estimators import TabularClassifier, TabularRegressor
from .console import columns, count, say
from .scores import Scores, figure
from .tables import date_kind, open_table
from .train import fit_and_save

_COLUMNS_LISTED, _CLASSES_LISTED = 60, 6
_READ_AS = {
    "number": "number",
    "comma_number": "number (decimal comma)",
    "date": "date",
    "day_first_date": "date (day first)",
    "month_first_date": "date (month first)",
    "year_first_date": "date (year first)",
    "category": "category",
    "ignore": "left out",
}


def _asked_kinds(file: TableFile, options: SimpleNamespace) -> dict[str, str]:
    flags = {
        "number": options.numeric,
        "date": options.date,
        "category": options.categorical,
        "ignore": options.drop,
    }
    return {name: kind for kind, given in flags.items() for name in file.columns(given)}


def _choose_target(file: TableFile, options: SimpleNamespace) -> str:
    if options.target:
        return file.column(options.target)
    named = [name for name in file.names if name not in file.unnamed] or file.names
    usual = [name for name in named if name.lower() in ("y", "target", "label", "class")]
    name = (usual or named)[-1]
    say(f"No --target was given, so the target is {name!r}.")
    return name


def _describe_table(table: TrainingTable, model: Any) -> list[str]:
    file = table.file
    task = "a number, so this is regression"
    if table.classifies:
        labels = model._classes.labels.tolist()
        some = ", ".join(map(repr, labels[:_CLASSES_LISTED])) + ", ..." * (
            len(labels) > _CLASSES_LISTED
        )
        task = f"{len(labels):,} classes ({some}), so this is classification"
    return [
        f"{file.path.name}: {count(table.rows, 'row')} and {count(len(file.names), 'column')}.",
        *file.remarks(),
        f"The target {table.target!r} is {task} (--task overrides).",
        *table.remarks(),
    ]


def _describe_columns(model: Any) -> list[tuple[str, str, str]]:
    return [
        (name, _READ_AS[kind], model.column_notes_[name])
        for name, kind in model.column_types_.items()
    ]


def _describe_score(model: Any, true: ndarray) -> list[str]:
    outputs = model.oof_prediction_
    if outputs.ndim == 1:
        scores = Scores().add_numbers(true, outputs)
        learned = (scores.result()["r2"] or 0) > 0.01
        baseline = f"the mean: RMSE {figure(float(true.std()))}"
    else:
        numbers = model.classes_.searchsorted(true)
        scores, counts = Scores().add_classes(numbers, outputs), np.bincount(numbers)
        commonest = model.classes_.tolist()[counts.argmax()]
        learned = scores.result()["log_loss"] < 0.99 * entropy(counts)
        baseline = f"{commonest!r}: accuracy {counts.max() / len(true):.2%}"
    return [
        f"On {count(len(true), 'held-out row')}: {scores}.",
        f"Baseline, always guessing {baseline}."
        + ("" if learned else " The model does no better."),
    ]


def train_on_table(options: SimpleNamespace) -> None:
    file = open_table(
        options,
        Expected([options.target] if options.target else []),
        "train",
        options.missing or [],
    )
    target, asked = _choose_target(file, options), _asked_kinds(file, options)
    classifies = options.task and options.task == "classification"
    table = TrainingTable(file, target, asked, classifies, options.decimal, date_kind(options))
    model = (TabularClassifier if table.classifies else TabularRegressor)(
        effort=1.0 if options.effort is None else options.effort,
        max_iter=options.epochs,
        column_types={name: kind for name, kind in asked.items() if name != target} or None,
        random_state=options.seed,
        n_jobs=options.threads,
        verbose=True,
    )

    def ready() -> None:
        for line in _describe_table(table, model):
            say(line)
        described = _describe_columns(model)
        if len(described) > _COLUMNS_LISTED:
            plain = Counter(kind for _, kind, notes in described if not notes)
            described = [row for row in described if row[2]]
            described += [(count(number, "other"), kind, "") for kind, number in plain.items()]
        columns([("column", "read as", "notes"), *described])

    origin = {
        "target": target,
        "target_kind": table.target_kind,
        "header": file.has_header,
        "columns": file.names,
        "separator": file.separator,
        "encoding": file.encoding,
        "missing": options.missing or [],
    }
    fit = functools.partial(model._fit_stream, table.stream, options.checkpoint, ready)
    held, importance = fit_and_save(model, fit, options, origin)
    score = _describe_score(model, held.y)
    for line in score:
        say(line)
    if options.report:
        from ..report.findings import write_table_report

        write_table_report(
            options.report,
            f"{target}, from {file.path.name}",
            _describe_table(table, model) + score,
            _describe_columns(model),
            model,
            held.table,
            held.y,
            importance(),
        )
        say(f"Wrote {options.report}.")
