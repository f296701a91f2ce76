"""How long a user waits for things to start. Each figure is a whole process, Python's start too.

python benchmarks/waiting.py

The unit is a script that imports scikit-learn and fits its MLPClassifier to iris.
"""

import sys
import tempfile
from pathlib import Path

from common import COMMAND, command_seconds, print_header, print_row, processor, table

FIT_IRIS = """
from sklearn.datasets import load_iris
from {} import MLPClassifier
X, y = load_iris(return_X_y=True)
MLPClassifier(random_state=0).fit(X, y).predict(X)
"""


def python(code, repeats=5, **environment):
    return command_seconds([sys.executable, "-c", code], repeats, **environment)


def first_fit_ever():
    with tempfile.TemporaryDirectory() as empty:
        return python(FIT_IRIS.format("steepest"), 1, NUMBA_CACHE_DIR=empty)


def predict_command():
    """On 200 rows of numbers and categories, with a default model."""
    X, y = table(200, 5, 3)
    lines = (
        ",".join([*map(str, x), "ab"[int(x[0] > 0)], f"k{k}"]) for x, k in zip(X, y, strict=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "t.csv"), Path(folder, "m.safetensors")
        data.write_text("\n".join(["a,b,c,d,e,side,kind", *lines]))
        command_seconds([*COMMAND, "train", data, "--target", "kind", "-o", model], 1)
        return command_seconds([*COMMAND, "predict", model, data])


WAITS = {
    "`import steepest`": lambda: python("import steepest"),
    "`steepest --help`": lambda: command_seconds([*COMMAND, "--help"]),
    "The first fit ever": lambda: min(first_fit_ever() for _ in range(2)),
    "The first fit in a later process": lambda: python(FIT_IRIS.format("steepest")),
    "`steepest predict` on a small file": predict_command,
}

if __name__ == "__main__":
    unit = python(FIT_IRIS.format("sklearn.neural_network"))
    print(f"{processor()}. The unit is {unit:.2f} s.\n")
    print_header("Wait", "Seconds", "Units")
    for name, wait in WAITS.items():
        seconds = wait()
        print_row(name, f"{seconds:.2f}", f"{seconds / unit:.2f}")
