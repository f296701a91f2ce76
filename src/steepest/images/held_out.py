"""Images to score a model on. None of them is a copy of an image that it trains on."""

import numpy as np
from numpy import ndarray

from ..training import holdout
from .sets import Images

# A tenth, but more of a tiny set, and no more than a precise score needs.
_SHARE, _SHARE_OF_FEW, _FEW, _MOST = 0.1, 0.25, 30, 5000


def _hashes(images: ndarray) -> list[int]:
    """They stand in for the images, so that the set is not copied."""
    return [hash(image.tobytes()) for image in images]


def copy_numbers(images: ndarray) -> ndarray:
    """For each image, the position of the first one that equals it."""
    first: dict[int, int] = {}
    return np.array([first.setdefault(each, n) for n, each in enumerate(_hashes(images))])


def set_aside(images: Images, seed: int) -> tuple[Images, Images]:
    """The images to train on, and those to score."""
    total = len(images.pixels)
    share = np.clip(_SHARE, min(_SHARE_OF_FEW, _FEW / total), _MOST / total)
    classes = np.unique(images.known_labels, return_inverse=True)[1]
    rng = np.random.RandomState(seed)
    training, held = holdout.deal(share, classes, copy_numbers(images.pixels), rng)
    return images.take(training), images.take(held)


def without_copies(test: Images, training: Images) -> Images:
    """The test images that are new. If none is, they are all that there is to score."""
    trained_on = set(_hashes(training.pixels))
    new = [place for place, each in enumerate(_hashes(test.pixels)) if each not in trained_on]
    return test.take(np.array(new)) if new else test
