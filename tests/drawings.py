"""Small sets of images whose classes are known by construction."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

SIDE = 14


def _strokes(x, y, angles, rng, noise=25):
    """Bytes that show a tapering stroke from (x, y), measured from the centre, at each angle."""
    down, across = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    x, y, angles = (np.reshape(each, (-1, 1, 1)) for each in (x, y, angles))
    along = (across - x) * np.cos(angles) + (down - y) * np.sin(angles)
    aside = (down - y) * np.cos(angles) - (across - x) * np.sin(angles)
    ink = np.exp(-(aside**2) - np.where(along > 0, along / 4, along) ** 2)
    return (200 * ink + rng.normal(30, noise, ink.shape)).clip(0, 255).astype(np.uint8)


def by_position(count, seed=0):
    """The class is one of four places, half a pixel apart."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=count)
    return _strokes(labels % 2 / 2, labels // 2 / 2, rng.uniform(0, 0.3, count), rng), labels


def by_direction(count, seed=0):
    """The class is the direction in which a stroke points, wherever it lies."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=count)
    x, y = rng.normal(0, 1.5, (2, count))
    return _strokes(x, y, np.pi / 4 + np.pi / 2 * labels, rng), labels


def by_angle(count, seed=0):
    """The classes are five degrees apart."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=count)
    return _strokes(*np.zeros((2, count)), np.radians(5 * labels), rng, noise=12), labels


def either_way_round(count, seed=0):
    """Each class is a noisy texture, or its mirror image."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(20, size=count)
    images = rng.normal(size=(20, SIDE, SIDE))[labels] + rng.normal(0, 3, (count, SIDE, SIDE))
    return np.where(rng.integers(2, size=(count, 1, 1)), images, images[:, :, ::-1]), labels


def digits():
    loaded = load_digits()
    return (loaded.images * 15).astype(np.uint8), loaded.target


def write_pictures(folder, images, labels, suffix=".png"):
    """A folder for each class. Returns the files, in the order of the images."""
    paths = [folder / str(label) / f"{n:04}{suffix}" for n, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths
