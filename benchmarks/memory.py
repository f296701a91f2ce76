"""Peak memory and time on data of 0.4 GB and 4 GB, sorted by class.

python benchmarks/memory.py [map] [parquet] [csv] [in-memory]

It needs about 15 GB in the temporary folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import in_process, print_header, print_row

COLUMNS, CLASSES, PART = 100, 10, 50_000
SMALL, LARGE = 1_000_000, 10_000_000  # Rows, of 400 bytes each.


def parts(rows):
    rng = np.random.default_rng(0)
    centres = 0.3 * rng.standard_normal((CLASSES, COLUMNS), np.float32)
    for start in range(0, rows, PART):
        y = np.arange(start, start + PART) * CLASSES // rows
        yield centres[y] + rng.standard_normal((PART, COLUMNS), np.float32), y


def write(form, rows, path):
    if form in ("map", "in-memory"):
        with open(path, "wb") as file, open(f"{path}.y", "wb") as labels:
            for X, y in parts(rows):
                X.tofile(file), y.tofile(labels)
        return
    import pyarrow as pa
    from pyarrow import csv, parquet

    if form == "csv":
        rows = rows * 2 // 3 // PART * PART  # A number takes six bytes here, not four.
    tables = (
        pa.table(
            {f"x{n}": x.round(2) if form == "csv" else x for n, x in enumerate(X.T)} | {"y": y}
        )
        for X, y in parts(rows)
    )
    first = next(tables)
    kind, options = (
        (csv.CSVWriter, {}) if form == "csv" else (parquet.ParquetWriter, {"use_dictionary": False})
    )
    with kind(path, first.schema, **options) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def train(form, path):
    """One epoch. Returns the accuracy: on the first rows of each class, or on held-out ones."""
    import steepest

    if form in ("csv", "parquet"):
        return steepest.TabularClassifier(max_iter=1, random_state=0).fit(path, "y").oof_score_
    read = (lambda *given: np.memmap(*given, mode="r")) if form == "map" else np.fromfile
    X, y = read(path, np.float32).reshape(-1, COLUMNS), read(f"{path}.y", np.int64)
    model = steepest.MLPClassifier(max_iter=1, random_state=0).fit(X, y)
    rows = (np.arange(CLASSES)[:, None] * len(y) // CLASSES + np.arange(2000)).ravel()
    return model.score(X[rows], y[rows])


def peak_megabytes():
    status = Path(f"/proc/{os.getpid()}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    elif sys.argv[1:2] == ["--measure"]:
        started = time.perf_counter()
        accuracy = train(*sys.argv[2:])
        print(json.dumps([time.perf_counter() - started, peak_megabytes(), accuracy]))
    else:
        print_header("Form", "File, GB", "Seconds", "Peak memory, MB", "Accuracy")
        for form in sys.argv[1:] or ["in-memory", "map", "parquet", "csv"]:
            for rows in (SMALL,) if form == "in-memory" else (SMALL, LARGE):
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder) / f"data.{form}"
                    subprocess.run(
                        [sys.executable, __file__, "--write", form, str(rows), path], check=True
                    )
                    seconds, peak, accuracy = in_process(__file__, "--measure", form, path)
                    size = path.stat().st_size / 1e9
                    print_row(
                        form, f"{size:.1f}", f"{seconds:.1f}", f"{peak:.0f}", f"{accuracy:.1%}"
                    )
