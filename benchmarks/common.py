"""What the benchmarks share: data, timing, and running each contender in a process of its own."""

import functools
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

warnings.filterwarnings("ignore", message=".*(Maximum iterations|converge)")
CORES = len(os.sched_getaffinity(0))


def shared(name):
    """A folder under STEEPEST_SHARED/data."""
    return Path(os.environ["STEEPEST_SHARED"]) / "data" / name


@functools.cache
def images(name):
    from steepest import datasets

    if name == "mnist":
        return datasets.load_mnist(shared("mnist") if "STEEPEST_SHARED" in os.environ else None)
    debian = Path("/usr/share/datasets/fashion-mnist")
    return datasets.load_fashion_mnist(debian if debian.exists() else None)


def table(rows, columns, classes, seed=0):
    """Normal columns, and a class (or, for no classes, a standardised number) that follows them."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), np.float32)
    scores = X @ rng.standard_normal((columns, classes or 1), np.float32)
    if classes:
        return X, scores.argmax(1)
    y = np.sin(scores[:, 0] / scores.std())
    return X, (y - y.mean()) / y.std()


def best_seconds(function, repeats, enough=float("inf")):
    """The shortest of several runs, and the last one's result. Long runs need fewer repeats."""
    seconds = []
    while len(seconds) < repeats and sum(seconds) < enough:
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def in_process(script, *arguments, cores=CORES):
    """The JSON that a script prints last, when held to some cores.

    A process each keeps one library's idle threads from spinning through another's turn.
    """
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(cores))
    output = subprocess.run(
        [sys.executable, script, *map(str, arguments)],
        env=os.environ | limits,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        stdout=subprocess.PIPE,
        check=True,
        text=True,
    ).stdout
    return json.loads(output.splitlines()[-1])


def product_rate(dtype="float32"):
    """The machine's floating-point operations a second, on a large BLAS product."""
    matrix = np.ones((3000, 3000), dtype)
    return 2 * 3000**3 / best_seconds(lambda: matrix @ matrix, 4)[0]


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
