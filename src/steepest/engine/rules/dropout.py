"""Dropout. A unit's fate is a hash of where and when it is, so no thread's order can change it."""

from ..vectors.kernels import kernel, loop, when
from ..vectors.values import INT32, Array, Value, where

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


@kernel
def drop(
    rate: Value, layer: Value, first_row: Value, first_unit: Value, values: Array, slopes: Array
) -> None:
    """Drop units from a layer's values, and from its slopes if it has any."""
    for row in loop(0, values.shape[0]):
        row_key = _row_key(layer, first_row + row)
        for column in loop(0, values.shape[1], values.lanes):
            value = values.vector(row, column)
            factor = _factor(rate, row_key, value.lane_numbers() + (first_unit + column), value)
            values[row, column] = value * factor
            with when(slopes.shape[0] > 0):
                slopes[row, column] = slopes.vector(row, column) * factor


@kernel
def drop_entries(rate: Value, row: Value, values: Array, columns: Array) -> None:
    """Drop from one sparse row just the inputs that ``drop`` would."""
    row_key = _row_key(0, row)
    for entry in loop(0, values.shape[0], values.lanes):
        value = values.vector(entry)
        units = columns.vector(entry, lanes=values.lanes)
        values[entry] = value * _factor(rate, row_key, units, value)
