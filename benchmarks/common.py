"""What the benchmarks share: data, timing, and running each contender in a process of its own.

The data is public or generated, so anyone can repeat the figures:

- MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf) are downloaded by
  `steepest.datasets`. Local copies are used if there are any: MNIST's four files in
  STEEPEST_SHARED/data/mnist, and Debian's package dataset-fashion-mnist.
- Other rows come from `table`, with a fixed seed.
"""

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
COMMAND = [sys.executable, "-m", "steepest"]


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


def command_seconds(command, repeats=5, **environment):
    def run():
        subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)

    return best_seconds(run, repeats)[0]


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
    """Floating-point operations a second on a large product: NumPy's, or PyTorch's in bfloat16.

    It runs in other processes, since BLAS's threads go on spinning afterwards. The best of three
    counts, because a rate that is too low would flatter every library.
    """
    return max(in_process(__file__, dtype) for _ in range(3))


def _time_product(dtype, size=3072):
    matrix = np.random.default_rng(0).random((size, size))
    if dtype == "bfloat16":
        import torch

        matrix = torch.from_numpy(matrix).bfloat16()
    else:
        matrix = matrix.astype(dtype)
    return 2 * size**3 / best_seconds(lambda: matrix @ matrix, 5, enough=2)[0]


def processor():
    """Its model, LLVM's name for it, and the cores in use."""
    from llvmlite import binding

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    return f"{model} ({binding.get_host_cpu_name()}), {CORES} cores"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


if __name__ == "__main__":
    print(_time_product(sys.argv[1]))
