"""``steepest check``."""

import sys

import numpy as np

from ..network import Network
from .console import say
from .images import layer_sizes, read_images
from .options import Checking

_ROWS, _INPUTS, _OUTPUTS = 20, 6, 3


def run(data: str | None, options: Checking) -> None:
    rng = np.random.default_rng(options.seed)
    X, labels, outputs = (
        rng.normal(size=(_ROWS, _INPUTS)),
        rng.integers(_OUTPUTS, size=_ROWS),
        _OUTPUTS,
    )
    if data:
        images = read_images(data, "train")
        if images is None:
            raise ValueError(f"{data} is a table, but check takes images or nothing.")
        classes, labels = np.unique(images.known_labels, return_inverse=True)
        X, labels, outputs = images.pixels[:_ROWS], labels[:_ROWS], len(classes)
        X = X.reshape(len(X), -1) / images.pixels.max()
    sizes = [X.shape[1], *layer_sizes(options.layers), outputs]
    network = Network(
        sizes, options.activation, options.loss, options.l2, options.seed, options.dtype
    )
    say(f"{network}, on {len(X)} rows")
    report = network.check_gradient(X, np.eye(outputs)[labels])
    for line in str(report).splitlines():
        say(line)
    if not report:
        sys.exit(1)
