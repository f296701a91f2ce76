"""Every Python block and every steepest command in the docs runs."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from samples import houses

import steepest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore:Diverged")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run(page, run, request, monkeypatch):
    houses().to_csv("houses.csv", index=False)
    houses(20, seed=1).to_csv("new.csv", index=False)
    monkeypatch.setattr(
        steepest.datasets, "fetch", lambda name: request.getfixturevalue("shared") / "data" / name
    )
    names = {"__name__": "__main__"}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        if language == "python":
            if "import onnxruntime" in code:
                pytest.importorskip("onnxruntime")
            exec(code, names)
            plt.close("all")
        elif language == "sh":
            for line in code.splitlines():
                if line.startswith("steepest ") and "mnist" not in line:
                    run(*shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_anchors_name_headings(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")
    ):
        text = (page.parent / (path or page.name)).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_reference_covers_every_public_name():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    names = [*steepest.__all__, *steepest.textbook.__all__, *steepest.datasets.__all__]
    assert [name for name in names if name not in reference] == []
