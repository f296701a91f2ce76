"""Refuse, before allocating, a job that the machine cannot hold."""

from collections.abc import Iterator
from pathlib import Path

_NOT_WORTH_ASKING = 1 << 27
_OWN_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _group_limits() -> Iterator[int]:
    """Linux holds a process to the limit of its control group, and of each group around that."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for folder in (group, *group.parents):
            # The first name is that of cgroups version 2, and the second that of version 1.
            for name in (folder / "memory.max", "memory" / folder / "memory.limit_in_bytes"):
                file = _GROUP_ROOT / name
                if file.exists() and (limit := file.read_text().strip()).isdigit():
                    yield int(limit)


def total_memory() -> int:
    import psutil

    return min([psutil.virtual_memory().total, *_group_limits()])


def require_memory(size: int, what: str) -> None:
    if size > _NOT_WORTH_ASKING and size > total_memory():
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, and there are {total_memory() / 1e9:,.1f} GB."
        )
