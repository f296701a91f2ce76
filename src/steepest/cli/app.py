"""The commands. Each imports its work only when it runs, so --help is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .. import __version__
from .image_options import ImageOptions
from .options import Checking, Data, Model, Predicting, Reading, TableOptions, Target, Training
from .quick_start import without_pandas
from .spreading import spreading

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
@spreading
def train(
    data: Data, training: Training, table: TableOptions, reading: Reading, images: ImageOptions
) -> None:
    """Train a model on a table or on images."""
    from .train import run

    run(data, training, table, reading, images)


@app.command()
@spreading
def evaluate(
    model: Model,
    data: Data,
    *,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    target: Target = None,
    reading: Reading,
) -> None:
    """Score a model on a table, or on the test images."""
    from .evaluate import run

    with without_pandas():
        run(model, data, reading, target, json)


@app.command()
@spreading
def predict(model: Model, data: Data, predicting: Predicting, reading: Reading) -> None:
    """Write a prediction for each row, or for each image."""
    from .predict import run

    with without_pandas():
        run(model, data, predicting, reading)


@app.command()
@spreading
def check(
    data: Annotated[str | None, Argument(help="Images to use in place of random rows.")] = None,
    *,
    checking: Checking,
) -> None:
    """Hold the engine's gradient against finite differences, layer by layer."""
    from .check import run

    run(data, checking)


@app.command()
def export(
    model: Model, output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")]
) -> None:
    """Write a model as an ONNX graph."""
    from ..saving.model_file import read
    from ..saving.onnx_file import export
    from .console import say
    from .paths import check_outputs

    check_outputs([model], [output])
    export(read(model), output)
    say(f"Wrote {output}.")
