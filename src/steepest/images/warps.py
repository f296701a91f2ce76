"""The ways in which training images are warped, and how strongly."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..engine import Grid, Motions

# Each image draws one of the maps and four of the fields, so no two warps are likely to be alike.
_MAPS, _FIELDS = 4096, 64
# An elastic field is a sum of Gaussian bumps of random heights, on a square lattice that overhangs
# the image. Their width is a share of the image's.
_BUMPS, _BUMP_WIDTH = 12, 5 / 28


class Warps(NamedTuple):
    """Each image is moved by random amounts, up to these, whenever training meets it.

    >>> warps = Warps.parse("flip, shift=2")
    >>> warps.shift, warps.rotate, str(warps)
    (2.0, 0.0, 'shift=2,flip')
    """

    shift: float = 0.0  # In pixels, along each axis.
    rotate: float = 0.0  # In degrees.
    scale: float = 0.0  # As a share, of the width and of the height separately.
    elastic: float = 0.0  # The typical distance, in pixels, that a smooth random field moves them.
    flip: bool = False  # Left to right, for half of the images.
    flip_vertical: bool = False
    plain_end: float = 0.0  # The share of training, at its end, in which nothing is warped.

    @classmethod
    def parse(cls, given: Any) -> "Warps":
        """From a dict, or from text such as "none" or "shift=2,rotate=10,flip"."""
        if isinstance(given, str):
            items = given.replace(" ", "").split(",") * (given != "none")
            given = dict(_name_and_amount(item) for item in items)
        # A model file keeps a Warps as a plain tuple.
        is_whole = isinstance(given, tuple) and len(given) == len(cls._fields)
        amounts = cls(*given)._asdict() if is_whole else given
        if not isinstance(amounts, Mapping) or set(amounts) - set(cls._fields):
            raise ValueError(
                f'The warps must be "auto", "none", or some of {", ".join(cls._fields)}, '
                f'as in "shift=2,rotate=10,flip"; got {given!r}.'
            )
        checked: dict[str, Any] = {}
        for name, amount in amounts.items():
            kind, most = type(cls._field_defaults[name]), _MOST[name]
            if kind is float and isinstance(amount, bool):
                raise ValueError(f"The warp {name} needs an amount, as in {name}=0.5.")
            if not (isinstance(amount, Real) and 0 <= float(amount) <= most):
                raise ValueError(f"The warp {name} must be from 0 to {most:g}; got {amount!r}.")
            checked[name] = kind(amount)
        return cls(**checked)

    def __str__(self) -> str:
        """The text that ``parse`` reads."""
        items = (n if a is True else f"{n}={a:g}" for n, a in self._asdict().items() if a)
        return ",".join(items) or "none"

    def times(self, factor: float) -> "Warps":
        """Stronger or weaker, to two digits. The flips stay as they are."""
        return self._replace(**{n: float(f"{factor * getattr(self, n):.2g}") for n in GRADED})  # type: ignore[arg-type]

    def motions(self, grid: Grid, rng: np.random.Generator) -> Motions:
        """The first map moves nothing, and so neither does a draw of zeros."""
        maps = self._maps(grid, rng)
        maps[0] = np.eye(2, 3)
        return Motions(maps, self._fields_on(grid, rng))

    def _maps(self, grid: Grid, rng: np.random.Generator) -> ndarray:
        """Stretch, flip and rotate about the centre, and then shift."""
        angles = np.radians(self.rotate) * rng.uniform(-1, 1, _MAPS)
        cos, sin = np.cos(angles), np.sin(angles)
        linear = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        stretches = 1 + self.scale * rng.uniform(-1, 1, (_MAPS, 2))
        flipped = rng.integers(2, size=(_MAPS, 2)) * [self.flip, self.flip_vertical]
        linear = linear * np.where(flipped, -stretches, stretches)[:, :, None]
        centre = np.array([grid.width - 1, grid.height - 1]) / 2
        shifts = self.shift * rng.uniform(-1, 1, (_MAPS, 2))
        return np.dstack([linear, centre - (linear * centre).sum(axis=2) + shifts])

    def _fields_on(self, grid: Grid, rng: np.random.Generator) -> ndarray:
        """Smooth noise (Simard, Steinkraus and Platt, 2003)."""
        if not self.elastic:
            return np.zeros((1, len(grid.x)))
        heights = rng.standard_normal((_FIELDS, _BUMPS, _BUMPS))
        # einsum uses no BLAS, whose sums may depend on its thread count.
        lines = np.einsum("fab,ya->fyb", heights, _bumps(grid.height))
        fields = np.einsum("fyb,xb->fyx", lines, _bumps(grid.width)).astype(np.float32)
        # The difference of two fields is √2 times as large as one.
        return fields[:, grid.y, grid.x] * np.float32(self.elastic / math.sqrt(2))


GRADED = ("shift", "rotate", "scale", "elastic")
_MOST = Warps(1e4, 180, 0.9, 1e4, True, True, 1)._asdict()


def _name_and_amount(item: str) -> tuple[str, Any]:
    name, _, amount = item.partition("=")
    try:
        return name, float(amount) if amount else True
    except ValueError:
        return name, amount


def _bumps(size: int) -> ndarray:
    """Each bump's weight at each pixel along one axis, such that their sum has a variance of 1."""
    centres = np.linspace(-_BUMP_WIDTH, 1 + _BUMP_WIDTH, _BUMPS)
    weights = np.exp(-0.5 * ((np.linspace(0, 1, size)[:, None] - centres) / _BUMP_WIDTH) ** 2)
    return weights / np.sqrt((weights**2).sum(axis=1, keepdims=True))
