"""Redraw the tutorial's pictures: python docs/draw.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

from steepest import style

DOCS = Path(__file__).parent
BLOCK = re.compile(r"```python\n(.*?)```\s*(?:!\[[^\]]*\]\(([^)]*)\))?", re.DOTALL)

if __name__ == "__main__":
    plt.rc("figure", figsize=(5.4, 3.4), autolayout=True)
    plt.rc("axes", prop_cycle=plt.cycler(color=[style.BLUE, style.ORANGE]))
    plt.rc("axes.spines", top=False, right=False)
    names = {}
    for code, picture in BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        exec(code, names)
        if picture:
            plt.savefig(DOCS / picture, dpi=90)
            plt.close()
