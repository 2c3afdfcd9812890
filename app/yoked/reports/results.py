"""A study's results, whatever its task and wherever its data come from."""

from collections.abc import Sequence
from dataclasses import replace

from yoked.reports.sample import Member, analysed, sample_panel
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import AnyTask


def study_results(
    task: AnyTask, members: Sequence[Member], *, exclusions: bool = True, simulated: bool = False
) -> list[Panel]:
    """The sample's flow, then the task's own panels."""
    kept = analysed(members, exclusions=exclusions)
    panels = [
        sample_panel(task, members, exclusions=exclusions),
        *task.study_panels([member.learner for member in kept if member.learner]),
    ]
    if not simulated:
        return panels
    return [replace(panel, figures=list(map(_marked_simulated, panel.figures))) for panel in panels]


def _marked_simulated(figure: Figure) -> Figure:
    """In the picture itself, so that a downloaded figure cannot pass for real data."""
    mark = {"text": "Simulated participants", "anchor": "start", "fontSize": 11, "color": "#8a4b00"}
    return replace(figure, spec={**figure.spec, "title": mark})
