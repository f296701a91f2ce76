"""Where the commands write: never over an input, and never somewhere that will fail at the end."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from ..support.storage import PathLike, check_writable


def _same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_outputs(inputs: Sequence[PathLike], outputs: Sequence[Path | None]) -> None:
    sources = [Path(source) for source in inputs if Path(source).exists()]
    sources += [file for source in sources if source.is_dir() for file in source.glob("*idx*")]
    chosen = [output for output in outputs if output]
    for position, output in enumerate(chosen):
        if any(_same(output, source) for source in sources):
            raise ValueError(f"{output} is an input of this command. Name another output.")
        if any(_same(output, other) for other in chosen[:position]):
            raise ValueError(f"{output} is named for two outputs.")
        check_writable(output)


def unused_model_name(data: str) -> Path:
    stem = Path(data).resolve().name.split(".")[0] or "model"
    names = (Path(f"{stem}{f'-{n}' * (n > 1)}.safetensors") for n in itertools.count(1))
    return next(name for name in names if not name.exists())
