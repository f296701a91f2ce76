"""A score for later dates or new ids, when the user did not say that the table has either.

Random folds say how well the model fills in more rows of the same dates and the same people. That
is often not the question, and the answer to the real one can be far worse.
"""

import math

import numpy as np

from ..support.threads import permitted_threads
from ..tables import Batch, Schema, as_floats, looks_like_id
from .fitted import present
from .held_out import SecondOpinion
from .learning.arranging import in_memory
from .learning.bagging import Bagging
from .learning.contest import Contest
from .learning.copies import cell_hashes
from .learning.folds import NO_ROWS, Split
from .learning.goal import Goal
from .learning.problem import pose
from .settings import Settings

_MOST_ROWS, _EFFORT, _FOLDS = 20_000, 0.5, 4
_LEAST_DISTINCT, _LEAST_ROWS_EACH = 20, 1.5
_MOST_COLUMNS_COMPARED = 50


def second_opinion(
    batch: Batch, schema: Schema, goal: Goal, settings: Settings
) -> SecondOpinion | None:
    """``schema`` is the fitted model's."""
    rng, threads = np.random.RandomState(0), permitted_threads(settings.n_jobs)
    if column := _repeating_id(batch, schema):
        groups = np.unique(cell_hashes(batch.table[column]), return_inverse=True)[1]
        # Whole groups are sampled, so that each keeps as many rows as it has.
        rows = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")[:_MOST_ROWS]
        batch, schema = batch._replace(groups=groups).take(rows), schema.without([column])
    elif column := next((each.name for each in schema.used if each.kind == "date"), ""):
        times = as_floats(batch.table[column])
        rows = rng.permutation(np.flatnonzero(~np.isnan(times)))[:_MOST_ROWS]
        batch = batch._replace(time=times).take(rows)
    else:
        return None
    try:
        arrangement = in_memory(batch, rng)
        # A few folds give the figure, and no model of all the rows is needed.
        held = [split for split in arrangement.splits if len(split.held)][-_FOLDS:]
        splits = [*held, Split(np.arange(len(rows)), NO_ROWS, networks=0)]
        problem = pose(arrangement._replace(splits=splits), schema, goal, len(rows), threads)
    except ValueError:  # There is only one date, or nothing but the id to learn from.
        return None
    quicker = settings._replace(effort=min(settings.effort, _EFFORT), verbose=False)
    bagging = Bagging(problem, quicker, rng, threads)
    bagging.run(verbose=False, checkpoint=None)
    contest = Contest(problem, bagging.families, arrangement)
    rows, outputs = contest.blender.honest_outputs()
    prediction = present(outputs, goal.targets, goal.floor)
    return SecondOpinion(
        arrangement.question, column, batch.y[rows], prediction, batch.weights[rows]
    )


def _repeating_id(batch: Batch, schema: Schema) -> str:
    """A column of recurring codes that is named like an id, or that acts like one.

    A code acts like an id if it has very many values, and either is not a number or fixes another
    column, as a person fixes a date of birth.
    """
    table, found = batch.table, []
    names = [column.name for column in schema.used if column.kind in ("number", "category")]
    for name in names:
        is_text = table[name].type == "large_string"
        if not (is_text or (np.nan_to_num(as_floats(table[name])) % 1 == 0).all()):
            continue
        distinct = len(table[name].unique())
        if not _LEAST_DISTINCT <= distinct <= len(table) / _LEAST_ROWS_EACH:
            continue
        if looks_like_id(name):
            return name
        if distinct**2 > len(table) and (is_text or _fixes_another(batch, name, names)):
            found.append((distinct, name))
    return max(found, default=(math.inf, ""))[1]


def _fixes_another(batch: Batch, name: str, names: list[str]) -> bool:
    _, first, codes = np.unique(
        cell_hashes(batch.table[name]), return_index=True, return_inverse=True
    )
    for other in names[:_MOST_COLUMNS_COMPARED]:
        values = cell_hashes(batch.table[other])
        varies = (values != np.roll(values, len(values) // 2)).mean() > 0.25
        if other != name and varies and (values == values[first][codes]).all():
            return True
    return False
