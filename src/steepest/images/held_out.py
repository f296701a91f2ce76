"""Images to score a model on. None of them is a copy of an image that it trains on."""

import numpy as np
from numpy import ndarray

from ..training import holdout
from .sets import Images

# A tenth is held out, within these counts, but never more than a quarter.
_SHARE, _LARGEST_SHARE, _FEWEST, _MOST = 0.1, 0.25, 30, 5000


def _hashes(images: ndarray) -> list[int]:
    """Comparing hashes finds equal images without making a copy of the set."""
    return [hash(image.tobytes()) for image in images]


def copy_numbers(images: ndarray) -> ndarray:
    """For each image, the position of the first one that equals it."""
    first: dict[int, int] = {}
    return np.array([first.setdefault(each, n) for n, each in enumerate(_hashes(images))])


def set_aside(images: Images, seed: int) -> tuple[Images, Images]:
    """The images to train on, and those to score."""
    total = len(images.pixels)
    share = np.clip(_SHARE, min(_LARGEST_SHARE, _FEWEST / total), _MOST / total)
    classes = np.unique(images.known_labels, return_inverse=True)[1]
    rng = np.random.RandomState(seed)
    training, held = holdout.deal(share, classes, copy_numbers(images.pixels), rng)
    return images.take(training), images.take(held)


def without_copies(test: Images, training: Images) -> Images:
    """The test images that are not also training images."""
    trained_on = set(_hashes(training.pixels))
    new = [place for place, each in enumerate(_hashes(test.pixels)) if each not in trained_on]
    return test.take(np.array(new, int))


def label_numbers(labels: ndarray, classes: ndarray) -> ndarray:
    """Each label's place among the classes, or -1. A folder named "7" holds the class 7."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    numbers = np.array([places.get(label, -1) for label in labels.tolist()], int)
    if (numbers >= 0).all():
        return numbers
    from ..tables import class_numbers  # It allows for other spellings, but is slow to import.

    return class_numbers(labels, classes)
