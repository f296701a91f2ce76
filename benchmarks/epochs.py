"""Milliseconds an epoch, over ten epochs, beside scikit-learn, PyTorch and JAX.

python benchmarks/epochs.py [core | shapes | mixed | CASE...] [--alone]

Each peer first runs two epochs on one core and on all, and is then timed on the better. steepest
chooses for itself. "Of the product rate" credits a library with every multiplication of a dense
network, including those by zero that steepest skips, so it can pass 100%. `common` says where the
data comes from.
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
    processor,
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
MIXED = {
    "mixed-deep": (numbers(25_600, 20, 4), Recipe((256, 256, 256), 256, mixed=True)),
    "mixed-embeddings": (numbers(25_600, 768, 20), Recipe((256,), 256, mixed=True)),
    "mixed-wide": (pictures("fashion", 12_800), Recipe((512, 512), 256, mixed=True)),
    "mixed-widest": (numbers(8_192, 768, 100), Recipe((1024, 1024), 512, mixed=True)),
}
CASES = CORE | SHAPES | MIXED
GROUPS = {"core": list(CORE), "shapes": list(SHAPES), "mixed": list(MIXED)}
# Each column's library, and whether it keeps the recipe's mixed precision.
FULL_COLUMNS = {
    "steepest": ("steepest", False),
    "scikit-learn": ("sklearn", False),
    "PyTorch": ("torch", False),
    "JAX": ("jax", False),
}
MIXED_COLUMNS = {
    "steepest, mixed": ("steepest", True),
    "steepest, full": ("steepest", False),
    "PyTorch, autocast": ("torch", True),
    "JAX, bfloat16": ("jax", True),
}


def measure(case, library, mixed, probing):
    make, recipe = CASES[case]
    X, y = make()
    recipe = recipe._replace(mixed=mixed, epochs=2 if probing else recipe.epochs)
    train = TRAINERS[library](recipe, X, y)
    seconds, (loss, _) = best_seconds(train, 3, enough=0.3 if probing else 2)
    sizes = sizes_of(recipe, X, y)
    products = [i * o for i, o in pairwise(sizes)]
    return {
        "seconds": seconds / recipe.epochs,
        "loss": loss,
        "flops": 2 * len(X) * (3 * sum(products) - products[0]),
        "dtype": "bfloat16" if mixed else X.dtype.name,
        "network": f"{'-'.join(map(str, sizes))}, {recipe.batch}",
    }


def on_best_cores(cases, library, mixed):
    """Each case's result. One process takes many cases, since importing a peer is slow."""

    def run(some, cores, probing):
        given = json.dumps([some, library, mixed, probing])
        return in_process(__file__, "--measure", given, cores=cores) if some else {}

    if library == "steepest" or CORES == 1:
        return run(cases, CORES, False)
    one, every = (run(cases, cores, True) for cores in (1, CORES))
    quicker_on_one = [case for case in cases if one[case]["seconds"] < every[case]["seconds"]]
    rest = [case for case in cases if case not in quicker_on_one]
    return run(quicker_on_one, 1, False) | run(rest, CORES, False)


def print_table(cases, columns, alone):
    columns = {name: how for name, how in columns.items() if how[0] == "steepest" or not alone}
    results = {name: on_best_cores(cases, *how) for name, how in columns.items()}
    ours, *_ = results.values()
    rates = {dtype: product_rate(dtype) for dtype in {each["dtype"] for each in ours.values()}}
    print(f"\n{processor()}. GFLOP/s on a large product:", end=" ")
    print(", ".join(f"{dtype} {rate / 1e9:.0f}" for dtype, rate in rates.items()), end="\n\n")
    ratios = "Against the fastest peer", "Of the product rate"
    print_header("Case", "Network, batch", *columns, *ratios, "Last losses")
    for case, own in ours.items():
        peers = [results[n][case]["seconds"] for n, how in columns.items() if how[0] != "steepest"]
        print_row(
            case,
            own["network"],
            *(f"{1000 * result[case]['seconds']:.1f}" for result in results.values()),
            f"{min(peers) / own['seconds']:.2f}×" if peers else "",
            f"{own['flops'] / own['seconds'] / rates[own['dtype']]:.0%}",
            " ".join(f"{result[case]['loss']:.3f}" for result in results.values()),
        )


def main(words):
    names = [word for word in words if word != "--alone"] or ["core"]
    chosen = [case for name in names for case in GROUPS.get(name, [name])]
    for mixed, columns in enumerate((FULL_COLUMNS, MIXED_COLUMNS)):
        if cases := [case for case in chosen if CASES[case][1].mixed == mixed]:
            print_table(cases, columns, "--alone" in words)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        cases, *how = json.loads(sys.argv[2])
        print(json.dumps({case: measure(case, *how) for case in cases}))
    else:
        main(sys.argv[1:])
