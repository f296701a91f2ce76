"""Set rows aside for validation."""

import math

import numpy as np
from numpy import ndarray


def split(
    rows: int,
    fraction: float,
    classes: ndarray | None,
    weights: ndarray | None,
    rng: np.random.RandomState,
) -> tuple[ndarray, ndarray]:
    """Training and validation row numbers, stratified by ``classes`` if given.

    It draws from ``rng`` just as scikit-learn's MLP does, so one seed gives both the same split.
    """
    from sklearn.model_selection import train_test_split

    # A row without weight can validate nothing, and a class of one row has none to spare.
    eligible = np.ones(rows, bool) if weights is None else weights > 0
    size = math.ceil(fraction * eligible.sum())
    if classes is not None:
        counts = np.bincount(classes[eligible], minlength=classes.max() + 1)
        eligible &= counts[classes] > 1
        present = int((counts > 1).sum())
        size = min(max(size, present, 2), int(eligible.sum()) - present)
    if size < 2 or size >= eligible.sum():
        raise ValueError(
            "The validation set is too small, or leaves nothing to train on. Change "
            "validation_fraction, bring more rows, or turn early_stopping off."
        )
    strata = None if classes is None else classes[eligible]
    train, held = train_test_split(
        np.flatnonzero(eligible), test_size=size, stratify=strata, random_state=rng
    )
    return np.concatenate([train, np.flatnonzero(~eligible)]), held


def deal(
    fraction: float, classes: ndarray, groups: ndarray, rng: np.random.RandomState
) -> tuple[ndarray, ndarray]:
    """Training and held-out row numbers, stratified, with each group's rows on one side.

    Every class keeps a row to train on, so a tiny set may have none held out. Unlike ``split``,
    it does not wait for scikit-learn to be imported.
    """
    _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    # Taking every nth group, in order of class, takes its share of each class.
    order = rng.permutation(len(firsts))
    order = order[classes[firsts[order]].argsort(kind="stable")]
    marks = np.floor(fraction * np.arange(len(order) + 1) + rng.uniform())
    is_held = np.empty(len(order), bool)
    is_held[order] = np.diff(marks) > 0
    untrained = ~np.isin(classes, classes[~is_held[group_of_row]])
    is_held[group_of_row[untrained]] = False
    return np.flatnonzero(~is_held[group_of_row]), np.flatnonzero(is_held[group_of_row])
