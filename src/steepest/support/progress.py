"""Show training: a bar in terminals and notebooks, plain lines anywhere else."""

from typing import TYPE_CHECKING, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

if TYPE_CHECKING:
    from ..training.state import Epoch


class Display:
    def __init__(self, epochs: int, noun: str = "Iteration") -> None:
        self._noun, self._epochs = noun, epochs
        console = Console()
        self._bar = None
        if console.is_terminal or console.is_jupyter:
            self._bar = Progress(
                TextColumn("{task.description}"),
                BarColumn(bar_width=24),
                TimeRemainingColumn(),
                TextColumn("left  {task.fields[losses]}"),
                console=console,
                refresh_per_second=5,
            )
            self._task = self._bar.add_task(f"{noun} 0/{epochs}", total=epochs, losses="")

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, epochs_done: float) -> None:
        if self._bar:
            self._bar.update(self._task, completed=epochs_done)

    def __call__(self, epoch: "Epoch") -> None:
        losses = f"loss = {epoch.loss:.6f}"
        if epoch.validation_loss is not None:
            losses += f", validation loss = {epoch.validation_loss:.6f}"
        if self._bar:
            title = f"{self._noun} {epoch.number}/{self._epochs}"
            self._bar.update(self._task, completed=epoch.number, description=title, losses=losses)
        else:
            print(f"{self._noun} {epoch.number}, {losses}", flush=True)
