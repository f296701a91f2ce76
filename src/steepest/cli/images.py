"""Find the images that DATA stands for."""

from pathlib import Path
from typing import Any

from ..datasets import DOWNLOADS, fetch
from ..images import sets
from ..images.sets import Images
from .options import Reading

_DIGITS_HELD_OUT = 0.25


def located(data: str) -> Path:
    """A named set's folder. A file of that name comes first."""
    path = Path(data)
    if path.exists() or data == "digits":
        return path
    if data in DOWNLOADS:
        return fetch(data)
    raise FileNotFoundError(f"{data} is no file or folder, nor digits, mnist or fashion-mnist.")


def read_images(data: str, part: str, shape: Any = None, threads: int = 1) -> Images | None:
    """The "train" or "test" part; or None, if ``data`` is a table.

    Picture files are resized to ``shape``, which for the test part is the model's own.
    """
    path = located(data)
    return sets.read(path, part, shape, threads) if path.exists() else _digits(part)


def has_test_part(data: str) -> bool:
    path = located(data)
    return not path.exists() or sets.has_test_part(path)


def read_pixel_table(
    data: str, reading: Reading, target: str | None, shape: Any, threads: int
) -> Images | None:
    """None if the table is not one of pixels."""
    from ..images import pixel_tables

    return pixel_tables.read(reading.file(data), target, shape, threads)


def _digits(part: str) -> Images:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    digits = load_digits()
    x_train, x_test, t_train, t_test = train_test_split(
        digits.images,
        digits.target,
        test_size=_DIGITS_HELD_OUT,
        stratify=digits.target,
        random_state=0,
    )
    return Images(x_train, t_train) if part == "train" else Images(x_test, t_test)


def layer_sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").replace("-", " ").split()
    if text.startswith("-") or not all(size.isdecimal() and int(size) for size in sizes):
        raise ValueError(f"--layers takes positive sizes, such as 256,128; got {text!r}.")
    return tuple(map(int, sizes))
