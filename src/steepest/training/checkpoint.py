"""Save whole training states now and then, and pick them up again."""

import hashlib
import math
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import is_sparse
from ..network import Network
from ..support.storage import PathLike, check_writable, read_arrays, write_arrays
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
        if isinstance(thing, np.ndarray) and thing.dtype.kind in "biufM":
            digest.update(np.ascontiguousarray(thing).view(np.uint8).data)
            thing = thing.shape, thing.dtype.name
        digest.update(repr(thing.tolist() if isinstance(thing, np.ndarray) else thing).encode())
    return digest.hexdigest()


def _text(setting: Any) -> str:
    """Without the address that a function's or a generator's ``repr`` holds."""
    return re.sub(r" at 0x\w+", "", repr(setting))


class Checkpoint:
    """One file for all the networks of a model, each with its state."""

    def __init__(self, path: PathLike, data: str, settings: dict[str, Any]) -> None:
        check_writable(path)
        self._path, self._due = path, -math.inf
        kept = {
            name: value for name, value in settings.items() if name not in ("verbose", "n_jobs")
        }
        self._identity: dict[str, Any] = {
            "data": data,
            "settings": {k: _text(v) for k, v in kept.items()},
        }

    def restore(self, runs: Sequence[tuple[Network, State]]) -> None:
        """If the file exists, continue from it."""
        if not Path(self._path).exists():
            return
        header, stored = read_arrays(self._path, "checkpoint")
        ours = self._identity["settings"]
        changed = [name for name in ours if header["settings"].get(name) != ours[name]]
        if changed or header["data"] != self._identity["data"]:
            what = (
                f"other settings ({', '.join(changed)})"
                if changed
                else "other data or starting weights"
            )
            raise ValueError(f"{self._path} is a checkpoint of {what}. Remove it or name another.")
        for slot, ((network, state), fields) in enumerate(zip(runs, header["states"], strict=True)):
            prefix = f"{slot}."
            arrays = {
                k.removeprefix(prefix): v.copy() for k, v in stored.items() if k.startswith(prefix)
            }
            network.parameters = arrays.pop("parameters")
            state.forget_moments()
            position, has_normal, normal = fields.pop("rng")
            state.rng.set_state(("MT19937", arrays.pop("rng"), position, has_normal, normal))
            moments = [arrays.pop(name) for name in sorted(arrays) if name.startswith("moment.")]
            vars(state).update(fields | arrays, moments=moments)
        print(f"resuming from epoch {runs[0][1].epoch}", flush=True)

    def offer(self, runs: Sequence[tuple[Network, State]], last: bool) -> None:
        """Save at the first offer, at the last, and whenever it has been long enough."""
        started = time.monotonic()
        if started < self._due and not last:
            return
        states, stored = [], dict[str, Any]()
        for slot, (network, state) in enumerate(runs):
            fields = state.__getstate__()
            _, key, *fields["rng"] = state.rng.get_state()
            arrays = {"parameters": network.parameters, "rng": key}
            arrays |= {f"moment.{n}": moment for n, moment in enumerate(fields.pop("moments"))}
            arrays |= {
                k: fields.pop(k) for k, v in list(fields.items()) if isinstance(v, np.ndarray)
            }
            states.append(fields)
            stored |= {f"{slot}.{name}": array for name, array in arrays.items()}
        write_arrays(self._path, "checkpoint", self._identity | {"states": states}, stored)
        now = time.monotonic()
        self._due = now + max(_LEAST_SECONDS, _WAIT_PER_SECOND_SAVING * (now - started))
