"""Find images that are exact copies, which must not lie on both sides of a split."""

import numpy as np
from numpy import ndarray


def copy_numbers(images: ndarray) -> ndarray:
    """For each image, the position of the first one that equals it."""
    # Only hashes are kept, so the set is not copied. Two that collide merely stay together.
    first: dict[int, int] = {}
    return np.array([first.setdefault(hash(each.tobytes()), n) for n, each in enumerate(images)])
