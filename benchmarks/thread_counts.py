"""The default thread count against fixed ones: the median milliseconds of whole fits.

python benchmarks/thread_counts.py

Each fit is timed on a quiet machine; just after a NumPy product, when BLAS's threads still spin;
and while another process spins.
"""

import contextlib
import subprocess
import sys
import time
from unittest import mock

import numpy as np
from common import CORES, best_seconds, print_header, print_row, processor, table

import steepest
from steepest.engine.threads.pacing import Pacer

# Rows, hidden layers, batch and epochs.
FITS = [
    (5000, (100,), 5000, 20),
    (4000, (64, 64), 32, 6),
    (4000, (128, 128), 200, 4),
    (20_000, (100,), 200, 15),
    (25_600, (128, 128), 256, 8),
]
MATRIX = np.ones((400, 400))


def all_threads():
    """``n_jobs`` is only a ceiling, so a fixed count has to be forced."""
    return mock.patch.object(Pacer, "next_slice", lambda pacer: (pacer.counts[0], 10**9))


CHOICES = {
    "Default": (None, contextlib.nullcontext),
    "One thread": (1, contextlib.nullcontext),
    f"{CORES} threads": (None, all_threads),
}


@contextlib.contextmanager
def spinning_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def medians(fit, after_product, repeats=9):
    rows, hidden, batch, epochs = fit
    X, y = table(rows, 20, 4)
    time.sleep(0.2)  # Making the table took a product too.
    seconds = {name: [] for name in CHOICES}
    for _ in range(repeats):
        for name, (n_jobs, setting) in CHOICES.items():
            model = steepest.MLPClassifier(
                hidden, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, n_jobs=n_jobs
            )
            with setting():
                if after_product:
                    MATRIX @ MATRIX
                seconds[name].append(best_seconds(lambda model=model: model.fit(X, y), 1)[0])
    return [float(np.median(each)) for each in seconds.values()]


if __name__ == "__main__":
    print(processor(), end="\n\n")
    print_header("Machine", "Rows, hidden layers, batch", *CHOICES, "Default over the better")
    for machine in ("quiet", "after a product", "busy"):
        with spinning_process() if machine == "busy" else contextlib.nullcontext():
            for fit in FITS:
                default, *fixed = times = medians(fit, machine == "after a product")
                cells = (f"{1000 * each:.1f}" for each in times)
                print_row(machine, str(fit[:3])[1:-1], *cells, f"{default / min(fixed):.2f}")
