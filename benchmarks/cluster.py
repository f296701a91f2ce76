"""Adam on a Dask cluster, against one local thread, on two million rows that are sorted by class.

python benchmarks/cluster.py [WORKERS...]

Each worker has one thread. The whole fit is timed, with the rows already on the workers. More
workers than cores say nothing of speed, but give their true accuracy.
"""

import sys
import time

import dask.array as da
import distributed
import numpy as np
from common import best_seconds, print_header, print_row

from steepest import MLPClassifier

ROWS, TEST_ROWS, COLUMNS, CLASSES, EPOCHS = 2_000_000, 100_000, 40, 10, 10


def labelled_by_a_random_network():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS + TEST_ROWS, COLUMNS), np.float32)
    first, second = (rng.standard_normal(s, np.float32) for s in [(COLUMNS, 32), (32, CLASSES)])
    y = (np.tanh(X @ first / 4) @ second).argmax(1)
    by_class = y[:ROWS].argsort(kind="stable")
    return X[by_class], y[by_class], X[ROWS:], y[ROWS:]


def model(**options):
    return MLPClassifier((256, 128), max_iter=EPOCHS, random_state=0, **options)


def seconds_a_round(client, tasks):
    """What a round costs beyond its steps: sending the weights to this many tasks, and back."""
    weights, started = np.zeros(45_000, np.float32), time.perf_counter()
    for _ in range(10):
        client.gather([client.submit(np.negative, weights, pure=False) for _ in range(tasks)])
    return (time.perf_counter() - started) / 10


def on_cluster(workers, X, y):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        rows = [
            da.concatenate(
                [
                    da.from_delayed(future, part.shape, part.dtype)
                    for part, future in zip(parts, client.scatter(parts), strict=True)
                ]
            )
            for parts in (np.split(X, 16), np.split(y, 16))
        ]
        seconds, fitted = best_seconds(lambda: model().fit(*rows), 1)
        return seconds, fitted, [seconds_a_round(client, tasks) for tasks in (2, 8, 64)]


if __name__ == "__main__":
    X, y, X_test, y_test = labelled_by_a_random_network()
    model().fit(X[::1000], y[::1000])  # Compiling is not timed.
    alone, fitted = best_seconds(lambda: model(n_jobs=1).fit(X, y), 1)
    print_header("Workers", "Seconds", "Times as fast", "Accuracy", "ms a round of 2, 8, 64 tasks")
    print_row("none", f"{alone:.1f}", "1.00", f"{fitted.score(X_test, y_test):.2%}", "")
    for workers in map(int, sys.argv[1:] or (2, 8)):
        seconds, fitted, rounds = on_cluster(workers, X, y)
        accuracy, overheads = fitted.score(X_test, y_test), np.round(1000 * np.array(rounds), 1)
        print_row(workers, f"{seconds:.1f}", f"{alone / seconds:.2f}", f"{accuracy:.2%}", overheads)
