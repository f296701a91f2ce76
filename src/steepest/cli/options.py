"""The commands' arguments and options. None stands for "not given"."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def _option(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, show_default=False, **more)


def _columns(text: str, *names: str) -> Any:
    return _option(f"Tables: {text}. May be repeated.", *names, metavar="COLUMN")


ActivationName = Literal["identity", "logistic", "tanh", "relu", "leaky_relu", "gelu", "silu"]
LossName = Literal[
    "softmax",
    "logistic",
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    "poisson",
    "tweedie",
]

Data = Annotated[
    str, Argument(help="A table file, a folder of IDX files, or digits, mnist or fashion-mnist.")
]
Model = Annotated[Path, Argument(help="A file that train saved.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.", min=0, max=2**32 - 1)]
Output = Annotated[
    Path | None,
    _option("The model's file. By default, a new one named after DATA.", "--output", "-o"),
]
Epochs = Annotated[int | None, _option("Passes over the data. By default, set by its size.", min=1)]
Checkpoint = Annotated[Path | None, _option("Save progress to this file, and resume from it.")]
Report = Annotated[Path | None, _option("Write an HTML page of plots and findings.")]
Threads = Annotated[int | None, _option("By default, every permitted core.", min=1)]
Predictions = Annotated[
    Path | None,
    _option("A .csv, .tsv or .parquet file. By default, standard output.", "--output", "-o"),
]

Target = Annotated[
    str | None,
    _option("Tables: the column to predict, by name or number from 1.", metavar="COLUMN"),
]
Task = Annotated[
    Literal["classification", "regression"] | None, _option("Tables: by default, inferred.")
]
Effort = Annotated[float | None, _option("Tables: 2 trains twice as long as the default, 1.")]
Drop = Annotated[list[str] | None, _columns("leave this column out")]
Numeric = Annotated[list[str] | None, _columns("read this column as numbers")]
Categorical = Annotated[list[str] | None, _columns("read this column as categories")]
Date = Annotated[list[str] | None, _columns("read this column as dates")]
Keep = Annotated[list[str] | None, _columns("copy this column to the output", "--keep", "--id")]
Missing = Annotated[
    list[str] | None, _option("Tables: a further spelling of missing. May be repeated.")
]
Header = Annotated[bool | None, _option("Tables: whether there are names.", "--header/--no-header")]
Separator = Annotated[str | None, _option("Tables: the character between cells, or 'tab'.")]
Encoding = Annotated[str | None, _option("Tables: the text's encoding, such as cp932.")]
Sheet = Annotated[str | None, _option("Tables: the workbook's sheet.")]
Decimal = Annotated[Literal[".", ","] | None, _option("Tables: the decimal mark, for 1,234.")]
DayFirst = Annotated[
    bool | None, _option("Tables: how to read 01/02/2024.", "--day-first/--month-first")
]
YearFirst = Annotated[bool | None, _option("Tables: 24/03/15 is in 2024.", "--year-first")]

Layers = Annotated[
    str | None, _option("Images: hidden sizes. [default: 256,128]", "--layers", "--hidden")
]
Activation = Annotated[ActivationName | None, _option("Images. [default: relu]")]
Loss = Annotated[Literal["softmax", "logistic"] | None, _option("Images. [default: softmax]")]
Solver = Annotated[
    Literal["adamw", "adam", "sgd", "lbfgs"] | None, _option("Images. [default: adamw]")
]
Rate = Annotated[float | None, _option("Images: the peak rate.", "--rate", "--learning-rate")]
BatchSize = Annotated[int | None, _option("Images: rows in a step.", min=1)]
L2 = Annotated[float | None, _option("Images: the L2 penalty. [default: 0]", min=0)]
Dropout = Annotated[
    float | None, _option("Images: for hidden units. [default: 0]", min=0, max=0.99)
]
InputDropout = Annotated[
    float | None, _option("Images: for pixels. [default: 0.1]", min=0, max=0.99)
]
