"""The commands' arguments and options, grouped into typed values. None stands for "not given"."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from ..tables import TableFile


def option(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, show_default=False, **more)


def _column(text: str, *names: str) -> Any:
    return option(f"Tables: {text}.", *names, metavar="COLUMN")


def _columns(text: str, *names: str) -> Any:
    return _column(f"{text}. May be repeated", *names)


def refuse_given(options: Any, data: str, kind: str) -> None:
    """Refuse any option of a group that the user gave, since DATA is of another kind."""
    for field in dataclasses.fields(options):
        if getattr(options, field.name) not in (field.default, []):
            name = field.name.replace("_", "-")
            raise ValueError(f"--{name} does not apply to {data}, which is {kind}.")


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
    str,
    Argument(
        help="A table file, a folder of images or Parquet files, or digits, mnist or fashion-mnist."
    ),
]
Model = Annotated[Path, Argument(help="A file that train saved.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.", min=0, max=2**32 - 1)]
Target = Annotated[str | None, _column("the column to predict, by name or by number from 1")]


@dataclass(frozen=True)
class Training:
    """For tables and images alike."""

    output: Annotated[
        Path | None,
        option("The model's file. By default, a new one named after DATA.", "--output", "-o"),
    ] = None
    target: Target = None
    effort: Annotated[float | None, option("2 trains about twice as long as the default, 1.")] = (
        None
    )
    epochs: Annotated[
        int | None, option("Passes over the data. By default, set by its size.", min=1)
    ] = None
    loss: Annotated[
        LossName | None,
        option(
            "Images: softmax or logistic. A numeric target: squared_error, "
            "poisson, tweedie, absolute_error, huber or quantile.",
            metavar="NAME",
        ),
    ] = None
    seed: Seed = 0
    checkpoint: Annotated[
        Path | None, option("Save progress to this file, and resume from it.")
    ] = None
    report: Annotated[Path | None, option("Write an HTML page of scores and plots.")] = None
    threads: Annotated[int | None, option("By default, every permitted core.", min=1)] = None


@dataclass(frozen=True)
class TableOptions:
    """What to learn from a table, and which question its score should answer."""

    task: Annotated[
        Literal["classification", "regression"] | None, option("Tables: by default, inferred.")
    ] = None
    event: Annotated[
        str | None,
        option(
            "Tables: which of two classes is the event. By default 1, true, yes or the rarer.",
            metavar="LABEL",
        ),
    ] = None
    group: Annotated[
        str | None, _column("score on new values of this column, such as new patients")
    ] = None
    time: Annotated[str | None, _column("score on later values of this column")] = None
    validation: Annotated[Path | None, option("Score on the rows or images here.")] = None
    weight: Annotated[str | None, _column("each row's weight, such as its exposure")] = None
    quantile: Annotated[
        float | None, option("Tables: the level for --loss quantile. [default: 0.5]")
    ] = None
    tweedie_power: Annotated[float | None, option("Tables: for --loss tweedie. [default: 1.5]")] = (
        None
    )
    drop: Annotated[list[str] | None, _columns("leave this column out")] = None
    numeric: Annotated[list[str] | None, _columns("read this column as numbers")] = None
    categorical: Annotated[list[str] | None, _columns("read this column as categories")] = None
    date: Annotated[list[str] | None, _columns("read this column as dates")] = None
    text: Annotated[list[str] | None, _columns("read this column as free text")] = None


@dataclass(frozen=True)
class Reading:
    """How a table file is written."""

    header: Annotated[
        bool | None, option("Files: whether there are names.", "--header/--no-header")
    ] = None
    separator: Annotated[
        str | None, option("Files: the character between cells, 'tab' or 'space'.")
    ] = None
    encoding: Annotated[
        str | None, option("Files: such as cp1252, cp932 or utf-16. [default: utf-8]")
    ] = None
    sheet: Annotated[str | None, option("Files: the workbook's sheet.")] = None
    skip: Annotated[int | None, option("Files: how many lines lie above the table.", min=0)] = None
    quotes: Annotated[
        bool | None, option("Files: whether quotes enclose cells.", "--quotes/--no-quotes")
    ] = None
    missing: Annotated[
        list[str] | None,
        option("Files: a further spelling of missing. May be repeated.", metavar="TEXT"),
    ] = None
    decimal: Annotated[Literal[".", ","] | None, option("Files: the decimal mark, for 1,234.")] = (
        None
    )
    day_first: Annotated[
        bool | None, option("Files: how to read 01/02/2024.", "--day-first/--month-first")
    ] = None
    year_first: Annotated[bool | None, option("Files: 24/03/15 is in 2024.", "--year-first")] = None

    def file(self, path: str | Path) -> "TableFile":
        from ..tables import TableFile

        if self.year_first and self.day_first is not None:
            raise ValueError("Give only one of --day-first, --month-first and --year-first.")
        order: Any = (
            "year" if self.year_first else {True: "day", False: "month", None: None}[self.day_first]
        )
        named = {"tab": "\t", "\\t": "\t", "space": " "}
        return TableFile(
            path,
            header=self.header,
            separator=named.get(self.separator or "", self.separator),
            encoding=self.encoding,
            sheet=self.sheet,
            skip=self.skip,
            quotes=self.quotes,
            missing=tuple(self.missing or ()),
            decimal=self.decimal,
            date_order=order,
        )


@dataclass(frozen=True)
class Predicting:
    """What ``predict`` writes."""

    output: Annotated[
        Path | None,
        option("A .csv, .tsv or .parquet file. By default, standard output.", "--output", "-o"),
    ] = None
    keep: Annotated[
        list[str] | None, _columns("copy this column to the output", "--keep", "--id")
    ] = None
    threshold: Annotated[
        float | None,
        option("Two classes: predict the event from this probability up.", min=0, max=1),
    ] = None
    interval: Annotated[
        float | None,
        option("Tables: add the ends of an interval that covers this share, such as 0.9."),
    ] = None
    explain: Annotated[bool, option("Tables: add each column's contribution.", "--explain")] = False


@dataclass(frozen=True)
class Checking:
    """The network whose gradient ``check`` checks."""

    layers: Annotated[str, Option("--layers", "--hidden", help="Hidden layers' sizes.")] = "7,5"
    activation: ActivationName = "tanh"
    loss: LossName = "softmax"
    l2: Annotated[float, Option(min=0, help="The L2 penalty.")] = 0.1
    dtype: Literal["float64", "float32"] = "float64"
    seed: Seed = 0
