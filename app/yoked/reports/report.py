"""The report: one HTML file with its figures drawn in, which needs no script and no network."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from yoked import __version__
from yoked.reports.figures import render_figure
from yoked.reports.markup import panels_html, render_template
from yoked.reports.sample import Member, analysed
from yoked.resources import STATIC_DIR
from yoked.tasks.panels import HUMAN, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar


def report_html(
    *, title: str, panels: Sequence[Panel], notices: Sequence[str] = (), show_p: bool = True
) -> str:
    pictures = {
        figure.name: render_figure(figure.spec, "svg").decode()
        for panel in panels
        for figure in panel.figures
    }
    return render_template(
        "report.html",
        title=title,
        notices=notices,
        panels=panels,
        body=panels_html(panels, show_p=show_p, pictures=pictures),
        styles=(STATIC_DIR / "dashboard" / "panels.css").read_text(encoding="utf-8"),
        version=__version__,
    )


def study_report(
    task: AnyTask,
    members: Sequence[Member],
    results: Sequence[Panel],
    *,
    title: str,
    exclusions: bool = True,
    simulated: bool = False,
    show_p: bool = True,
    notices: Sequence[str] = (),
) -> str:
    """The results, the same tests under the other choice of exclusions, and the methods."""
    panels = list(results)
    if any(member.learner and member.reason for member in members):
        panels.append(_other_choice_panel(task, members, exclusions=not exclusions))
    panels.append(_methods_panel(task, exclusions=exclusions))
    warnings = [
        *(["These participants are simulated. Nothing here is about people."] if simulated else []),
        *([] if show_p else ["The study is still recruiting, so p-values are withheld."]),
    ]
    return report_html(title=title, panels=panels, notices=[*warnings, *notices], show_p=show_p)


def _other_choice_panel(task: AnyTask, members: Sequence[Member], *, exclusions: bool) -> Panel:
    learners = [member.learner for member in analysed(members, exclusions=exclusions)]
    panels = task.study_panels([learner for learner in learners if learner])
    choice = "with" if exclusions else "without"
    return Panel(
        name=f"{choice}-exclusions",
        title=f"The tests on people, {choice} exclusions",
        note=f"From {len(learners)} people, to show what the exclusions change.",
        comparisons=[
            replace(comparison, published="")
            for panel in panels
            for comparison in panel.comparisons
            if comparison.learner == HUMAN
        ],
    )


def _methods_panel(task: AnyTask, *, exclusions: bool) -> Panel:
    rows = _settings_rows(task.settings.model_dump(mode="json"))
    settings = Table(
        name="settings", title="Settings", header=["Setting", "Value"], rows=rows, folded=True
    )
    lifted = "" if exclusions else " The exclusion criteria were not applied in this analysis."
    return Panel(name="methods", title="Methods", note=task.methods() + lifted, tables=[settings])


def _settings_rows(settings: Mapping[str, object], prefix: str = "") -> list[list[Scalar]]:
    rows: list[list[Scalar]] = []
    for name, value in settings.items():
        if isinstance(value, dict):
            rows += _settings_rows(value, f"{prefix}{name}.")
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            rows.append([prefix + name, text])
    return rows
