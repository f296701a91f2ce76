"""The compiled loop that makes sparse rows of features. ``features`` explains the code."""

import math

import numpy as np
from numpy import ndarray

from ..engine import entry_point

# How far out, in spreads, a number's smooth copy levels off, and where its square is still safe.
REACH, FARTHEST = 3.0, 1e6
MOST_ENTRIES = 4  # For one feature.
FEATURE = np.dtype(
    [
        ("start", int),  # Its first column.
        ("first_knot", int),
        ("knots", int),
        ("centre", float),
        ("spread", float),  # Zero for a category.
        ("flags_missing", int),
    ]
)


@entry_point
def write_entries(
    matrix: ndarray,
    features: ndarray,
    knots: ndarray,
    starts: ndarray,
    columns: ndarray,
    values: ndarray,
) -> None:
    place = 0
    for row in range(len(matrix)):
        for number in range(len(features)):
            feature, x = features[number], matrix[row, number]
            if not feature.spread:
                columns[place], values[place] = feature.start + int(x), 1
                place += 1
                continue
            missing = math.isnan(x)
            x = feature.centre if missing else x
            if feature.knots:
                below, span = feature.first_knot, feature.knots - 1
                while span > 1:  # A bisection without branches, which would be mispredicted.
                    below += span // 2 * (knots[below + span // 2] <= x)
                    span -= span // 2
                share = min(max((x - knots[below]) / (knots[below + 1] - knots[below]), 0.0), 1.0)
                for side, weight in enumerate((1 - share, share)):
                    columns[place] = feature.start + below - feature.first_knot + side
                    values[place] = weight
                    place += weight != 0
            z = min(max((x - feature.centre) / feature.spread, -FARTHEST), FARTHEST)
            columns[place] = feature.start + feature.knots
            values[place] = z / math.sqrt(1 + (z / REACH) ** 2)
            place += z != 0
            if missing and feature.flags_missing:
                columns[place], values[place] = feature.start + feature.knots + 1, 1
                place += 1
        starts[row + 1] = place
