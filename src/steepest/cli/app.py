"""The commands. Each imports its work only when it runs, so --help is quick."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from .. import __version__
from . import options as o

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"steepest {__version__}")
        raise typer.Exit


@app.callback()
def steepest(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Train fully connected neural networks on a CPU. Try: steepest train digits"""


@app.command()
def train(
    data: o.Data,
    output: o.Output = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    checkpoint: o.Checkpoint = None,
    report: o.Report = None,
    threads: o.Threads = None,
    target: o.Target = None,
    task: o.Task = None,
    effort: o.Effort = None,
    drop: o.Drop = None,
    numeric: o.Numeric = None,
    categorical: o.Categorical = None,
    date: o.Date = None,
    missing: o.Missing = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    year_first: o.YearFirst = None,
    layers: o.Layers = None,
    activation: o.Activation = None,
    loss: o.Loss = None,
    solver: o.Solver = None,
    rate: o.Rate = None,
    batch_size: o.BatchSize = None,
    l2: o.L2 = None,
    dropout: o.Dropout = None,
    input_dropout: o.InputDropout = None,
) -> None:
    """Train a model on a table or on images."""
    given = SimpleNamespace(**locals())
    from .train import run

    run(given)


@app.command()
def evaluate(
    model: o.Model,
    data: o.Data,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    target: o.Target = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    year_first: o.YearFirst = None,
) -> None:
    """Score a model on a table, or on the test images."""
    given = SimpleNamespace(**locals())
    from .evaluate import run

    run(given)


@app.command()
def predict(
    model: o.Model,
    data: o.Data,
    output: o.Predictions = None,
    keep: o.Keep = None,
    header: o.Header = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    year_first: o.YearFirst = None,
) -> None:
    """Write a prediction for each row, or for each test image."""
    given = SimpleNamespace(**locals())
    from .predict import run

    run(given)


@app.command()
def check(
    data: Annotated[str | None, Argument(help="Images to use in place of random rows.")] = None,
    layers: Annotated[str, Option("--layers", "--hidden", help="Hidden layers' sizes.")] = "7,5",
    activation: o.ActivationName = "tanh",
    loss: o.LossName = "softmax",
    l2: Annotated[float, Option(min=0, help="The L2 penalty.")] = 0.1,
    dtype: Literal["float64", "float32"] = "float64",
    seed: o.Seed = 0,
) -> None:
    """Hold the engine's gradient against finite differences, layer by layer."""
    given = SimpleNamespace(**locals())
    from .check import run

    run(given)


@app.command()
def export(
    model: o.Model,
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
) -> None:
    """Write a model as an ONNX graph."""
    from ..saving.model_file import load
    from .console import say
    from .paths import check_outputs

    check_outputs([model], [output])
    load(model).to_onnx(output)
    say(f"Wrote {output}.")
