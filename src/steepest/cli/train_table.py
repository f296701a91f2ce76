"""Train a model on a table, and say how the table was read and how good the model is."""

import dataclasses
import math
from collections import Counter
from pathlib import Path
from typing import Any

from ..report.scores import Scorer, Scores
from ..support.threads import permitted_threads
from ..support.words import count
from ..tables import Expected, TrainingTable, class_numbers, open_file, open_training, usual_target
from ..tabular.fitted import ColumnNote, FittedTable
from ..tabular.held_out import HeldOut
from ..tabular.settings import LOSSES, Settings
from ..tabular.train import train
from ..training.targets import Classes, Targets
from .console import columns, say
from .inputs import event_of
from .keeping import train_and_save
from .options import Reading, TableOptions, Training
from .scores import show_scores

_COLUMNS_LISTED, _CLASSES_LISTED = 60, 6
_READ_AS = {
    "comma_number": "number (decimal comma)",
    "day_first_date": "date (day first)",
    "month_first_date": "date (month first)",
    "year_first_date": "date (year first)",
    "ignore": "left out",
}


def train_on_table(data: str, training: Training, reading: Reading, options: TableOptions) -> None:
    settings = _settings(training, options)
    table = _open(data, training, reading, options)
    held_out: list[HeldOut] = []

    def ready(notes: dict[str, ColumnNote], targets: Targets) -> None:
        for line in [*_introduction(table, targets), *table.remarks()]:
            say(line)
        columns([("column", "read as", "notes"), *_abridged(_describe_columns(notes))])

    def fit() -> FittedTable:
        fitted, held = train(table, settings, training.checkpoint, ready)
        held_out.append(held)
        return fitted

    estimator = "TabularClassifier" if table.classifies else "TabularRegressor"
    parameters = settings.parameters(table.classifies)
    fitted, _ = train_and_save(fit, estimator, parameters, data, training.output)
    assessments = _assess(fitted, held_out[0], options)
    if training.report:
        from ..report.table import write_table_report

        title = f"Predicting {_target_of(table)}, from {Path(data).resolve().name}"
        how_read = table.remarks(), _describe_columns(fitted.columns)
        write_table_report(
            training.report, title, table.rows, assessments, *how_read, fitted, held_out[0]
        )
        say(f"Wrote {training.report}.")


def _settings(training: Training, options: TableOptions) -> Settings:
    if training.loss not in (None, *LOSSES):
        raise ValueError(f"For a table, --loss takes one of {', '.join(LOSSES)}.")
    if training.loss and options.task == "classification":
        raise ValueError("--loss is for a table whose target is a number, and not for classes.")
    for name, value, low, high, loss in (
        ("--effort", training.effort, 0, math.inf, training.loss),
        ("--quantile", options.quantile, 0, 1, "quantile"),
        ("--tweedie-power", options.tweedie_power, 1, 2, "tweedie"),
    ):
        if value is not None and not low < value < high:
            raise ValueError(f"{name} must lie between {low} and {high}; got {value:g}.")
        if value is not None and training.loss != loss:
            raise ValueError(f"{name} needs --loss {loss}.")
    given: dict[str, Any] = {
        "effort": training.effort,
        "max_iter": training.epochs,
        "loss": training.loss,
        "quantile": options.quantile,
        "tweedie_power": options.tweedie_power,
    }
    settings = Settings(random_state=training.seed, n_jobs=training.threads, verbose=True)
    return settings._replace(**{name: value for name, value in given.items() if value is not None})


def _open(data: str, training: Training, reading: Reading, options: TableOptions) -> TrainingTable:
    if sum(each is not None for each in (options.group, options.time, options.validation)) > 1:
        raise ValueError("Give only one of --group, --time and --validation.")
    source = open_file(reading.file(data), Expected([training.target] if training.target else []))
    if not (target := training.target):
        target = usual_target(source)
        say(f"No --target was given, so the target is {target!r}.")
    asked = {
        "number": options.numeric,
        "date": options.date,
        "category": options.categorical,
        "text": options.text,
        "ignore": options.drop,
    }
    task = "regression" if training.loss else options.task
    return open_training(
        source,
        target,
        classifies=task == "classification" if task else None,
        column_types={
            n: kind for kind, given in asked.items() for n in source.columns(given or ())
        },
        sample_weight=options.weight,
        groups=options.group,
        time=options.time,
        X_val=options.validation
        and dataclasses.replace(reading.file(options.validation), sheet=None),
        event=options.event,
        threads=permitted_threads(training.threads),
    )


def _target_of(table: TrainingTable) -> str:
    return table.schema.target.name if table.schema.target else ""


def _introduction(table: TrainingTable, targets: Targets) -> list[str]:
    task = "a number, so this is regression"
    if isinstance(targets, Classes):
        labels = targets.labels.tolist()
        some = ", ".join(map(repr, labels[:_CLASSES_LISTED]))
        some += ", ..." * (len(labels) > _CLASSES_LISTED)
        task = f"{len(labels):,} classes ({some}), so this is classification"
    size = f"{count(table.rows, 'row')} and {count(len(table.source.names), 'column')}"
    name = Path(table.source.label).resolve().name
    return [f"{name}: {size}.", f"The target {_target_of(table)!r} is {task} (--task overrides)."]


def _describe_columns(notes: dict[str, ColumnNote]) -> list[tuple[str, str, str]]:
    return [(name, _READ_AS.get(kind, kind), note) for name, (kind, note) in notes.items()]


def _abridged(described: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Of a wide table, the first columns that have a note, and a count of the others."""
    if len(described) <= _COLUMNS_LISTED:
        return described
    listed = [row for row in described if row[2]][:_COLUMNS_LISTED]
    others = Counter(kind for _, kind, _ in described) - Counter(kind for _, kind, _ in listed)
    return listed + [(count(number, "other"), kind, "") for kind, number in others.items()]


def _assess(fitted: FittedTable, held: HeldOut, options: TableOptions) -> list[tuple[str, Scores]]:
    """Show the scores, each under the question that it answers, and return them."""

    def scores_of(rows: Any, units: Any = None) -> Scores:
        if not isinstance(fitted.targets, Classes):
            return Scorer().add(rows.y, rows.prediction).scores(rows.weights, units)
        labels = fitted.targets.labels
        scorer = Scorer(labels, event_of(fitted)).add(
            class_numbers(rows.y, labels), rows.prediction
        )
        return scorer.scores(rows.weights, units)

    question = {
        "rows": "picked at random. This is how well the model predicts more rows like these",
        "groups": f"each from a {options.group!r} that its model never saw",
        "time": f"each later, by {options.time!r}, than the rows that predicted it",
        "validation": f"from {options.validation}",
    }[held.question]
    first = f"On {count(len(held.y), 'held-out row')}, {question}:", scores_of(held, held.units)
    show_scores(*first)
    if not (other := held.second_opinion()):
        return [first]
    what, option = ("later dates", "--time") if other.question == "time" else ("new ids", "--group")
    second = (
        f"Predicting for {what} in {other.column!r} is another question. A small extra fit "
        f"answers it here, and {option} {other.column!r} would train for it:",
        scores_of(other),
    )
    show_scores(*second, legend=False)
    return [first, second]
