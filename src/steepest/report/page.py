"""The page itself. Every piece of the user's text passes through ``escape`` or the SVG writer."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..support.storage import PathLike, replacing
from .scores import Scores

_TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #202124; background: white;
        max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }}
h1 {{ font-size: 1.5rem; overflow-wrap: anywhere; }}
h2 {{ font-size: 1.15rem; margin-top: 2rem; }}
svg {{ width: 100%; height: auto; }}
figure {{ display: inline-block; width: 31rem; max-width: 100%; margin: 0.5rem 0; }}
figure.wide {{ width: 100%; }}
.scroll {{ overflow-x: auto; }}
table {{ border-collapse: collapse; font-size: 0.85rem; white-space: nowrap; }}
th, td {{ padding: 0.2rem 0.6rem; border-bottom: 1px solid #dadce0; text-align: left; }}
.figures th, .figures td {{ text-align: right; font-variant-numeric: tabular-nums; }}
.scores {{ font-size: 1rem; font-variant-numeric: tabular-nums; }}
.scores td:nth-child(2) {{ font-weight: 600; }}
.scores td:last-child, .aside {{ color: #5f6368; font-size: 0.85rem; white-space: normal; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = title, list[str]()

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def aside(self, text: str) -> None:
        self._parts.append(f'<p class="aside">{escape(text)}</p>')

    def scores(self, question: str, scores: Scores) -> None:
        """A table of figures, under the question that they answer."""
        self.paragraph(question)
        rows = [(f.name, f.with_error, f.shown(f.baseline), f.meaning) for f in scores.figures]
        self.table(["", "this model", "baseline", ""], rows, "scores")
        self.aside(scores.legend)

    def table(self, header: Sequence[Any], rows: Iterable[Sequence[Any]], look: str = "") -> None:
        def line(tag: str, cells: Sequence[Any]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
            )

        lines = "\n".join([line("th", header), *(line("td", row) for row in rows)])
        self._parts.append(f'<div class="scroll"><table class="{look}">{lines}</table></div>')

    def plot(
        self,
        draw: Callable[..., Any],
        *data: Any,
        size: tuple[float, float] = (5.2, 4),
        **options: Any,
    ) -> None:
        """Text stays text in the SVG, so the browser finds a font for any script."""
        svg = io.StringIO()
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": str(len(self._parts))}
        with matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(size, layout="constrained")
            draw(*data, ax=figure.add_subplot(), **options)
            figure.savefig(
                svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
            )
        drawing = svg.getvalue()
        wide = ' class="wide"' * (size[0] > 6)
        self._parts.append(f"<figure{wide}>{drawing[drawing.index('<svg') :]}</figure>")

    def write(self, path: PathLike) -> None:
        page = _TEMPLATE.format(title=escape(self._title), body="\n".join(self._parts))
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")
