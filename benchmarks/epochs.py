"""Milliseconds an epoch, over ten epochs, beside scikit-learn, PyTorch and JAX.

python benchmarks/epochs.py [core | shapes | CASE...] [--alone]
"""

import json
import sys
from itertools import pairwise

from common import (
    CORES,
    best_seconds,
    images,
    in_process,
    print_header,
    print_row,
    product_rate,
    table,
)
from trainers import TRAINERS, Recipe, sizes_of


def pictures(name, rows=None):
    return lambda: [part[:rows] for part in images(name)[0]]


def numbers(rows, columns, classes, dtype="float32"):
    def make():
        X, y = table(rows, columns, classes)
        return X.astype(dtype), y if classes else y.astype(dtype)

    return make


CORE = {
    "mnist-book": (pictures("mnist"), Recipe((50,), 100, "logistic", "sgd", 0.1)),
    "mnist": (pictures("mnist"), Recipe((100,), 200)),
    "fashion": (pictures("fashion"), Recipe((100,), 200)),
    "table": (numbers(48_000, 20, 4), Recipe((100,), 200)),
    "small-batch": (numbers(48_000, 20, 4), Recipe((64, 64), 32)),
    "deep": (numbers(25_600, 20, 4), Recipe((256, 256, 256), 256)),
    "wide": (pictures("fashion", 12_800), Recipe((512, 512), 256)),
}
SHAPES = {
    "odd-widths": (numbers(30_000, 37, 7), Recipe((91, 53), 150)),
    "narrow": (numbers(50_000, 5, 3), Recipe((9, 7), 100)),
    "tanh": (numbers(30_000, 50, 5), Recipe((128, 128), 200, "tanh")),
    "float64": (numbers(30_000, 30, 4, "float64"), Recipe((100,), 200)),
    "float64-wide": (numbers(8_000, 300, 10, "float64"), Recipe((300, 100), 200)),
    "300-classes": (numbers(20_000, 64, 300), Recipe((128,), 200)),
    "batch-8": (numbers(12_000, 30, 4), Recipe((100, 50), 8)),
    "all-rows": (numbers(50_000, 40, 6), Recipe((120,), 50_000)),
    "regression": (numbers(40_000, 12, 0), Recipe((100, 100), 200)),
    "dropout": (numbers(25_600, 60, 8), Recipe((200, 200), 128, dropout=0.2)),
    "many-inputs": (numbers(6_000, 3000, 3), Recipe((64,), 100)),
    "eight-layers": (numbers(19_200, 24, 5), Recipe((48,) * 8, 64)),
}
CASES = CORE | SHAPES


def measure(case, library):
    make, recipe = CASES[case]
    X, y = make()
    train = TRAINERS[library](recipe, X, y)
    if library in ("steepest", "jax"):
        train()  # Compiling is not timed.
    seconds, (loss, _) = best_seconds(train, 3, enough=3)
    products = [i * o for i, o in pairwise(sizes_of(recipe, X, y))]
    flops = 2 * len(X) * (3 * sum(products) - products[0])
    return {"seconds": seconds / recipe.epochs, "loss": loss, "flops": flops, "dtype": X.dtype.name}


def main(names, libraries):
    rates = {dtype: product_rate(dtype) for dtype in ("float32", "float64")}
    print(f"{CORES} cores; a large float32 product runs at {rates['float32'] / 1e9:.0f} GFLOP/s.\n")
    print_header("Case", *libraries, "Against the fastest", "Of the product rate", "Last losses")
    for case in names:
        results = [
            min(
                (in_process(__file__, "--measure", case, library, cores=cores) for cores in counts),
                key=lambda result: result["seconds"],
            )
            for library in libraries
            for counts in [{CORES} if library == "steepest" else {1, CORES}]
        ]
        ours, *peers = (result["seconds"] for result in results)
        print_row(
            case,
            *(f"{1000 * result['seconds']:.1f}" for result in results),
            f"{min(peers) / ours:.2f}×" if peers else "",
            f"{results[0]['flops'] / ours / rates[results[0]['dtype']]:.0%}",
            " ".join(f"{result['loss']:.3f}" for result in results),
        )


if __name__ == "__main__":
    words = sys.argv[1:]
    if words[:1] == ["--measure"]:
        print(json.dumps(measure(*words[1:])))
    else:
        groups = {"core": list(CORE), "shapes": list(SHAPES), "--alone": []}
        chosen = [case for word in words for case in groups.get(word, [word])] or list(CORE)
        main(chosen, ["steepest"] if "--alone" in words else list(TRAINERS))
