"""Let a command take its options in groups, although Typer knows only single ones."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def spreading(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is a dataclass as an option of its own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation
        for name, each in parameters.items()
        if dataclasses.is_dataclass(each.annotation)
    }
    flat = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, each in parameters.items()
        for field in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [each]
        )
    ]

    @functools.wraps(command)
    def gathering(**values: Any) -> None:
        for name, group in groups.items():
            fields = dataclasses.fields(group)
            values[name] = group(**{field.name: values.pop(field.name) for field in fields})
        command(**values)

    vars(gathering)["__signature__"] = inspect.Signature(flat)
    gathering.__annotations__ = {field.name: field.annotation for field in flat}
    return gathering
