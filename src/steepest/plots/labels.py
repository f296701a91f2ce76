"""Users' text, cut to fit a plot."""

from typing import Any

_LONGEST_LABEL = 28


def shortened(labels: Any) -> list[str]:
    texts = [" ".join(str(label).split()) for label in labels]
    return [
        text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…" for text in texts
    ]


def cell_text(cell: Any) -> str:
    """
    >>> [cell_text(cell) for cell in (1234567.8, 0.123456789, float("nan"), None, "a")]
    ['1234568', '0.123457', '', '', 'a']
    """
    if isinstance(cell, float) and cell == cell:
        return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e16 else f"{cell:.6g}"
    return "" if cell is None or cell != cell else str(cell).removesuffix(" 00:00:00")
