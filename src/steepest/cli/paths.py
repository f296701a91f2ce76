"""Where the commands write: never over an input, and never somewhere that will fail at the end."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..support.storage import PathLike, check_writable

# In a folder of data, files with these endings are ours and not data.
_OUTPUT_SUFFIXES = "", ".safetensors", ".html", ".csv", ".tsv", ".onnx"


def _same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def _is_part_of(output: Path, source: Path) -> bool:
    inside = output.resolve().is_relative_to(source.resolve())
    is_data = "idx" in output.name or output.suffix not in _OUTPUT_SUFFIXES
    # Even a new Parquet file would be read as one more part of a folder of them.
    harms = output.exists() or (output.suffix == ".parquet" and any(source.rglob("*.parquet")))
    return _same(output, source) or (inside and is_data and harms)


def check_outputs(inputs: Sequence[PathLike | None], outputs: Sequence[Path | None]) -> None:
    sources = [Path(source) for source in inputs if source and Path(source).exists()]
    chosen = [output for output in outputs if output]
    for position, output in enumerate(chosen):
        if any(_is_part_of(output, source) for source in sources):
            raise ValueError(
                f"{output} is an input of this command, or part of one. Name another output."
            )
        if any(_same(output, other) for other in chosen[:position]):
            raise ValueError(f"{output} is named for two outputs.")
        check_writable(output)


def free_model_names(data: str) -> Iterator[Path]:
    stem = Path(data).resolve().name.split(".")[0] or "model"
    names = (Path(f"{stem}{f'-{n}' * (n > 1)}.safetensors") for n in itertools.count(1))
    return (name for name in names if not (name.exists() or name.is_symlink()))


@contextmanager
def claiming_model_name(data: str) -> Iterator[Path]:
    """Create a file that is named after DATA, so that no other command takes the same name."""
    for name in free_model_names(data):
        with suppress(FileExistsError):
            name.touch(exist_ok=False)
            break
    try:
        yield name
    except BaseException:
        name.unlink()
        raise
