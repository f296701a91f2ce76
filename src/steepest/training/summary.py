"""Where each column's values lie, by statistics that a wild value cannot move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Survey, is_sparse

SAMPLE_ROWS = 1000
# A value is wild if it lies this many times as far from the median as every ordinary one.
WILD = 20
# It takes this many ordinary values to call another one wild.
ENOUGH = 10
# Training takes a wild value to lie this many times as far out as the farthest ordinary one.
PULLED_IN = 3


class Summary(NamedTuple):
    """Values at the centre count for nothing here, so a rare flag keeps a spread near 1."""

    survey: Survey  # Of all values, wild ones too.
    centre: ndarray
    off_centre: ndarray  # How many ordinary values lie off the centre,
    spread: ndarray  # their root mean square distance from it,
    reach: ndarray  # and their greatest distance.

    @classmethod
    def rough(cls, survey: Survey) -> "Summary":
        """From means and extremes alone, for columns in which no value need be called wild."""
        mostly_zero = survey.filled <= survey.rows / 2
        centre = np.where(mostly_zero, 0, survey.mean.clip(survey.low, survey.high))
        with np.errstate(all="ignore"):
            reach = np.maximum(survey.high - centre, centre - survey.low)
            count = np.where(mostly_zero, survey.filled, survey.rows) * (reach > 0)
            spread = np.sqrt((survey.variance + (survey.mean - centre) ** 2) * survey.rows / count)
        # The squares of extreme values overflow or vanish.
        spread = np.where((spread > 1e-150) & (spread < reach), spread, reach)
        return cls(survey, centre, count, spread, reach)

    @classmethod
    def of(
        cls, survey: Survey, sample: Any, wild_share: float, past: "Summary | None" = None
    ) -> "Summary":
        """``survey`` covers all rows, and ``sample`` stands for those that came after ``past``.

        One value of a column may be wild, or up to ``wild_share`` of them.
        """
        result, columns = cls.rough(survey), np.arange(sample.shape[1])
        if is_sparse(sample):
            columns = np.flatnonzero(np.bincount(sample.indices) >= ENOUGH)
            sample = sample[:, columns].toarray()
        if not sample.size:
            return result
        new_rows = survey.rows - (past.survey.rows if past else 0)
        # A longer past keeps its centre, and the new rows add to it. A shorter one is forgotten.
        before = None
        if past and past.survey.rows >= new_rows:
            before = [field[columns] for field in past[1:]]
        most_wild = wild_share * len(sample) * (survey.rows / new_rows if before else 1)
        with np.errstate(over="ignore", invalid="ignore"):
            measured = _measure(sample, new_rows, most_wild, before)
        judged = (measured[1] >= ENOUGH * new_rows / len(sample)) & (measured[3] < np.inf)
        for field, values in zip(result[1:], measured, strict=True):
            field[columns[judged]] = values[judged]
        return result

    def covers(self, values: ndarray) -> bool:
        """Whether these values are finite, and lie about where the ordinary ones did."""
        return bool((abs(values - self.centre) <= 2 * self.reach).all())


def weighted_sample(rows: int, read: Callable[[ndarray], list[Any]], weights: Any) -> list[Any]:
    """What ``read`` gives for some row numbers, which are in order and the same each time.

    Rows repeat in proportion to their weights, so that a plain median of them is a weighted one.
    """
    picks = np.arange(min(rows, SAMPLE_ROWS))
    if rows > SAMPLE_ROWS:
        picks = np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))
    if weights is not None:
        ends = np.cumsum(np.asarray(weights[picks], float))
        size = max(round(min(ends[-1], SAMPLE_ROWS)), np.count_nonzero(np.diff(ends, prepend=0)))
        picks = picks[ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / max(size, 1))]
    return read(picks)


def _measure(
    sample: ndarray, rows: int, most_wild: float, before: list[ndarray] | None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The centre, count, spread and reach of each column, for a sample of ``rows`` rows."""
    size, distances = (
        len(sample),
        np.array(sample.T, np.promote_types(sample.dtype, np.float32), order="C"),
    )
    if before is None:
        distances.sort()
        before = [distances[:, (size - 1) // 2].astype(float), *np.zeros((3, len(distances)))]
    centre, count, spread, reach = before
    distances -= centre[:, None].astype(distances.dtype)
    np.abs(distances, out=distances).sort()
    off_centre = np.count_nonzero(distances, axis=1)

    # Look among the farthest few for a gap, with enough ordinary values below it.
    few = int(np.clip(most_wild, 1, max(1, size // 2)))
    ladder = np.column_stack([reach, distances[:, -few - 1 :]])[:, -few - 1 :]
    below = np.maximum(ladder[:, :-1], reach[:, None])
    enough = (count + off_centre)[:, None] - np.arange(few, 0, -1) >= ENOUGH
    is_wild = np.logical_or.accumulate((ladder[:, 1:] > WILD * below) & enough, axis=1)
    distances[:, -few:][is_wild] = 0

    ordinary = off_centre - is_wild.sum(axis=1)
    farthest, added = distances.max(axis=1), ordinary * rows / size
    # A long tail may be noise or may be what matters. So the spread is measured with and without
    # a cap on the farthest 2%, and taken as near to 1 as those two allow.
    cap = distances[
        np.arange(len(added)), -1 - np.minimum(off_centre - ordinary + ordinary // 50, size - 1)
    ]
    sizes = [_root_mean_square(distances, limit, ordinary) for limit in (cap, farthest)]
    share = added / np.maximum(count + added, 1)
    spread = np.hypot(np.sqrt(1 - share) * spread, np.sqrt(share) * np.clip(1, *sizes))
    # One row cannot tell a spike from a lasting change, so each moves the limit a step outward.
    all_wild = is_wild.sum(axis=1) == size
    return (
        centre,
        count + added,
        spread,
        np.where(all_wild, PULLED_IN * reach, np.maximum(reach, farthest)),
    )


def _root_mean_square(distances: ndarray, cap: ndarray, count: ndarray) -> ndarray:
    shares = np.minimum(distances / np.where(cap > 0, cap, 1)[:, None], 1)  # These cannot overflow.
    return cap * np.sqrt(np.einsum("ij,ij->i", shares, shares) / np.maximum(count, 1))
