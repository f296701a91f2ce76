"""Redraw the pictures of the tutorial and the README: python docs/draw.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

from steepest.support import style

DOCS = Path(__file__).parent
BLOCK = re.compile(r"```python\n(.*?)```\s*(?:!\[[^\]]*\]\(([^)]*)\))?", re.DOTALL)


def draw_speed():
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = page[page.index("| Case |") :].split("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    ax = style.axes(size=(8, 3.6))
    peers = {"scikit-learn": style.GREY, "PyTorch": style.ORANGE, "JAX": style.BLUE}
    for place, (peer, colour) in enumerate(peers.items()):
        ratios = [float(row[3 + place]) / float(row[2]) for row in rows]
        places = [number + 0.28 * (place - 1) for number in range(len(rows))]
        ax.bar_label(ax.bar(places, ratios, 0.26, color=colour, label=peer), fmt="%.1f", size=8)
    ax.set_xticks(range(len(rows)), [row[0] for row in rows])
    ax.set(
        title="How many times longer an epoch takes than in steepest", yscale="log", ylim=(1, 80)
    )
    ax.set_yticks([1, 2, 5, 10, 20, 50], ["1×", "2×", "5×", "10×", "20×", "50×"])
    ax.minorticks_off()
    ax.legend(frameon=False, loc="upper left", ncols=3)
    plt.savefig(DOCS / "pictures/speed.png", dpi=100)
    plt.close()


if __name__ == "__main__":
    draw_speed()
    plt.rc("figure", figsize=(5.4, 3.4), autolayout=True)
    plt.rc("axes", prop_cycle=plt.cycler(color=[style.BLUE, style.ORANGE]))
    plt.rc("axes.spines", top=False, right=False)
    names = {}
    for code, picture in BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        exec(code, names)
        if picture:
            plt.savefig(DOCS / picture, dpi=90)
            plt.close()
