"""Scores, as lines for the user."""

from ..report.scores import Scores
from .console import columns, say


def show_scores(heading: str, scores: Scores, legend: bool = True) -> None:
    say(heading)
    columns(
        [
            (each.name, each.with_error, f"baseline {each.shown(each.baseline)}")
            for each in scores.figures
        ]
    )
    if legend:
        say(scores.legend)
