"""Name the slip that would explain some wrong entries."""

import numpy as np
from numpy import ndarray

from .report import SMALL_GAP


def likely_slip(
    x: ndarray, gradient: ndarray, entries: ndarray, measured: ndarray, error: ndarray
) -> str | None:
    """``x`` and ``gradient`` are whole arrays; ``entries`` are the wrong ones' flat positions."""
    claimed, point = gradient.ravel()[entries], x.ravel()[entries]
    # Wide error bars would fit any slip, so a slip must also explain most of the gap.
    tolerance = np.minimum(3 * error + 1e-6 * abs(measured), abs(claimed - measured) / 3)

    def explains(repaired: ndarray) -> bool:
        return bool((abs(repaired - measured) <= tolerance).all())

    def multiple(of: ndarray, to: ndarray) -> float:
        """The least-squares c in to ≈ c·of."""
        weighted = of / tolerance
        size = abs(weighted).max()
        return (
            float((weighted / size) @ (to / tolerance) / ((weighted / size) @ weighted))
            if size
            else 0.0
        )

    if not claimed.any():
        return "the gradient is zero here, so a term is missing or backpropagation stops short"
    if explains(-claimed):
        return "the sign is flipped"
    if x.ndim == 2 and explains(gradient.reshape(x.shape[::-1]).T.ravel()[entries]):
        return "a transpose"
    several, repair = len(entries) > 1, multiple(claimed, measured)
    if repair and explains(repair * claimed) and (several or _whole(repair) or _whole(1 / repair)):
        return _factor(1 / repair)
    for penalty, slope, name in (("L2", point, "x"), ("L1", np.sign(point), "sign(x)")):
        strength = multiple(slope, measured - claimed)
        if several and explains(claimed + strength * slope):
            state = (
                "missing from the gradient, or too weak" if strength > 0 else "extra, or too strong"
            )
            return f"an {penalty} penalty is {state}: add {strength:.4g}·{name}"
    nearest = np.array([claimed[abs(claimed - value).argmin()] for value in measured])
    if several and explains(nearest):
        return "the right numbers are in the wrong places, as after a transpose or a reshape"
    return None


def _whole(number: float) -> bool:
    return 1.5 < abs(number) < 1e7 and abs(number - round(number)) < min(0.05, 1e-3 * abs(number))


def _factor(factor: float) -> str:
    if abs(factor - 1) < SMALL_GAP:
        return (
            f"the gradient is too {'large' if factor > 1 else 'small'} by only "
            f"{abs(factor - 1):.2g} of itself, as when it leaves out a small constant in f"
        )
    text = f"the gradient is {factor:.6g} times the true one"
    if _whole(factor):
        return f"{text}, so a factor of 1/{round(factor)} is missing (1/m, if f is a mean)"
    if _whole(1 / factor):
        return f"{text}, so a factor of {round(1 / factor)} is missing"
    return text
