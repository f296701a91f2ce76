"""The whole `steepest train` command on images: its test accuracy, and its time.

    python benchmarks/images.py [--seeds 3] [--unit SECONDS] [CASE ...]

The unit of time is scikit-learn's default fit on MNIST's rows, which are already in memory. It is
measured first, unless --unit gives it. The cases at an effort of 30 take a minute or two a seed.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import COMMAND, best_seconds, images, print_header, print_row, processor, shared
from PIL import Image

from steepest.datasets import fetch
from steepest.images.idx import read_pair

PICTURES = 3000


def image_folder(name):
    """A local copy if there is one, or else a download."""
    debian = Path("/usr/share/datasets") / name
    if name == "mnist" and "STEEPEST_SHARED" in os.environ:
        return shared(name)
    return debian if debian.exists() else fetch(name)


def idx_folders(name):
    return lambda _: (image_folder(name),) * 2


def dark_on_white_pictures(scratch):
    """The first few of MNIST's training images and all of its test images, as PNG files."""
    for part, folder, count in (("train", "few", PICTURES), ("test", "new", None)):
        pixels, labels = (each[:count] for each in read_pair(image_folder("mnist"), part))
        for number, (image, label) in enumerate(zip(pixels, labels, strict=True)):
            (scratch / folder / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(255 - image).save(scratch / folder / str(label) / f"{number}.png")
    return scratch / "few", scratch / "new"


# How to get the training and the test data, and the effort.
CASES = {
    "mnist": (idx_folders("mnist"), 1),
    "fashion": (idx_folders("fashion-mnist"), 1),
    "pictures": (dark_on_white_pictures, 1),
    "mnist-30": (idx_folders("mnist"), 30),
    "fashion-30": (idx_folders("fashion-mnist"), 30),
}


def command(*arguments):
    given = [*COMMAND, *map(str, arguments)]
    return subprocess.run(given, check=True, text=True, stdout=subprocess.PIPE).stdout


def scikit_learn_seconds():
    from sklearn.neural_network import MLPClassifier

    X, y = images("mnist")[0]
    return best_seconds(lambda: MLPClassifier(random_state=0).fit(X, y), 1)[0]


def measure(case, seeds, scratch):
    """The accuracy and the seconds of each seed, and the warps that it chose."""
    prepare, effort = CASES[case]
    (training, test), model = prepare(scratch), scratch / "model"
    command("train", training, "-o", model, "--epochs", 1)  # So that nothing is left to compile.
    for seed in seeds:
        arguments = "train", training, "-o", model, "--effort", effort, "--seed", seed
        seconds, shown = best_seconds(lambda arguments=arguments: command(*arguments), 1)
        accuracy = json.loads(command("evaluate", model, test, "--json"))["accuracy"]
        warps = next(line for line in shown.splitlines() if line.startswith("Warps"))
        yield accuracy, seconds, warps.split()[-1].rstrip(".")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--unit", type=float)
    options = parser.parse_args()
    unit = options.unit or scikit_learn_seconds()
    print(f"{processor()}. scikit-learn's default fit takes {unit:.1f} s.\n")
    print_header("Case", "Mean accuracy", "Each seed", "Mean seconds", "Units", "Warps")
    for case in options.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            results = measure(case, range(options.seeds), Path(scratch))
            accuracies, seconds, warps = zip(*results, strict=True)
        each, time = ", ".join(f"{accuracy:.2%}" for accuracy in accuracies), np.mean(seconds)
        chosen = "; ".join(dict.fromkeys(warps))
        print_row(
            case, f"{np.mean(accuracies):.2%}", each, f"{time:.1f}", f"{time / unit:.2f}", chosen
        )
