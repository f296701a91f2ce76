"""Set the trained networks and the linear models against each other, and keep the blend."""

import threading

import numpy as np

from ...support.threads import share_out
from ..model.bag import Member
from .arranging import Arrangement
from .bagging import Abandoned, Family
from .blending import Blender, Candidate, Timeline, members_of
from .distilling import distil
from .linear import linear_candidates, merged
from .problem import Problem


class Contest:
    def __init__(self, problem: Problem, families: list[Family], arrangement: Arrangement) -> None:
        self._problem, self._families, folds = problem, families, problem.folds
        self._groups: list[list[Candidate]] = [family.candidates(folds) for family in families]
        for view in problem.views:
            self._groups.append(
                linear_candidates(problem.codings.straight(view), folds, problem.task)
            )
        self._candidates = [candidate for group in self._groups for candidate in group]
        # Of two views, the first has the columns that drift.
        drifts = np.arange(len(self._groups)) % len(problem.views) < len(problem.views) - 1
        risky = drifts.repeat([len(group) for group in self._groups])
        timeline = Timeline(arrangement.units, risky) if arrangement.question == "time" else None
        objective, parts = problem.task.objective, arrangement.parts
        self.blender = Blender(self._candidates, folds, objective, parts, timeline)
        self._shares = self.blender.shares()

    def members_of_fold(self, fold: int) -> list[Member]:
        return members_of(self._candidates, self._shares, [fold])

    def winners(self, effort: float, rng: np.random.RandomState, threads: int) -> list[Member]:
        """One member for each style that has a share, and one for each linear model that has."""
        ends = np.cumsum([len(group) for group in self._groups])
        shares, failed = np.split(self._shares, ends[:-1]), threading.Event()
        seeds = rng.randint(2**31, size=len(shares)).tolist()
        folds = self._problem.folds

        def watch(_epochs: float) -> None:
            if failed.is_set():
                raise Abandoned

        def winner(number: int) -> Member:
            group, own_shares = self._groups[number], shares[number]
            if number >= len(self._families):
                return merged(members_of(group, own_shares, [len(folds) - 1]))
            kept = [n for n, fold in enumerate(folds) if fold.split.kept]
            by_snapshot = [
                members_of([group[n]], own_shares[[n]], kept) for n in own_shares.nonzero()[0]
            ]
            teachers = [list(snapshots) for snapshots in zip(*by_snapshot, strict=True)]
            if len(teachers) == len(by_snapshot) == 1:
                return teachers[0][0]
            style = self._families[number].style
            return distil(teachers, style, self._problem, effort, seeds[number], watch)

        return share_out(winner, [n for n, own in enumerate(shares) if own.any()], threads, failed)
