"""What goes wrong in reading. An error states its cause, and which settings would mend it."""

from typing import Any


class ReadError(ValueError):
    """``settings`` are fields of ``TableFile``, or "column_types", "target" or "task"."""

    def __init__(self, cause: str, *settings: str) -> None:
        super().__init__(cause, *settings)
        self.cause, self.settings = cause, settings

    def __str__(self) -> str:
        names = [
            name if name == "column_types" else f"TableFile({name}=...)"
            for name in self.settings
            if name not in ("target", "task")  # In Python these are never left open.
        ]
        return self.cause + (f" See {' or '.join(names)}." if names else "")


class BadCell(ValueError):
    """A cell that is not of its column's kind. Its source turns this into a ``ReadError``."""

    def __init__(self, value: Any, expected: str, column: str = "") -> None:
        super().__init__(value, expected, column)
        self.value, self.expected, self.column = value, expected, column

    def __str__(self) -> str:
        return f"Column {self.column!r} holds {self.value!r}, which is not {self.expected}."
