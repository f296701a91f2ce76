"""What a check found, and its explanation."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Verdict = Literal["correct", "wrong", "inconclusive"]
_ENTRIES_SHOWN = 5
# A gap below this share of the slope is hard to see in printed digits, so it is put in words.
SMALL_GAP = 1e-3


class Entry(NamedTuple):
    position: tuple[int, ...]
    claimed: float
    measured: float
    error: float

    @property
    def gap(self) -> float:
        return abs(self.claimed - self.measured)


@dataclass(frozen=True)
class Part:
    """The findings for one array."""

    name: str
    size: int
    verdict: Verdict
    resolution: float  # The smallest error in one entry that would surely have shown.
    example: Entry  # The steepest entry that was measured on its own.
    wrong: tuple[Entry, ...] = ()  # Worst first.
    more_are_wrong: bool = False  # In groups that were not searched entry by entry.
    slip: str | None = None
    on_kinks: int = 0  # Entries, or their groups, at which any valid subgradient passes.

    @property
    def relative_gap(self) -> float:
        """The worst entry's error, as a share of the array's steepest slope."""
        if not self.wrong:
            return float(self.verdict == "wrong")
        slopes = (max(abs(e.claimed), abs(e.measured)) for e in (self.example, *self.wrong))
        return self.wrong[0].gap / max(slopes)

    def lines(self) -> list[str]:
        count = ("at least " if self.more_are_wrong else "") + f"{max(1, len(self.wrong)):,}"
        lines = [f"{self.name}: wrong in {count} of {self.size:,} entries."]
        lines += [
            f"  {self.name}{list(entry.position) or ''} is {entry.claimed:.8g}, "
            f"but f's slope is {entry.measured:.8g} ± {entry.error:.1g}, a gap of {entry.gap:.2g}"
            for entry in self.wrong[:_ENTRIES_SHOWN]
        ]
        if len(self.wrong) > _ENTRIES_SHOWN:
            lines.append(f"  All that were found: {self.name}[{_ranges(self.wrong)}]")
        return [*lines, f"  Likely slip: {self.slip}."] if self.slip else lines


def _ranges(entries: tuple[Entry, ...]) -> str:
    """Runs along the first axis, as slices."""
    rows = {entry.position[0] for entry in entries}
    starts = sorted(row for row in rows if row - 1 not in rows)
    stops = sorted(row + 1 for row in rows if row + 1 not in rows)
    runs = [f"{a}:{b}" if b > a + 1 else str(a) for a, b in zip(starts, stops, strict=True)]
    return " and ".join(runs[:8] + ["..."] * (len(runs) > 8))


@dataclass(frozen=True, repr=False)
class Report:
    """Print it for the explanation. It is true only if the verdict is "correct"."""

    verdict: Verdict
    reason: str
    calls: int  # Of f.
    parts: tuple[Part, ...] = ()

    @property
    def resolution(self) -> float:
        """The smallest error in one entry that would surely have shown, wherever it was."""
        return max((part.resolution for part in self.parts), default=float("inf"))

    def __bool__(self) -> bool:
        return self.verdict == "correct"

    def __repr__(self) -> str:
        lines = [f"{self.verdict}: {self.reason}"]
        if len(self.parts) > 1:
            lines += self._table()
        lines += [line for part in self.parts if part.verdict == "wrong" for line in part.lines()]
        if kinks := sum(part.on_kinks for part in self.parts):
            lines.append(
                f"f has a kink along {kinks:,} entries; there any valid subgradient passes."
            )
        if self.parts:
            lines.append(
                f"The smallest error sure to be seen in any entry is {self.resolution:.1e} "
                f"({self.calls:,} calls of f)."
            )
        return "\n".join(lines)

    def _table(self) -> list[str]:
        rows = [
            ("array", "entries", "one gradient entry", "finite differences", "can see", "verdict")
        ]
        for part in self.parts:
            pair = f"{part.example.claimed:.9g}", f"{part.example.measured:.9g}"
            rows.append(
                (part.name, f"{part.size:,}", *pair, f"{part.resolution:.0e}", part.verdict)
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  " + "  ".join(map(str.rjust, row, widths)) for row in rows]
