"""Files that are whole or absent: atomic writes, and named arrays with a JSON header."""

import gzip
import json
import math
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

PathLike = str | os.PathLike[str]
FORMAT_VERSION = 2


def open_maybe_gzipped(path: PathLike) -> Any:
    """By content, because browsers unpack downloads without renaming them."""
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else open(path, "rb")


def _draft_prefix(target: Path) -> str:
    """Of a fixed length, since the target's own name may be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-"


def _new_draft(path: PathLike) -> tuple[Path, Path]:
    """The file that ``path`` leads to, and a free, writable name beside it."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file.")
    name = f"{_draft_prefix(target)}{os.getpid()}-{os.urandom(4).hex()}.partial{target.suffix}"
    draft = target.with_name(name)
    try:
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from error
    return target, draft


def _is_abandoned(draft: Path) -> bool:
    """Whether its writer is gone. The writer's process number may have been used again since."""
    import psutil

    try:
        return psutil.Process(int(draft.name.split("-")[1])).create_time() > draft.stat().st_mtime
    except psutil.NoSuchProcess:
        return True


def check_writable(path: PathLike) -> None:
    """Raise now what writing there would raise later, and remove drafts that killed runs left."""
    target, _ = _new_draft(path)
    for draft in target.parent.glob(f"{_draft_prefix(target)}*.partial*"):
        with suppress(OSError, ValueError):
            if _is_abandoned(draft):
                draft.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft, which takes the place of ``path`` only once it is whole and on the disk."""
    target, draft = _new_draft(path)
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    total = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype.name}{list(array.shape)}".encode(), total)
        total = zlib.crc32(array.tobytes(), total)
    return f"{total:08x}"


def _strict(value: Any) -> Any:
    """JSON has no infinity or NaN, so each is written as an object, such as {"float": "inf"}."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _unstrict(value: dict[str, Any]) -> Any:
    spelt = len(value) == 1 and value.get("float") in ("inf", "-inf", "nan")
    return float(value["float"]) if spelt else value


def write_arrays(path: PathLike, kind: str, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    from safetensors.numpy import save

    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(_strict({"format": FORMAT_VERSION, "kind": kind, **header}), allow_nan=False)
    # One key, because safetensors orders several at random and equal models should be equal files.
    content = save(arrays, {"steepest": f"{_checksum(text, arrays)} {text}"})
    with replacing(path) as draft:
        draft.write_bytes(content)


def read_arrays(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    from safetensors import SafetensorError, safe_open

    with open(path, "rb"):  # For Python's own errors, which name the file.
        pass
    try:
        with safe_open(os.fspath(path), "np") as file:
            checksum, _, text = (file.metadata() or {}).get("steepest", "").partition(" ")
            arrays = {name: file.get_tensor(name) for name in (file.keys() if text else ())}
        header = json.loads(text or "{}", object_hook=_unstrict)
        version, found = int(header.get("format", 0)), header.get("kind")
    except (SafetensorError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"{path} is cut off, damaged or not a steepest {kind} ({error})."
        ) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is in format {version}, and this steepest reads up to {FORMAT_VERSION}. "
            "Upgrade steepest."
        )
    if found != kind:
        raise ValueError(
            f"{path} is not a steepest {kind}" + (f" but a {found}." if found else ".")
        )
    if checksum != _checksum(text, arrays):
        raise ValueError(f"{path} is damaged: its checksum does not match.")
    return header, arrays
