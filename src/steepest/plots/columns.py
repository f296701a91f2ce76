"""Plots of what a table's columns do to the predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.style import BLUE, GREY, ORANGE, axes
from .labels import cell_text, shortened

_MOST_COLUMNS, _MOST_STEPS = 20, 10


def importance(rises: Mapping[str, float], ax: Any = None) -> Any:
    """The columns that matter most, from ``column_importance``."""
    names = sorted(rises, key=rises.__getitem__)[-_MOST_COLUMNS:]
    ax = axes(ax)
    ax.barh(range(len(names)), [rises[name] for name in names], color=BLUE)
    ax.set_yticks(range(len(names)), shortened(names), parse_math=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set(title="Column importance", xlabel="rise in error when shuffled")
    return ax


def explanation(explained: Any, row: int = 0, ax: Any = None, *, output: int | None = None) -> Any:
    """The steps from the base value to one row's prediction, from a model's ``explain``.

    Of more than two classes, it shows the one at place ``output``, or else the row's likeliest.
    """
    values, base, title = explained.values[row], explained.base_values[row], f"Why row {row}?"
    if values.ndim == 2:
        output = int((base + values.sum(axis=0)).argmax()) if output is None else output
        values, base = values[:, output], base[output]
        title += f" The probability of {shortened(explained.output_names)[output]}"
    order = np.argsort(abs(values))[-np.count_nonzero(values) :]
    rest, shown = order[:-_MOST_STEPS], order[-_MOST_STEPS:]
    cells = shortened(cell_text(explained.data[row][place]) for place in shown)
    names = shortened(explained.feature_names[place] for place in shown)
    labels = [f"{name} = {cell}" if cell else name for name, cell in zip(names, cells, strict=True)]
    steps = values[shown]
    if len(rest):
        labels, steps = [f"{len(rest):,} more", *labels], np.append(values[rest].sum(), steps)
    ax, ends = axes(ax, (7, 4)), base + steps.cumsum()
    colours = np.where(steps > 0, ORANGE, BLUE)
    bars = ax.barh(range(len(steps)), steps, left=ends - steps, color=colours)
    texts = [f"{step:+,.0f}" if abs(step) >= 100 else f"{step:+.3g}" for step in steps]
    ax.bar_label(bars, texts, padding=3, size=9)
    ax.axvline(base, color=GREY, linestyle="--", zorder=0, label=f"base value, {base:,.6g}")
    ax.axvline(ends[-1], color=GREY, zorder=0, label=f"prediction, {ends[-1]:,.6g}")
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.locator_params(axis="x", nbins=5)
    ax.set_yticks(range(len(steps)), labels, parse_math=False)
    ax.set_title(title, parse_math=False)
    ax.legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.08))
    return ax


def effect(
    name: str,
    values: Sequence[Any],
    outputs: ArrayLike,
    labels: Sequence[Any],
    ax: Any = None,
    *,
    span: Sequence[float] = (),
) -> Any:
    """The mean prediction as one column takes each value. Each output has a label and a curve.

    The axis of predictions covers at least ``span``.
    """
    ax, curves = axes(ax), np.asarray(outputs).reshape(len(values), -1)
    are_levels = len(values) <= 2 or isinstance(values[0], str)
    is_date = not (are_levels or isinstance(values[0], float | int))
    order = curves[:, 0].argsort()
    for number, (curve, label) in enumerate(zip(curves.T, shortened(labels), strict=True)):
        style = {"color": BLUE if len(labels) == 1 else f"C{number}", "label": label}
        if are_levels:
            ax.plot(curve[order], range(len(values)), "o", **style)
        else:
            ax.plot(values, curve, ".-", linewidth=0.4 if is_date else 1.5, **style)
    if span:
        ax.update_datalim([(end, end) for end in span], updatex=are_levels, updatey=not are_levels)
        ax.autoscale_view()
    meaning = shortened(labels)[0] if len(labels) == 1 else "probability"
    (ax.set_xlabel if are_levels else ax.set_ylabel)(meaning, parse_math=False)
    if are_levels:
        ax.set_yticks(
            range(len(values)), shortened(cell_text(values[n]) for n in order), parse_math=False
        )
        ax.grid(axis="y", color=GREY, alpha=0.3)
        ax.margins(y=0.5 / len(values))
    if not is_date:
        ax.locator_params(axis="x", nbins=5)
    else:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    if len(labels) > 1:
        legend = ax.legend(ax.lines, shortened(labels), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    ax.set_title(f"Effect of {shortened([name])[0]}", parse_math=False)
    return ax
