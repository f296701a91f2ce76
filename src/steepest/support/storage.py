"""Files that are whole or absent: atomic writes, and named arrays with a JSON header."""

import gzip
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

PathLike = str | os.PathLike[str]
FORMAT_VERSION = 1


def open_maybe_gzipped(path: PathLike) -> Any:
    """By content, because browsers unpack downloads without renaming them."""
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else open(path, "rb")


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def check_writable(path: PathLike) -> None:
    """Raise now what writing there would raise after the work is done."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file.")
    try:
        draft = _draft_of(target)
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft, which takes the place of ``path`` only once it is whole and on the disk."""
    check_writable(path)
    target = Path(path).resolve()
    draft = _draft_of(target)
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


def write_arrays(path: PathLike, kind: str, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    from safetensors.numpy import save

    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps({"format": FORMAT_VERSION, "kind": kind, **header})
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
        header = json.loads(text or "{}")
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
