"""Read a tabular model of format 1, in which each coding listed the features with their knots."""

import numpy as np

from ..tables import Schema, respell
from ..tabular.fitted import FittedTable, History
from ..tabular.model.bag import Member
from ..tabular.model.coding import RULE, Coding
from ..tabular.model.features import Category, Feature, Number
from ..tabular.model.ranges import Ranges
from . import parts
from .parts import Arrays, Header

_LOW_HIGH_BEND = (-1e6, 1e6, 1 / 9)  # Every smooth copy had these.


def restore(header: Header, arrays: Arrays) -> FittedTable:
    described, facts = header["codings"], header["facts"]
    if len({tuple(each["column"] for each in coding) for coding in described}) != 1:
        raise ValueError("the codings read different features")
    codings, features = list(map(_coding, described)), list(map(_feature, described[0]))
    members = [
        Member(
            codings[each["coding"]],
            parts.restore_network(each["network"], arrays, f"{number}."),
            float(each["weight"]),
        )
        for number, each in enumerate(header["members"])
    ]
    # The first coding's outer knots are training's extremes.
    low, high = np.array(
        [(knots[[0, -1]] if len(knots) else (0, 0)) for knots in codings[0].knots_by_rule()]
    ).T
    return FittedTable(
        Schema.from_format_1(header),
        dict(facts["column_notes_"]),
        features,
        Ranges.around(features, low, high, codings[0].rules["flags_missing"]),
        members,
        parts.restore_targets(header, arrays, members[0].network.sizes[-1]),
        floor=-np.inf,
        history=History(facts["loss_curve_"], facts["validation_loss_curve_"], facts["oof_score_"]),
    )


def _feature(described: Header) -> Feature:
    if "levels" in described:
        return Category(described["column"], respell(described["levels"]))
    return Number(described["column"], float(described["unit"]), float(described["period"]))


def _coding(features: list[Header]) -> Coding:
    rules = [
        (source, 1 + len(each["levels"]), 0, False, 0, 1, *_LOW_HIGH_BEND)
        if "levels" in each
        else (
            source,
            0,
            len(each["knots"]),
            each["flags_missing"],
            each["centre"],
            each["spread"],
            *_LOW_HIGH_BEND,
        )
        for source, each in enumerate(features)
    ]
    knots = [knot for each in features for knot in each.get("knots", ())]
    return Coding(np.array(rules, RULE), np.array(knots, float))
