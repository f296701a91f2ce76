"""The time to reach 98% on MNIST, when each library chooses its recipe from one list.

python benchmarks/race.py [LIBRARY...]

A library trains on 50,000 of the training images, and keeps its quickest recipe that gets 98% of
the other 10,000 right. That recipe is then timed on all 60,000. The test images choose nothing.
"""

import json
import sys

from common import CORES, best_seconds, images, in_process, print_header, print_row, processor
from trainers import TRAINERS, Recipe

WIDTHS, EPOCHS, GOAL = (256, 192, 128, 104, 96, 64, 384), (2, 3, 4, 5), 0.98
TRAINED_ON = 50_000


def recipe_of(width, epochs, mixed):
    shared = {"rate": 0.008, "one_cycle": True, "smoothing": 0.1}
    return Recipe((width, width), 128, epochs=epochs, mixed=mixed, **shared)


def attempt(library, recipe, training, scored, repeats=1):
    seconds, (_, predict) = best_seconds(TRAINERS[library](recipe, *training), repeats)
    return seconds, float((predict(scored[0]) == scored[1]).mean())


def choose(library):
    """The quickest recipe that reaches the goal, as [width, epochs, mixed]."""
    X, y = images("mnist")[0]
    parts = (X[:TRAINED_ON], y[:TRAINED_ON]), (X[TRAINED_ON:], y[TRAINED_ON:])
    least, chosen = float("inf"), None
    for mixed in (False, True):
        for width in WIDTHS:
            for epochs in EPOCHS:
                seconds, accuracy = attempt(library, recipe_of(width, epochs, mixed), *parts)
                if accuracy >= GOAL and seconds < least:
                    least, chosen = seconds, [width, epochs, mixed]
                if seconds * (epochs + 1) / epochs > least:
                    break  # One more epoch could not win.
    return chosen


def race(library):
    chosen = choose(library)
    return chosen and [*attempt(library, recipe_of(*chosen), *images("mnist"), repeats=3), *chosen]


def main(libraries):
    print(processor(), end="\n\n")
    print_header("Library", "Seconds", "Test accuracy", "Width", "Epochs", "Precision", "Cores")
    for library in libraries:
        counts = {CORES} if library == "steepest" else {1, CORES}
        runs = ((in_process(__file__, "--measure", library, cores=n), n) for n in counts)
        finished = [(*run, cores) for run, cores in runs if run]
        if not finished:
            print_row(library, "No recipe reached the goal", *[""] * 5)
            continue
        seconds, accuracy, width, epochs, mixed, cores = min(finished)
        precision = "mixed" if mixed else "full"
        print_row(library, f"{seconds:.3f}", f"{accuracy:.2%}", width, epochs, precision, cores)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(race(sys.argv[2])))
    else:
        main(sys.argv[1:] or ["steepest", "torch", "jax"])
