"""exp, log and the normal distribution on vectors, accurate to the vector's type."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from .values import FLOAT32, FLOAT64, INT32, INT64, Value, call, declare, maximum, minimum, where


class _Format(NamedTuple):
    integer: ir.IntType
    mantissa_bits: int
    exponent_bias: int
    exp_terms: int
    log_terms: int
    tail_terms: int


def _format(x: Value) -> _Format:
    single = _Format(INT32, 23, 127, exp_terms=7, log_terms=5, tail_terms=10)
    double = _Format(INT64, 52, 1023, exp_terms=13, log_terms=11, tail_terms=22)
    return single if x.element == FLOAT32 else double


# ln 2 in two parts. The first has few bits, so that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = -2.1219444005469058e-4


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _split_exp(x: Value) -> tuple[Value, Value]:
    """2ⁿ and eʳ − 1, where x = n·ln 2 + r and |r| ≤ ½ ln 2. Saturates rather than overflows."""
    form = _format(x)
    limit = (form.exponent_bias - 1) * math.log(2)
    x = minimum(maximum(x, -limit), limit)
    # Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
    rounder = 1.5 * 2**form.mantissa_bits + form.exponent_bias
    shifted = x * (1 / math.log(2)) + rounder
    n = shifted - rounder
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    scale = (shifted.view(form.integer) << form.mantissa_bits).view(x.element)
    return scale, r * _polynomial(r, [1 / math.factorial(k + 1) for k in range(form.exp_terms)])


def exp(x: Value) -> Value:
    scale, rest = _split_exp(x)
    return scale * rest + scale


def expm1(x: Value) -> Value:
    scale, rest = _split_exp(x)
    return scale * rest + (scale - 1)


def log(x: Value) -> Value:
    """For positive x = 2ⁿ·m with m near 1: n·ln 2 + 2·artanh((m − 1) / (m + 1))."""
    form = _format(x)
    biased = (x * math.sqrt(2)).view(form.integer) >> form.mantissa_bits
    n = biased - form.exponent_bias
    m = (x.view(form.integer) - (n << form.mantissa_bits)).view(x.element)
    s = (m - 1) / (m + 1)
    series = _polynomial(s * s, [2 / (2 * k + 1) for k in range(form.log_terms)])
    return n.astype(INT32).astype(x.element) * math.log(2) + s * series


def log1p(x: Value) -> Value:
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded


def sqrt(x: Value) -> Value:
    return call("llvm.sqrt", x)


def power(base: Value, exponent: Value) -> Value:
    """Of two float64 numbers, not vectors."""
    return Value(declare("llvm.pow.f64", FLOAT64, base.ir, exponent.ir))


def sigmoid(x: Value) -> Value:
    return 1 / (1 + exp(-x))


def normal_distribution(x: Value) -> tuple[Value, Value]:
    """Φ(x) and the density φ(x). The tail over the density is smooth in t = 1 / (4 + |x|)."""

    def tail_over_density(t: np.ndarray) -> Any:
        return [
            math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2)
            for z in 1 / t - 4
        ]

    farthest = 9  # Beyond it the tail is below the rounding of either type.
    domain = [1 / (4 + farthest), 1 / 4]
    fit = np.polynomial.Chebyshev.interpolate(tail_over_density, _format(x).tail_terms, domain)
    shift, stretch = fit.mapparms()
    t = float(stretch) / (4 + minimum(abs(x), farthest)) + float(shift)
    density = exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    tail = density * _polynomial(t, np.polynomial.chebyshev.cheb2poly(fit.coef).tolist())
    return where(x < 0, tail, 1 - tail), density
