"""Save whole training states now and then, and pick them up again."""

import hashlib
import math
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from ..engine import is_sparse
from ..network import Network
from ..support.storage import PathLike, check_writable, read_arrays, write_arrays
from .best import Best
from .state import State

Run = tuple[Network, State]

# The fields of a State that a checkpoint holds. Renaming one takes a migration.
_IN_HEADER = (
    "dropout_seed",
    "split_rows",
    "steps",
    "rows_seen",
    "rule",
    "rule_steps",
    "losses",
    "validation_losses",
    "validation_scores",
    "epoch",
    "rate_cuts",
    "stale_epochs",
    "kept_best",
    "stopped",
)
_AS_ARRAYS = ("order", "held_out", "average")
# A file of format 1 names no recipe.
FIRST_RECIPE = "format 1"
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


def saved_recipe(path: PathLike) -> str | None:
    """The recipe of the checkpoint at ``path``, if there is one."""
    exists = Path(path).exists()
    return read_arrays(path, "checkpoint")[0].get("recipe", FIRST_RECIPE) if exists else None


class Checkpoint:
    """One file for all the networks of a model, each with its state.

    ``data`` is a fingerprint of the rows. ``recipe`` names the way of training, and must change
    whenever a run that an older release began could no longer end as it would have then.
    """

    def __init__(self, path: PathLike, data: str, settings: dict[str, Any], recipe: str) -> None:
        check_writable(path)
        self._path, self._data, self._recipe, self._due = path, data, recipe, -math.inf
        self._settings = {
            # The repr of a function or a generator holds an address, which differs in each run.
            name: re.sub(r" at 0x\w+", "", repr(value))
            for name, value in settings.items()
            if name not in ("verbose", "n_jobs")
        }

    def restore(self, runs: Sequence[Run]) -> None:
        """If the file exists, continue from it."""
        if not Path(self._path).exists():
            return
        header, stored = read_arrays(self._path, "checkpoint")
        if difference := self._difference(header):
            raise ValueError(
                f"{self._path} is a checkpoint of {difference}. Remove it or name another."
            )
        for number, (run, fields) in enumerate(zip(runs, header["states"], strict=True)):
            _restore(*run, fields, _under(f"{number}.", stored))
        print(f"resuming from epoch {runs[0][1].epoch}", flush=True)

    def _difference(self, header: dict[str, Any]) -> str:
        if header.get("recipe", FIRST_RECIPE) != self._recipe:
            return "another recipe, from another release of steepest or another kind of model"
        theirs = {"precision": "'full'"} | header["settings"]  # Format 1 had no other.
        if changed := [name for name, ours in self._settings.items() if theirs.get(name) != ours]:
            return f"other settings ({', '.join(changed)})"
        return "other data or starting weights" if header["data"] != self._data else ""

    def offer(self, runs: Sequence[Run], last: bool) -> None:
        """Save at the first offer, at the last, and whenever it has been long enough."""
        started = time.monotonic()
        if started < self._due and not last:
            return
        states, stored = [], dict[str, ndarray]()
        for number, run in enumerate(runs):
            fields, arrays = _describe(*run)
            states.append(fields)
            stored |= {f"{number}.{name}": array for name, array in arrays.items()}
        identity = {"recipe": self._recipe, "data": self._data, "settings": self._settings}
        write_arrays(self._path, "checkpoint", identity | {"states": states}, stored)
        now = time.monotonic()
        self._due = now + max(_LEAST_SECONDS, _WAIT_PER_SECOND_SAVING * (now - started))


def _under(prefix: str, arrays: dict[str, ndarray]) -> dict[str, ndarray]:
    names = sorted(name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): arrays[name].copy() for name in names}


def _describe(network: Network, state: State) -> tuple[dict[str, Any], dict[str, ndarray]]:
    _, key, *position = state.rng.get_state()
    fields = {name: getattr(state, name) for name in _IN_HEADER}
    fields |= {"rng": position, "best": state.best.score, "best_epoch": state.best.epoch}
    arrays = {name: getattr(state, name) for name in _AS_ARRAYS}
    arrays |= {"parameters": network.parameters, "rng": key}
    arrays |= {"best_parameters": state.best.parameters}
    arrays |= {f"moment.{n}": moment for n, moment in enumerate(state.current_moments())}
    arrays |= {f"extra.{name}": array for name, array in state.extras.items()}
    return fields, {name: array for name, array in arrays.items() if array is not None}


def _restore(
    network: Network, state: State, fields: dict[str, Any], arrays: dict[str, ndarray]
) -> None:
    network.parameters = arrays["parameters"]
    state.forget_moments()
    for name in _IN_HEADER:
        setattr(state, name, fields[name])
    for name in _AS_ARRAYS:
        setattr(state, name, arrays.get(name))
    position, has_normal, normal = fields["rng"]
    state.rng.set_state(("MT19937", arrays["rng"], position, has_normal, normal))
    state.best = Best(fields["best"], fields["best_epoch"], arrays.get("best_parameters"))
    state.moments, state.extras = list(_under("moment.", arrays).values()), _under("extra.", arrays)
