"""A study's results, whatever its task and wherever its data come from."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from yoked.reports.comparisons import comparison_row
from yoked.reports.sample import Member, analysed, sample_panel, untrained_twins
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Learner


def study_results(
    task: AnyTask, members: Sequence[Member], *, exclusions: bool = True, simulated: bool = False
) -> list[Panel]:
    """The sample's flow, then the task's own panels."""
    kept = analysed(members, exclusions=exclusions)
    panels = [
        sample_panel(task, members, exclusions=exclusions),
        *_task_panels(task, kept),
    ]
    if not simulated:
        return panels
    return [replace(panel, figures=list(map(marked_simulated, panel.figures))) for panel in panels]


def _task_panels(task: AnyTask, kept: Sequence[Member]) -> list[Panel]:
    """No twin is tested on the part of the sample that the worker happens to have reached.

    Quick twins stay in the figures meanwhile, so that a live page holds still as people finish.
    """
    learners = [member.learner for member in kept if member.learner]
    untrained = untrained_twins(task, kept)
    panels = task.study_panels(_without(learners, {twin.key for twin in untrained if twin.fitted}))
    if all(twin.fitted for twin in untrained):
        return list(panels)
    complete = task.study_panels(_without(learners, {twin.key for twin in untrained}))
    tests = {panel.name: panel.comparisons for panel in complete}
    return [replace(panel, comparisons=tests.get(panel.name, ())) for panel in panels]


def _without(learners: Sequence[Learner], keys: Collection[str]) -> list[Learner]:
    return [
        replace(each, twins={key: twin for key, twin in each.twins.items() if key not in keys})
        for each in learners
    ]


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
