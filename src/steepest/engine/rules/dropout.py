"""Dropout. Whether a unit is dropped is a hash of its layer, row and step, whatever the thread."""

from ..vectors import INT32, Array, Value, loop, routine, when, where

_SPREAD = 0x9E3779B9  # 2³² over the golden ratio: successive multiples lie far apart.


def _mix(bits: Value) -> Value:
    """MurmurHash3's finaliser: each bit of the input flips about half of the output's."""
    bits = (bits ^ bits >> 16) * 0x85EBCA6B
    bits = (bits ^ bits >> 13) * 0xC2B2AE35
    return bits ^ bits >> 16


def _row_key(layer: Value | int, row: Value) -> Value:
    """``row`` counts the rows of all steps, starting from the seed."""
    return _mix(_mix(_mix((row >> 32).astype(INT32)) ^ row) + layer)


def _factor(rate: Value, row_key: Value, units: Value, like: Value) -> Value:
    """Zero for a dropped unit. The others grow, to keep the mean."""
    threshold = (rate * 2**31).astype(INT32)
    dropped = _mix(units * _SPREAD + row_key) >> 1 < threshold
    return where(dropped, 0, like.like(1 / (1 - rate)))


@routine
def drop(
    rate: Value, layer: Value, first_row: Value, first_unit: Value, values: Array, slopes: Array
) -> None:
    """Zero some of a layer's units, and scale up the others.

    values  (rows, units)  its row 0 is ``first_row``, and its column 0 is ``first_unit``
    slopes  (rows, units)  treated alike; or with no rows, if the layer keeps no slopes
    """
    for row in loop(0, values.rows):
        row_key = _row_key(layer, first_row + row)
        for column in loop(0, values.columns, values.lanes):
            value = values.vector(row, column)
            factor = _factor(rate, row_key, value.lane_numbers() + (first_unit + column), value)
            values[row, column] = value * factor
            with when(slopes.rows > 0):
                slopes[row, column] = slopes.vector(row, column) * factor


def drop_entries(rate: Value, row: Value, values: Array, columns: Array) -> None:
    """Drop from one sparse row, with these ``values`` and ``columns``, what ``drop`` would."""
    row_key = _row_key(0, row)
    for entry in loop(0, values.rows, values.lanes):
        value = values.vector(entry)
        units = columns.vector(entry, lanes=values.lanes)
        values[entry] = value * _factor(rate, row_key, units, value)
