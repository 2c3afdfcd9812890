"""A study's results, whatever its task and wherever its data come from."""

from collections.abc import Sequence
from dataclasses import replace

from yoked.reports.comparisons import comparison_row
from yoked.reports.sample import Member, analysed, sample_panel
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json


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
    return [replace(panel, figures=list(map(marked_simulated, panel.figures))) for panel in panels]


def panels_as_data(panels: Sequence[Panel], *, show_p: bool) -> list[Json]:
    """For scripts. A statistic with its degrees of freedom gives p away, so both are withheld."""
    withheld = {} if show_p else {"statistic": None, "p": None}
    return [
        {
            **{name: getattr(panel, name) for name in ("name", "title", "note", "waiting_for")},
            "figures": [vars(figure) for figure in panel.figures],
            "tables": [vars(table) for table in panel.tables],
            "tests": [comparison_row(each) | withheld for each in panel.comparisons],
        }
        for panel in panels
    ]


def marked_simulated(figure: Figure) -> Figure:
    """In the picture itself, so that a downloaded figure cannot pass for real data."""
    mark = {"text": "Simulated participants", "anchor": "start", "fontSize": 11, "color": "#8a4b00"}
    return replace(figure, spec={**figure.spec, "title": mark})
