"""Each way in to the library and the command, beside its fastest peer.

python benchmarks/doors.py [DOOR...] [--alone]

Iris and the digits come with scikit-learn. `common` says where the other data comes from.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import scipy.sparse
from common import (
    COMMAND,
    CORES,
    best_seconds,
    command_seconds,
    images,
    in_process,
    print_header,
    print_row,
    shared,
    table,
)
from sklearn import datasets, neural_network
from sklearn.model_selection import GridSearchCV

import steepest

LIBRARIES = {"steepest": steepest, "sklearn": neural_network}


def each_call(function, calls):
    return best_seconds(lambda: [function() for _ in range(calls)], 7)[0] / calls


def sparse_text(library):
    X = scipy.sparse.random_array((6000, 50_000), density=0.001, format="csr", rng=0)
    model = LIBRARIES[library].MLPClassifier(max_iter=2, random_state=0)
    return best_seconds(lambda: model.fit(X, np.arange(6000) % 20), 3, enough=5)[0]


def iris(library):
    X, y = datasets.load_iris(return_X_y=True)
    return each_call(lambda: LIBRARIES[library].MLPClassifier(random_state=0).fit(X, y), 3)


def grid_search(library):
    X, y = datasets.load_digits(return_X_y=True)
    grid = {"alpha": [1e-4, 1e-2], "hidden_layer_sizes": [(50,), (100,)]}
    search = GridSearchCV(LIBRARIES[library].MLPClassifier(random_state=0), grid, cv=3)
    return best_seconds(lambda: search.fit(X / 16, y), 2)[0]


def partial_fit(library):
    X, y = table(3200, 20, 4)
    model = LIBRARIES[library].MLPClassifier(random_state=0).partial_fit(X, y, classes=range(4))
    batches = list(zip(np.split(X, 100), np.split(y, 100), strict=True))
    return each_call(lambda: [model.partial_fit(*batch) for batch in batches], 2) / 100


def lbfgs(library):
    X, y = (part[:5000] for part in images("mnist")[0])
    X, kind = X.astype(float), LIBRARIES[library].MLPClassifier
    model = kind((25,), "logistic", solver="lbfgs", alpha=1, max_iter=100, tol=0, random_state=0)
    return best_seconds(lambda: model.fit(X, y), 2)[0]


def _predictor(library, rows):
    X, y = table(100_000, 20, 4)
    model = (
        LIBRARIES.get(library, steepest)
        .MLPClassifier(max_iter=2, random_state=0)
        .fit(X[:2000], y[:2000])
    )
    if library != "onnxruntime":
        return lambda X=X[:rows]: model.predict_proba(X)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        model.to_onnx(f"{folder}/m.onnx")
        session = onnxruntime.InferenceSession(f"{folder}/m.onnx", options)
    return lambda X=X[:rows]: session.run(["probabilities"], {"X": X})


def one_row(library):
    return each_call(_predictor(library, 1), 100 if library == "sklearn" else 5000)


def many_rows(library):
    return each_call(_predictor(library, 100_000), 3)


def one_frame_row(library):
    import pandas as pd

    X, y = table(2000, 20, 4)
    frame = pd.DataFrame(X).add_prefix("x")
    model, row = LIBRARIES[library].MLPClassifier(max_iter=2).fit(frame, y), frame[:1]
    return each_call(lambda: model.predict_proba(row), 200)


def sparse_rows(library):
    X = scipy.sparse.random_array((400, 50_000), density=0.001, format="csr", rng=0)
    model, rows = LIBRARIES[library].MLPClassifier(max_iter=1).fit(X, np.arange(400) % 20), X[:100]
    return each_call(lambda: model.predict_proba(rows), 50)


def early_stopping(library):
    X, y = table(500, 20, 0)
    model = LIBRARIES[library].MLPRegressor(early_stopping=True, n_iter_no_change=200)
    return each_call(lambda: model.fit(X, y), 1)


def read_csv(library):
    import duckdb
    import pandas as pd

    from steepest.tables import open_training

    rng, rows = np.random.default_rng(0), 1_000_000
    frame = pd.DataFrame(rng.normal(size=(rows, 6)).round(4), columns=list("abcdef")).assign(
        count=rng.integers(5000, size=rows),
        town=rng.choice(["Kyoto", "Lima", "Oslo", ""], rows),
        day=np.datetime64("2020-01-01") + rng.integers(2000, size=rows).astype("m8[D]"),
        price=rng.exponential(100, rows).round(2),
    )
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := f"{folder}/t.csv", index=False)
        readers = {
            "steepest": lambda: list(
                open_training(path, "price", classifies=False, threads=CORES).batches()
            ),
            "duckdb": lambda: duckdb.read_csv(path).to_arrow_table(),
        }
        return best_seconds(readers[library], 4)[0]


def mnist_command(library):
    """The whole command, against scikit-learn's default fit alone. Both print their accuracy."""
    if library == "sklearn":
        (X, y), test = images("mnist")
        model = neural_network.MLPClassifier(random_state=0)
        seconds = best_seconds(lambda: model.fit(X, y), 1)[0]
        print(f"scikit-learn, on the test images: {model.score(*test):.2%}", file=sys.stderr)
        return seconds
    with tempfile.TemporaryDirectory() as folder:
        data = shared("mnist") if "STEEPEST_SHARED" in os.environ else "mnist"
        model = f"{folder}/m.safetensors"
        seconds = command_seconds([*COMMAND, "train", data, "-o", model], 2)
        scores = subprocess.run([*COMMAND, "evaluate", model, data], capture_output=True, text=True)
        print("steepest, on the test images:", scores.stdout, file=sys.stderr)
        return seconds


def ctrl_c(_):
    """The longest wait, over three kinds of fit."""
    (X, y), waits = images("mnist")[0], []
    for model, rows in (
        (steepest.MLPClassifier((1024, 1024)), X),
        (steepest.MLPClassifier((1024,), solver="lbfgs"), X),
        (steepest.TabularClassifier(), X[:, 400:420]),
    ):
        sent = []
        threading.Timer(
            3,
            lambda sent=sent: (
                sent.append(time.perf_counter()),
                os.kill(os.getpid(), signal.SIGINT),
            ),
        ).start()
        with contextlib.suppress(KeyboardInterrupt):
            model.fit(rows, y)
        waits.append(time.perf_counter() - sent[0])
    print("Adam, L-BFGS, tabular:", np.round(waits, 3), file=sys.stderr)
    return max(waits)


PEERS = {
    sparse_text: ["sklearn"],
    iris: ["sklearn"],
    grid_search: ["sklearn"],
    partial_fit: ["sklearn"],
    lbfgs: ["sklearn"],
    one_row: ["onnxruntime", "sklearn"],
    many_rows: ["onnxruntime", "sklearn"],
    one_frame_row: ["sklearn"],
    sparse_rows: ["sklearn"],
    early_stopping: ["sklearn"],
    read_csv: ["duckdb"],
    mnist_command: ["sklearn"],
    ctrl_c: [],
}
DOORS = {door.__name__: door for door in PEERS}
ALL_CORES_ONLY = (read_csv, mnist_command)


def main(names):
    script = str(Path(__file__).resolve())
    print_header("Door", "steepest, ms", "Fastest peer", "Its ms", "Times as fast")
    for name in names:
        counts = {CORES} if DOORS[name] in ALL_CORES_ONLY else {1, CORES}
        ours = in_process(script, "--measure", name, "steepest")
        peers = [
            (in_process(script, "--measure", name, peer, cores=cores), peer)
            for peer in PEERS[DOORS[name]] * ("--alone" not in sys.argv)
            for cores in counts
        ]
        seconds, peer = min(peers, default=(0, ""))
        against = [f"{1000 * seconds:.4g}", f"{seconds / ours:.2f}"] if peer else ["", ""]
        print_row(name, f"{1000 * ours:.4g}", peer, *against)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(DOORS[sys.argv[2]](sys.argv[3])))
    else:
        main([word for word in sys.argv[1:] if word != "--alone"] or list(DOORS))
