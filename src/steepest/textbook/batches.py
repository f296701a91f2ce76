"""Mini-batches: a few random rows stand in for all of them."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike


class Batch(tuple[np.ndarray, np.ndarray]):
    """The pair ``x, t``, which also knows its place in the run."""

    step: int  # From 1.
    epoch: int  # From 1.
    ends_epoch: bool

    def __new__(cls, pair: Any, step: int = 1, steps_per_epoch: int = 1) -> Self:
        batch = super().__new__(cls, pair)
        batch.step, batch.epoch = step, (step - 1) // steps_per_epoch + 1
        batch.ends_epoch = step % steps_per_epoch == 0
        return batch


def minibatches(
    x: ArrayLike,
    t: ArrayLike,
    batch_size: int = 100,
    epochs: int = 1,
    replace: bool = False,
    seed: int | None = None,
) -> Iterator[Batch]:
    """Batches of matching rows of ``x`` and ``t``. An epoch is as many as would cover the rows.

    Without replacement each row comes once an epoch, and the last batch may be short. With it,
    each batch is drawn afresh, so that an epoch misses about a third of the rows.

    >>> rows = np.arange(10_000)
    >>> sum(1 for x, t in minibatches(rows, rows, batch_size=100))
    100
    """
    x, t = np.asarray(x), np.asarray(t)
    if len(x) != len(t) or not len(x):
        raise ValueError(
            f"x has {len(x)} rows and t has {len(t)}. Both need the same, at least one."
        )
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1; got {batch_size}.")
    rng, starts = np.random.default_rng(seed), range(0, len(x), batch_size)

    def one_epoch() -> list[np.ndarray]:
        if replace:
            return [rng.integers(len(x), size=batch_size) for _ in starts]
        return np.split(rng.permutation(len(x)), starts[1:])

    picks = itertools.chain.from_iterable(one_epoch() for _ in range(epochs))
    return (
        Batch((x[rows], t[rows]), step, len(starts)) for step, rows in enumerate(picks, start=1)
    )
