"""One stream of random numbers from any ``random_state``."""

from typing import Any

import numpy as np


def random_stream(random_state: Any) -> np.random.RandomState:
    """A ``RandomState`` is used as it is. None and a ``Generator`` seed a new one."""
    if random_state is None:
        random_state = np.random.randint(2**32, dtype=np.int64)
    elif isinstance(random_state, np.random.Generator):
        random_state = random_state.integers(2**32)
    if isinstance(random_state, np.random.RandomState):
        return random_state
    return np.random.RandomState(random_state)
