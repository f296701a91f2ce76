"""The commands and their options. Each imports its work only when it runs, so --help is quick."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from .. import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(kind: Any, text: str, *names: str, **limits: Any) -> Any:
    return Annotated[kind | None, Option(*names, help=text, show_default=False, **limits)]


def _columns(text: str) -> Any:
    return _option(list[str], f"{text} May be repeated.", metavar="COLUMN")


Activation = Literal["identity", "logistic", "tanh", "relu", "leaky_relu", "gelu", "silu"]
Loss = Literal[
    "softmax", "logistic", "squared_error", "absolute_error", "huber", "quantile", "poisson"
]
DATA: Any = Annotated[
    str,
    Argument(help="A table file, a folder of IDX files, or digits, mnist or fashion-mnist."),
]
MODEL: Any = Annotated[Path, Argument(help="A file that train saved.")]
SEED: Any = Annotated[
    int, Option(help="The same seed gives the same result.", min=0, max=2**32 - 1)
]
TARGET = _option(
    str, "Tables: the column to predict, by name or by number from 1.", metavar="COLUMN"
)
HEADER = _option(bool, "Tables: whether the first row holds names.", "--header/--no-header")
SEPARATOR = _option(str, "Tables: the character between cells, or 'tab'.")
ENCODING = _option(str, "Tables: the text's encoding, such as cp932.")
SHEET = _option(str, "Tables: the workbook's sheet.")
DECIMAL = _option(Literal[".", ","], "Tables: the decimal mark, where 1,234 could be either.")
DAY_FIRST = _option(bool, "Tables: how to read 01/02/2024.", "--day-first/--month-first")
OUTPUT = _option(
    Path, "Where to save the model. By default, a new file named after DATA.", "--output", "-o"
)
EPOCHS = _option(int, "Passes over the data. By default, chosen from its size.", min=1)
CHECKPOINT = _option(Path, "Save progress to this file, and resume from it.")
REPORT = _option(Path, "Write an HTML page of plots and findings.")
THREADS = _option(int, "By default, every permitted core.", min=1)
TASK = _option(
    Literal["classification", "regression"], "Tables: by default, inferred from the target."
)
EFFORT = _option(float, "Tables: 2 takes twice as long as 1, for a slightly better model.")
DROP, NUMERIC = (
    _columns("Tables: leave this column out."),
    _columns("Tables: read this as numbers."),
)
CATEGORICAL, DATE = (
    _columns("Tables: read this as categories."),
    _columns("Tables: read this as dates."),
)
LAYERS = _option(str, "Images: hidden layers' sizes. [default: 256,128]", "--layers", "--hidden")
ACTIVATION = _option(Activation, "Images. [default: relu]")
LOSS = _option(Literal["softmax", "logistic"], "Images. [default: softmax]")
SOLVER = _option(Literal["adamw", "adam", "sgd", "lbfgs"], "Images. [default: adamw]")
RATE = _option(float, "Images: the peak learning rate.", "--rate", "--learning-rate")
BATCH_SIZE = _option(int, "Images: rows in a step.", min=1)
L2 = _option(float, "Images: the L2 penalty. [default: 0]", min=0)
DROPOUT = _option(float, "Images: the share of hidden units to drop. [default: 0]", min=0, max=0.99)
INPUT_DROPOUT = _option(
    float, "Images: the share of pixels to drop. [default: 0.1]", min=0, max=0.99
)
PREDICTIONS = _option(
    Path, "A .csv, .tsv or .parquet file. By default, standard output.", "--output", "-o"
)
KEEP = _option(
    list[str],
    "Tables: copy this column to the output. May be repeated.",
    "--keep",
    "--id",
    metavar="COLUMN",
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
    data: DATA, output: OUTPUT = None, epochs: EPOCHS = None, seed: SEED = 0,
    checkpoint: CHECKPOINT = None, report: REPORT = None, threads: THREADS = None,
    target: TARGET = None, task: TASK = None, effort: EFFORT = None,
    drop: DROP = None, numeric: NUMERIC = None, categorical: CATEGORICAL = None, date: DATE = None,
    header: HEADER = None, separator: SEPARATOR = None, encoding: ENCODING = None,
    sheet: SHEET = None, decimal: DECIMAL = None, day_first: DAY_FIRST = None,
    layers: LAYERS = None, activation: ACTIVATION = None, loss: LOSS = None, solver: SOLVER = None,
    rate: RATE = None, batch_size: BATCH_SIZE = None, l2: L2 = None,
    dropout: DROPOUT = None, input_dropout: INPUT_DROPOUT = None,
) -> None:  # fmt: skip
    """Train a model on a table or on images."""
    options = SimpleNamespace(**locals())
    from .train import run

    run(options)


@app.command()
def evaluate(
    model: MODEL, data: DATA,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    target: TARGET = None, header: HEADER = None, separator: SEPARATOR = None,
    encoding: ENCODING = None, sheet: SHEET = None, decimal: DECIMAL = None,
    day_first: DAY_FIRST = None,
) -> None:  # fmt: skip
    """Score a model on a table, or on the test images."""
    options = SimpleNamespace(**locals())
    from .apply import run_evaluate

    run_evaluate(options)


@app.command()
def predict(
    model: MODEL, data: DATA, output: PREDICTIONS = None, keep: KEEP = None,
    header: HEADER = None, separator: SEPARATOR = None, encoding: ENCODING = None,
    sheet: SHEET = None, decimal: DECIMAL = None, day_first: DAY_FIRST = None,
) -> None:  # fmt: skip
    """Write a prediction for each row, or for each test image."""
    options = SimpleNamespace(**locals())
    from .apply import run_predict

    run_predict(options)


@app.command()
def check(
    data: Annotated[str | None, Argument(help="Images to use in place of random rows.")] = None,
    layers: Annotated[str, Option("--layers", "--hidden", help="Hidden layers' sizes.")] = "7,5",
    activation: Activation = "tanh",
    loss: Loss = "softmax",
    l2: Annotated[float, Option(min=0, help="The L2 penalty.")] = 0.1,
    dtype: Literal["float64", "float32"] = "float64",
    seed: SEED = 0,
) -> None:
    """Hold the engine's gradient against finite differences, layer by layer."""
    options = SimpleNamespace(**locals())
    from .check import run

    run(options)


@app.command()
def export(
    model: MODEL, output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")]
) -> None:
    """Write a model as an ONNX graph."""
    from ..io.model_file import load
    from .console import say
    from .paths import check_outputs

    check_outputs([model], [output])
    load(model).to_onnx(output)
    say(f"Wrote {output}.")
