"""Refuse, before allocating, a job that the machine cannot hold."""

from pathlib import Path

_NOT_WORTH_ASKING = 1 << 27
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def total_memory() -> int:
    import psutil

    limits = [Path(path).read_text().strip() for path in _CONTAINER_LIMITS if Path(path).exists()]
    return min(
        [psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())]
    )


def require_memory(size: int, what: str) -> None:
    if size > _NOT_WORTH_ASKING and size > total_memory():
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, and there are {total_memory() / 1e9:,.1f} GB."
        )
