"""The figures that every twin gets, unless its task has drawn it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import orjson

from yoked.analysis.answers import CURVE, curve_middles
from yoked.printing import capitalised
from yoked.tasks.charts import Curve, curve_chart
from yoked.tasks.cohorts import (
    Cohort,
    Cohorts,
    by_condition,
    crossed_cells,
    is_companion,
    means_table,
)
from yoked.tasks.factors import Crossed, arm_of, arms_of, cells_of, levels_in_words
from yoked.tasks.panels import Comparison, Figure, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Person, SessionData
from yoked.tasks.session_curves import BAND_KEY, learner_columns, phase_guides, running_curves
from yoked.tasks.session_words import why_no_line
from yoked.tasks.terms import explained, glossary
from yoked.tasks.twins import Twin

_DESIGN = "design"


def session_panels(
    task: AnyTask, session: SessionData, person: Person, twins: Sequence[Twin]
) -> list[Panel]:
    return explained(_session_panels(task, session, person, twins), glossary(task, twins))


def _session_panels(
    task: AnyTask, session: SessionData, person: Person, twins: Sequence[Twin]
) -> list[Panel]:
    panels = list(task.session_panels(session, person, twins))
    if not (missing := undrawn(panels, list(filter(is_companion, twins)))):
        return panels
    learners = learner_columns(session.trials["accuracy"].to_numpy(), person, missing, "accuracy")
    window = int(np.clip(task.phase_ends()[-1] // 6, 2, 20))
    everything = {"": np.ones(len(session.trials), np.bool_)}
    figure = Figure(
        name="accuracy",
        title="Accuracy, trial by trial",
        caption=f"Each line is a mean over the last {window} trials. Twins are in their "
        f"first pass. {BAND_KEY}",
        spec=running_curves(task, learners, missing, everything, window, width=520),
    )
    note = "Each twin learns from the same trials as this person, and answers before it is told."
    note += why_no_line(person, missing)
    return [*panels, Panel(name="twins", title="Beside their twins", note=note, figures=[figure])]


def study_panels(
    task: AnyTask,
    twins: Sequence[Twin],
    people: Sequence[Person],
    recruited: Collection[str] | None = None,
    yoked: Collection[str] = (),
) -> list[Panel]:
    """With factors, the cells are set beside each other first, and then each arm follows."""
    sample = Cohorts(task, twins, people, recruited, yoked)
    if isinstance(task, Crossed):
        companions = list(filter(is_companion, twins))
        arms = (_arm_panels(sample, twins, arm, levels) for arm, levels in task.levels.items())
        crossed = _with_gaps(sample, _default_results(sample, companions, set()))
        return [*crossed, *chain.from_iterable(arms)]
    panels = [*_design_panel(sample), *task.study_panels(sample)]
    drawn = any(panel.name != _DESIGN for panel in panels)
    trained = [twin for twin in twins if not twin.fitted and (sample.by_key[twin.key] or not drawn)]
    if missing := undrawn(panels, trained):
        tested = {(each.learner, each.name) for panel in panels for each in panel.comparisons}
        panels += _default_results(sample, missing, tested)
    return _with_gaps(sample, panels)


def _with_gaps(sample: Cohorts, panels: Sequence[Panel]) -> list[Panel]:
    """Each panel that has figures says which groups have nobody to draw."""
    groups = sample.people.groups
    empty = ", ".join(capitalised(name) for name in sample.people.conditions if not groups[name])
    why = f"Nobody in {empty} has finished and is included, so the charts have nothing for them."
    return [
        replace(each, note=f"{each.note} {why}".strip()) if empty and each.figures else each
        for each in panels
    ]


def _arm_panels(
    sample: Cohorts, twins: Sequence[Twin], arm: str, levels: Mapping[str, str]
) -> Iterator[Panel]:
    """The results that this arm would have as a study by itself, under names of its own."""
    cells = cells_of(sample.task)
    own = {
        name: cells[name].condition for name in sample.people.conditions if cells[name].arm == arm
    }
    people = [replace(p, condition=own[p.condition]) for p in sample.persons if p.condition in own]
    ending, words = "--" + "--".join(levels.values()), f" ({levels_in_words(levels)})"
    task, yoked = arm_of(sample.task, arm), [own[name] for name in own if name in sample.yoked]
    for panel in study_panels(task, twins, people, own.values(), yoked) if own else ():
        yield replace(
            panel,
            name=panel.name + ending,
            title=panel.title + words,
            figures=[replace(each, name=each.name + ending) for each in panel.figures],
            comparisons=[
                replace(each, name=f"{each.name}/{arm}", title=each.title + words)
                for each in panel.comparisons
            ],
        )


def _design_panel(sample: Cohorts) -> list[Panel]:
    departures, absent = sample.departures, sample.task.absent_measures()
    note = (
        "Published values are left out, because this design differs from the published one: "
        f"{'; '.join(departures)}."
    )
    table = Table(
        name="absent-measures",
        title="Measures that this design does not have",
        header=["Measure", "Why not"],
        rows=list(absent.items()),
    )
    panel = Panel(
        name=_DESIGN, title="Design", note=note * bool(departures), tables=[table] * bool(absent)
    )
    return [panel] if departures or absent else []


def undrawn(panels: Sequence[Panel], twins: Sequence[Twin]) -> list[Twin]:
    """Those whose label is in no figure."""
    specs = [figure.spec for panel in panels for figure in panel.figures]
    # The rows are most of a spec, and a series that has any is in the legend too.
    text = orjson.dumps([{**spec, "datasets": None} for spec in specs])
    return [twin for twin in twins if orjson.dumps(twin.label)[1:-1] not in text]


def _default_results(
    sample: Cohorts, twins: Sequence[Twin], tested: set[tuple[str, str]]
) -> list[Panel]:
    task, cells, arms = sample.task, cells_of(sample.task), arms_of(sample.task)
    cohorts = [sample.people, *(sample.by_key[twin.key] for twin in twins)]
    # With factors it is the arms that share a frame, since they are what is being compared.
    curves = [
        Curve(
            x=curve_middles(cell.task),
            values=np.array(cohort.details(CURVE, name), np.float64),
            series=capitalised(cell.arm) or cohort.label,
            facet=f"{cohort.label}, " * bool(cell.arm) + capitalised(cell.condition),
            of_people=cohort.twin is None,
        )
        for cohort in cohorts
        for name in cohort.conditions
        for cell in [cells[name]]
    ]
    first, *others = arms.values()
    learning = Figure(
        name="accuracy-curves",
        title="Accuracy through the session",
        caption="Means with 95% intervals. Twins are shown in their first pass.",
        spec=curve_chart(
            curves,
            x_title="Trial",
            y_title="Accuracy",
            colours=None if others else sample.colours,
            x_domain=(0, max(arm.phase_ends()[-1] for arm in arms.values()) + 0.5),
            y_domain=(0, 1),
            x_guides=phase_guides(first)
            * all(phase_guides(a) == phase_guides(first) for a in others),
            width=280,
        ),
    )
    measures = {
        m: title for m, title in task.headlines().items() if any(c.count(m) for c in cohorts)
    }
    tests = [test for cohort in cohorts for test in cohort.test(*task.contrasts())]
    tests = [test for test in tests if (test.learner, test.name) not in tested]
    possible = [
        each
        for each in task.contrasts()
        if not each.crossing or crossed_cells(each, sample.people.conditions)
    ]
    tested_parts: Json = {"comparisons": tests} if possible else {}
    unmade = _unmade_tests(sample, cohorts, tests)
    return [
        sample.panel("learning-curves", "Learning curves", figures=[learning]),
        sample.panel(
            "by-condition",
            "Main effects and interactions" if others else "Measures by condition",
            figures=[_means_figure(sample, cohorts, m, title) for m, title in measures.items()],
            note=f"Not every test can be made. “{unmade.title}” says why." * bool(unmade.rows),
            tables=[
                *(
                    replace(means_table(cohorts, measure, title), folded=bool(others))
                    for measure, title in measures.items()
                ),
                *[unmade] * bool(unmade.rows),
            ],
            **tested_parts,
        ),
    ]


def _unmade_tests(sample: Cohorts, cohorts: Sequence[Cohort], tests: Sequence[Comparison]) -> Table:
    """Each absent main effect or interaction, for the first kind of learner with its measure."""
    made = {(each.learner, each.name) for each in tests}
    rows = [
        [f"{cohort.label}: {each.title}", cohort.why_untested(each)]
        for each in sample.task.contrasts()
        if each.crossing
        and (cohort := next((own for own in cohorts if own.count(each.measure)), None))
        and (cohort.key, each.name) not in made
    ]
    title, header = "Tests that are left out", ["Test", "Why"]
    return Table(name="unmade-tests", title=title, header=header, rows=rows, folded=bool(tests))


def _means_figure(sample: Cohorts, cohorts: Sequence[Cohort], measure: str, title: str) -> Figure:
    """With factors, the arms stand side by side within each condition."""
    name, cells = f"mean-{measure.replace('_', '-')}", cells_of(sample.task)
    if not isinstance(sample.task, Crossed):
        return sample.figure(name, title, by_condition(cohorts, measure), y_title=title)
    samples = [
        replace(
            cohort.sample(measure, each, at=capitalised(cell.condition), facet=cohort.label),
            series=capitalised(cell.arm),
        )
        for cohort in cohorts
        for each in cohort.conditions
        for cell in [cells[each]]
    ]
    return sample.figure(name, title, samples, y_title=title, colours=None)
