"""Save whole training states now and then, and pick them up again."""

import copy
import hashlib
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.rows import is_sparse
from ..network import Network
from ..storage import PathLike, check_writable, read_arrays, write_arrays
from .state import State

# Saves come at least a second apart, and take at most a fiftieth of the time.
_LEAST_SECONDS, _WAIT_PER_SECOND_SAVING = 1.0, 50


def fingerprint(*things: Any) -> str:
    """A digest of arrays, sparse matrices, and anything else by its ``repr``."""
    digest = hashlib.sha256()
    for thing in things:
        if is_sparse(thing):
            matrix = thing.tocsr()
            thing = fingerprint(matrix.shape, matrix.indptr, matrix.indices, matrix.data)
        if isinstance(thing, np.ndarray) and thing.dtype.kind in "biuf":
            digest.update(np.ascontiguousarray(thing).data)
            thing = thing.shape, thing.dtype.name
        digest.update(repr(thing.tolist() if isinstance(thing, np.ndarray) else thing).encode())
    return digest.hexdigest()


class Checkpoint:
    """One file, with a slot for each network of a model. Threads may share it."""

    def __init__(self, path: PathLike, data: str, settings: dict[str, Any]) -> None:
        check_writable(path)
        self._path, self._lock = path, threading.Lock()
        self._identity = {"data": data, "settings": {k: repr(v) for k, v in settings.items()}}
        self._due: dict[int, float] = {}
        self._slots: dict[str, dict[str, Any]] = {}
        self._arrays: dict[str, np.ndarray] = {}
        if Path(path).exists():
            header, self._arrays = read_arrays(path, "checkpoint")
            self._refuse_strangers(header)
            self._slots = header["slots"]

    def _refuse_strangers(self, header: dict[str, Any]) -> None:
        ours: Any = self._identity["settings"]
        changed = [name for name in ours if header["settings"].get(name) != ours[name]]
        if changed or header["data"] != self._identity["data"]:
            what = f"other settings ({', '.join(changed)})" if changed else "other data"
            raise ValueError(f"{self._path} is a checkpoint of {what}. Remove it or name another.")

    @property
    def epochs_done(self) -> int:
        return sum(slot["epoch"] for slot in self._slots.values())

    def restore(self, network: Network, state: State, slot: int = 0) -> None:
        if str(slot) not in self._slots:
            return
        fields = copy.deepcopy(self._slots[str(slot)])
        prefix = f"{slot}."
        arrays = {k.removeprefix(prefix): v for k, v in self._arrays.items() if k.startswith(prefix)}
        network.parameters = arrays.pop("parameters")
        state.forget_moments()
        state.rng.set_state(("MT19937", arrays.pop("rng"), *fields.pop("rng")))
        fields["moments"] = list(arrays.pop("moments"))
        vars(state).update(fields | {name: array.copy() for name, array in arrays.items()})

    def offer(self, network: Network, state: State, last: bool, slot: int = 0) -> None:
        """Save after the first epoch, the last, and whenever it has been long enough."""
        started = time.monotonic()
        if started < self._due.get(slot, started) and not (last or state.stopped):
            return
        fields = state.__getstate__()
        _, key, *fields["rng"] = state.rng.get_state()
        arrays = {"parameters": network.parameters, "rng": key, "moments": fields.pop("moments")}
        arrays |= {k: fields.pop(k) for k, v in list(fields.items()) if isinstance(v, np.ndarray)}
        with self._lock:
            self._slots[str(slot)] = copy.deepcopy(fields)
            self._arrays |= {f"{slot}.{name}": np.array(array) for name, array in arrays.items()}
            header = self._identity | {"slots": self._slots}
            write_arrays(self._path, "checkpoint", header, self._arrays)
        now = time.monotonic()
        self._due[slot] = now + max(_LEAST_SECONDS, _WAIT_PER_SECOND_SAVING * (now - started))
