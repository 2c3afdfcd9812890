"""A study's results and its report, whatever its task and wherever its data come from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from yoked.analysis.methods import twins_in_words
from yoked.analysis.panels import study_panels
from yoked.printing import Catalogue, Listing, counted, overview
from yoked.reports.adaptive import adaptive_panels, policies_in_words
from yoked.reports.comparisons import comparison_row
from yoked.reports.pairs import Pairing, pairs_panel
from yoked.reports.report import report_html
from yoked.reports.sample import analysed, sample_panel, untrained_twins
from yoked.reports.summary import summary_panel
from yoked.tasks.cohorts import Cohort, Cohorts
from yoked.tasks.factors import factors_of
from yoked.tasks.panels import HUMAN, Figure, Panel, Table, figures_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Person, Scalar
from yoked.tasks.terms import folded, glossary
from yoked.tasks.twins import Twin

SIMULATED_NOTICE = "These participants are simulated. Nothing here is about people."
_MOST_PRINTED_NOTICES = 3


@dataclass(frozen=True, kw_only=True)
class Results:
    task: AnyTask
    twins: Sequence[Twin]
    people: Sequence[Person]
    """Everyone who began, whether or not they are analysed."""
    title: str
    exclusions: bool = True
    simulated: bool = False
    notices: Sequence[str] = ()
    recruited: Collection[str] | None = None
    """The conditions that more people may come to. By default, all."""
    pairing: Pairing | None = None
    frozen: Sequence[Panel] = ()
    """The scores of any frozen predictions, and what has changed since."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The digests of the code that chose adaptive blocks, where they are known."""

    def __repr__(self) -> str:
        began, twins = len(self.people), ", ".join(twin.key for twin in self.twins)
        facts = [
            SIMULATED_NOTICE * self.simulated,
            f"{counted(began, 'session')}, {len(self._analysed):,} analysed.",
            f"Twins: {twins}." * bool(twins),
            *self.notices[:_MOST_PRINTED_NOTICES],
        ]
        return overview(self, self.title, facts, ".summary, .figures, .tables and .panels")

    @property
    def figures(self) -> Catalogue[Figure]:
        """By name."""
        return figures_of(self.page)

    @property
    def summary(self) -> Panel:
        """The main findings in a few sentences, and one figure."""
        return self.page[0]

    @property
    def panels(self) -> list[Panel]:
        """The figures, tables and tests that follow the summary."""
        return Listing(self.page[1:])

    @cached_property
    def page(self) -> list[Panel]:
        panels = self._details()
        summary = summary_panel(self.task, self.twins, self._analysed, panels)
        return Listing(folded([summary, *panels], glossary(self.task, self.twins)))

    @cached_property
    def _analysed(self) -> Cohort:
        people = analysed(self.people, exclusions=self.exclusions)
        return Cohorts(self.task, (), people, self.recruited).people

    def _details(self) -> list[Panel]:
        """No twin is tested on the part of the sample that the worker happens to have reached.

        Quick twins stay in the figures meanwhile, so that a live page holds still as people finish.
        """
        untrained = untrained_twins(self.twins, analysed(self.people, exclusions=self.exclusions))
        slow = {twin.key for twin in self.twins if twin.fitted} & untrained.keys()
        panels = self._task_panels(without=slow, exclusions=self.exclusions)
        if untrained.keys() != slow:
            complete = self._task_panels(without=untrained, exclusions=self.exclusions)
            tests = {panel.name: panel.comparisons for panel in complete}
            panels = [replace(panel, comparisons=tests.get(panel.name, ())) for panel in panels]
        sample = sample_panel(
            self.task, self.twins, self.people, exclusions=self.exclusions, simulated=self.simulated
        )
        panels = [sample, *self.frozen, *panels]
        if not self.simulated:
            return panels
        return [replace(each, figures=list(map(marked_simulated, each.figures))) for each in panels]

    def report(
        self, *, show_p: bool = True, notices: Sequence[str] = (), more: Sequence[Panel] = ()
    ) -> str:
        """The results, the same tests under the other choice of exclusions, and the methods."""
        matters = any(person.exclusion and not person.obstacle for person in self.people)
        panels = [
            *self.page,
            *([self._other_choice()] if matters else []),
            self._methods(),
            *more,
        ]
        warnings = [
            *[SIMULATED_NOTICE] * self.simulated,
            *["The study is still recruiting, so p-values and Bayes factors are withheld."]
            * (not show_p),
        ]
        notices = [*warnings, *self.notices, *notices]
        return report_html(title=self.title, panels=panels, notices=notices, show_p=show_p)

    @property
    def _yoked(self) -> Collection[str]:
        return self.pairing.cells if self.pairing else ()

    def _task_panels(self, *, without: Collection[str], exclusions: bool) -> list[Panel]:
        kept = [
            replace(
                each, twins={key: twin for key, twin in each.twins.items() if key not in without}
            )
            for each in analysed(self.people, exclusions=exclusions)
        ]
        panels = study_panels(self.task, self.twins, kept, self.recruited, self._yoked)
        panels += adaptive_panels(self.task, kept)
        if self.pairing is None:
            return panels
        return [pairs_panel(self.task, self.pairing, kept, exclusions=exclusions), *panels]

    def _other_choice(self) -> Panel:
        choice, count = (
            "without" if self.exclusions else "with",
            len(analysed(self.people, exclusions=not self.exclusions)),
        )
        panels = self._task_panels(without=(), exclusions=not self.exclusions)
        tests = (test for panel in panels for test in panel.comparisons if test.learner == HUMAN)
        return Panel(
            name=f"{choice}-exclusions",
            title=f"The tests on people, {choice} exclusions",
            note=f"From {count} people, to show what the exclusions change.",
            comparisons=[replace(test, published="") for test in tests],
        )

    def _methods(self) -> Panel:
        rows = _settings_rows(self.task.settings.model_dump(mode="json"))
        rows += _settings_rows(factors_of(self.task), "factors.")
        settings = Table(
            name="settings", title="Settings", header=["Setting", "Value"], rows=rows, folded=True
        )
        lifted = (
            "" if self.exclusions else " The exclusion criteria were not applied in this analysis."
        )
        parts = [
            self.task.methods(),
            policies_in_words(self.task, self.sources, self._yoked),
            self.task.tests_in_words(self._analysed.conditions),
            self.pairing.methods() if self.pairing else "",
            twins_in_words(self.task, self.twins),
        ]
        note = " ".join(filter(None, parts)) + lifted
        return Panel(name="methods", title="Methods", note=note, tables=[settings])


def _settings_rows(settings: Mapping[str, object], prefix: str = "") -> list[list[Scalar]]:
    rows: list[list[Scalar]] = []
    for name, value in settings.items():
        if isinstance(value, dict):
            rows += _settings_rows(value, f"{prefix}{name}.")
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            rows += _settings_rows(
                {str(at + 1): v for at, v in enumerate(value)}, f"{prefix}{name}."
            )
        elif value != []:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            rows.append([prefix + name, text])
    return rows


def panels_as_data(panels: Sequence[Panel], *, show_p: bool) -> list[Json]:
    """For scripts."""
    return [
        {
            **{name: getattr(panel, name) for name in ("name", "title", "note", "waiting_for")},
            "findings": [each.said(show_p=show_p) for each in panel.findings],
            "terms": {term.name: term.meaning for term in panel.terms},
            "figures": [vars(figure) for figure in panel.figures],
            "tables": [vars(table) for table in panel.tables],
            "tests": [comparison_row(each, show_p=show_p) for each in panel.comparisons],
        }
        for panel in panels
    ]


def marked_simulated(figure: Figure) -> Figure:
    """In the picture itself, so that a downloaded figure cannot pass for real data."""
    mark = {"text": "Simulated participants", "anchor": "start", "fontSize": 11, "color": "#8a4b00"}
    return replace(figure, spec={**figure.spec, "title": mark})
