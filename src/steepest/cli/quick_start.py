"""Spare the commands that predict slow imports that they do not need."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..support.threads import permitted_threads

_WORTH_THREADS = 1 << 20


class _NoPandas:
    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command reads files without pandas.", name=name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """If pandas is installed, Arrow imports it on first use, only to ask if a list is a frame.

    That would be a large part of the time that ``predict`` takes for a small file.
    """
    finder: Any = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def threads_to_read(path: Path) -> int:
    """Counting the cores imports joblib, which takes longer than reading a small file."""
    is_small = path.is_file() and path.stat().st_size < _WORTH_THREADS
    return 1 if is_small else permitted_threads(None)
