"""A sample arranged by kind of learner and by group, with the tests and charts that tasks share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from yoked.printing import capitalised
from yoked.stats.anova import (
    effect_weights,
    factorial_anova,
    mixed_anova,
    one_way_anova,
    whole_crossing,
)
from yoked.stats.result import Alternative, Inference
from yoked.stats.samples import Values, complete_cases, mean_with_margin
from yoked.stats.t_tests import one_sample_t, student_t
from yoked.tasks.charts import HUMAN_COLOUR, MEANS_KEY, Curve, Sample, means_chart
from yoked.tasks.columns import column_limits
from yoked.tasks.limits import UNLIMITED, Limits
from yoked.tasks.panels import HUMAN, Comparison, Figure, Panel, Table
from yoked.tasks.records import Person, Summary
from yoked.tasks.twins import AS_SEEN, Twin

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from yoked.tasks.protocol import AnyTask

PEOPLE = "People"


@dataclass(frozen=True)
class Contrast:
    """A test of one measure between groups. Results make it, and plans work out its power."""

    name: str
    title: str
    measure: str
    groups: Sequence[str]
    """Conditions, or the task's `subgroups`. A t-test takes the first minus the second."""
    alternative: Alternative | None = "two-sided"
    """None for an ANOVA."""
    crossing: Sequence[Sequence[str]] = ()
    """In a study with factors, each group's level of every factor."""
    effect: Sequence[int] = ()
    """The positions there of the factors whose main effect or interaction this is."""
    within: Mapping[str, int] = field(default_factory=dict)
    """For a mixed ANOVA, how many levels each factor within a learner has."""
    repeated: Sequence[str] = ()
    """Its measure for each combination of those levels. The last factor varies fastest."""
    term: str = ""
    """Its main effect or interaction, such as `group × task`."""
    against: float | None = None
    """For a t-test of all the groups together, the value that their mean is set against."""


@dataclass(frozen=True)
class Published:
    """A paper's values, to show beside a study's own. Twins that a study has changed get none."""

    tests: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By the learner's key and the test's name."""
    means: Mapping[tuple[str, str, str | None], float] = field(default_factory=dict)
    """By the learner's key, the measure and the group."""
    groups: int = 2
    """How many the paper had. Its one-way ANOVA is not set beside one on fewer."""


def measure_limits(task: "AnyTask", measure: str) -> Limits:
    """As the task's columns state them."""
    stated = map(column_limits, (task.measures_model, task.twin_measures_model))
    return next((each[measure] for each in stated if measure in each), UNLIMITED)


class Cohort:
    """The people of a sample, or all their twins of one kind."""

    def __init__(
        self,
        task: "AnyTask",
        twin: Twin | None,
        members: Sequence[tuple[str | None, Summary]],
        conditions: Sequence[str] = (),
        yoked: bool = False,
    ) -> None:
        self.twin, self.conditions = twin, conditions or task.conditions()
        self._task = task
        self.key, self.label, self.colour = (
            (twin.key, twin.label, twin.colour) if twin else (HUMAN, PEOPLE, HUMAN_COLOUR)
        )
        departs = yoked or task.departures()
        comparable = not departs and (twin is None or twin.from_paper)
        self.published = task.published if comparable else Published()
        self._values: dict[tuple[str, str | None], NDArray[np.float64]] = {}
        self.groups: dict[str | None, list[Summary]] = {
            condition: [summary for own, summary in members if own == condition]
            for condition in self.conditions
        }
        """By condition, by subgroup and, under None, all together."""
        self.groups[None] = [summary for group in self.groups.values() for summary in group]
        for name, (condition, measure) in task.subgroups.items():
            within = self.groups.get(condition, [])
            self.groups[name] = [each for each in within if each.measures.get(measure) == name]

    def __len__(self) -> int:
        return len(self.groups[None])

    def values(self, measure: str, group: str | None = None) -> "NDArray[np.float64]":
        """One for each member, which is NaN if they lack the measure."""
        if (measure, group) not in self._values:
            found = [each.measures.get(measure) for each in self.groups.get(group, ())]
            self._values[measure, group] = np.array(found, np.float64)
        return self._values[measure, group].copy()

    def count(self, measure: str, group: str | None = None) -> int:
        return int(np.isfinite(self.values(measure, group)).sum())

    def details(self, name: str, group: str | None = None) -> list[Any]:
        return [each.detail[name] for each in self.groups.get(group, ()) if name in each.detail]

    def sample(self, measure: str, group: str | None, *, at: str, facet: str = "") -> Sample:
        published = self.published.means.get((self.key, measure, group))
        values = self.values(measure, group)
        return Sample(
            values=values,
            group=at,
            series=self.label,
            facet=facet,
            published=published,
            limits=measure_limits(self._task, measure),
        )

    def report(
        self, name: str, title: str, inference: Inference | None, *, beside: "Cohort | None" = None
    ) -> list[Comparison]:
        """Nothing, for a test that could not be made. It may be of this cohort `beside` another."""
        if inference is None:
            return []
        title = (
            f"{self.label} and {beside.label}: {title}"
            if beside is not None
            else f"{self.label}: {title}"
        )
        both_aspublished = beside is None or beside.published is self.published
        known = self.published.tests.get((self.key, name), "") if both_aspublished else ""
        return [
            Comparison(
                learner=self.key, name=name, title=title, inference=inference, published=known
            )
        ]

    def test(self, *contrasts: Contrast) -> Iterator[Comparison]:
        anovas: dict[tuple[str, ...], Mapping[str, Inference]] = {}
        for each in contrasts:
            samples = [complete_cases(self.values(each.measure, group)) for group in each.groups]
            if each.within:
                if (key := (*each.groups, *each.within, *each.repeated)) not in anovas:
                    anovas[key] = self._mixed_anova(each)
                inference = anovas[key].get(each.term)
            elif each.against is not None:
                inference = one_sample_t(np.concatenate(samples), each.against)
            elif each.alternative:
                inference = student_t(samples[0], samples[1], alternative=each.alternative)
            elif each.crossing:
                yield from self._test_effect(each, samples)
                continue
            else:
                inference = one_way_anova([sample for sample in samples if len(sample)])
            for test in self.report(each.name, each.title, inference):
                fewer = (
                    inference
                    and not (each.alternative or each.within)
                    and inference.df_numerator != self.published.groups - 1
                )
                yield replace(test, contrast=each, published="" if fewer else test.published)

    def _mixed_anova(self, contrast: Contrast) -> Mapping[str, Inference]:
        groups = [
            np.transpose([self.values(each, group) for each in contrast.repeated]).reshape(
                -1, *contrast.within.values()
            )
            for group in contrast.groups
        ]
        return mixed_anova(groups, between="group", within=list(contrast.within)) or {}

    def _test_effect(self, contrast: Contrast, samples: Sequence[Values]) -> list[Comparison]:
        """Without any level that has nobody with the measure, or condition with such a cell."""
        by_cell = dict(zip(contrast.groups, samples, strict=True))
        kept = crossed_cells(contrast, [cell for cell, sample in by_cell.items() if len(sample)])
        crossing = list(kept.values())
        if (weights := effect_weights(crossing, contrast.effect)) is None:
            return []
        inference = factorial_anova([by_cell[cell] for cell in kept], weights)
        tests = self.report(contrast.name, title_without(contrast, crossing), inference)
        return [replace(each, contrast=contrast) for each in tests]

    def why_untested(self, contrast: Contrast) -> str:
        """For a main effect or an interaction of which `test` gives nothing."""
        counts = {cell: self.count(contrast.measure, cell) for cell in self.conditions}
        kept = crossed_cells(contrast, [cell for cell, count in counts.items() if count])
        need = "It needs every combination of the levels"
        if not crossed_cells(contrast, self.conditions):
            unrun = [cell for cell in contrast.groups if cell not in self.conditions]
            return f"{need}, and the study does not run {', '.join(unrun)}."
        if not kept:
            empty = [cell for cell, count in counts.items() if not count]
            return f"{need}, and nobody has this measure in {', '.join(empty)}."
        if few := [cell for cell in kept if counts[cell] < 2]:
            return f"It needs two with this measure in each cell, and has one in {', '.join(few)}."
        return "The measure does not vary within the cells."


def crossed_cells(contrast: Contrast, available: Collection[str]) -> dict[str, Sequence[str]]:
    """The cells on which an effect is tested, with their levels. Empty if these are not enough."""
    every = zip(contrast.groups, contrast.crossing, strict=True)
    cells = [(cell, levels) for cell, levels in every if cell in available]
    kept = dict(cells[at] for at in whole_crossing([levels for _, levels in cells]))
    return {} if effect_weights(list(kept.values()), contrast.effect) is None else kept


def title_without(contrast: Contrast, crossing: Sequence[Sequence[str]]) -> str:
    """The contrast's title, with the levels that are not among these."""
    present = {pair for cell in crossing for pair in enumerate(cell)}
    every = dict.fromkeys(pair for cell in contrast.crossing for pair in enumerate(cell))
    missing = ", ".join(level for at, level in every if (at, level) not in present)
    return f"{contrast.title} (without {missing})" if missing else contrast.title


class Cohorts:
    """What a task's results are drawn from: finished people, and their twins."""

    def __init__(
        self,
        task: "AnyTask",
        twins: Sequence[Twin],
        people: Sequence[Person],
        recruited: Collection[str] | None = None,
        yoked: Collection[str] = (),
    ) -> None:
        """A condition that is not `recruited` for, and has nobody, is left out."""
        self.task, self.settings, self.persons = task, task.settings, people
        self.yoked = yoked
        """The conditions whose people were given the trials of others."""
        self.departures = [*task.departures(), *["its people are yoked to others"] * bool(yoked)]
        counted = [Summary(task.counted(p.summary.measures), p.summary.detail) for p in people]
        conditions = [person.condition for person in people]
        wanted = {*(task.conditions() if recruited is None else recruited), *conditions}
        run = [condition for condition in task.conditions() if condition in wanted]
        self.people = Cohort(
            task, None, list(zip(conditions, counted, strict=True)), run, bool(yoked)
        )
        self.by_key = {
            twin.key: Cohort(task, twin, _sound(people, twin), run, bool(yoked)) for twin in twins
        }
        self.twins = [self.by_key[twin.key] for twin in twins if is_companion(twin)]
        """Those to draw beside the people."""
        self.added = [self.by_key[twin.key] for twin in twins if twin.added]
        self.colours = {each.label: each.colour for each in (self.people, *self.by_key.values())}

    def figure(
        self, name: str, title: str, samples: Sequence[Sample], caption: str = "", **chart: Any
    ) -> Figure:
        """A `means_chart`, in the learners' colours."""
        chart.setdefault("colours", self.colours)
        spec = means_chart(samples, **chart)
        caption = " ".join(filter(None, [caption, MEANS_KEY, _gaps_in_words(samples)]))
        return Figure(name=name, title=title, caption=caption, spec=spec)

    def panel(self, name: str, title: str, *, note: str = "", **parts: Any) -> Panel:
        """One that says what it is waiting for. Give `comparisons` only if it has tests."""
        sizes = {each: len(self.people.groups[each]) for each in self.people.conditions}
        if not any(sizes.values()):
            waiting_for = "This needs someone who has finished and is included."
            return Panel(name=name, title=title, note=note, waiting_for=waiting_for)
        if "comparisons" in parts and len(sizes) == 1:
            note = f"{note} This study has one group, so no groups are compared.".strip()
        elif "comparisons" in parts and min(sizes.values()) < 2:
            so_far = ", ".join(f"{size} {condition}" for condition, size in sizes.items())
            needed = f"Comparisons need two finished sessions in each group (so far {so_far})."
            parts.setdefault("waiting_for", needed)
        elif not parts.get("comparisons", True):
            parts.setdefault("waiting_for", "The tests need scores that vary between participants.")
        return Panel(name=name, title=title, note=note, **parts)


def _gaps_in_words(samples: Sequence[Sample]) -> str:
    """Why a chart has empty places. A series or a group that is wholly empty is named once."""
    filled = [each for each in samples if len(complete_cases(each.values))]
    if not filled:
        return "The chart is empty, because nobody has this measure yet."
    parts = {part for each in filled for part in (each.series, each.facet, each.group)}
    gaps = dict.fromkeys(
        next((part for part in own if part not in parts), " in ".join(own)).replace("\n", " ")
        for each in samples
        if not any(each is other for other in filled)
        for own in [list(dict.fromkeys(filter(None, (each.series, each.facet, each.group))))]
    )
    return f"Nothing is drawn where nobody has the measure: {'; '.join(gaps)}." * bool(gaps)


def is_companion(twin: Twin) -> bool:
    """Whether it belongs in the figures that set people beside twins."""
    return twin.added or (twin.protocol == AS_SEEN and not twin.fitted)


def _sound(people: Sequence[Person], twin: Twin) -> list[tuple[str | None, Summary]]:
    records = ((person.condition, person.twins.get(twin.key)) for person in people)
    return [(condition, each.summary) for condition, each in records if each and each.is_sound]


def by_condition(
    cohorts: Sequence[Cohort], measure: str, conditions: Sequence[str] = ()
) -> list[Sample]:
    """A facet for each cohort, with the conditions along its x axis."""
    return [
        cohort.sample(measure, condition, at=capitalised(condition), facet=cohort.label)
        for cohort in cohorts
        for condition in conditions or cohort.conditions
    ]


def curves_by_condition(
    cohorts: Sequence[Cohort], detail: str, x: Sequence[float], columns: Any = slice(None)
) -> list[Curve]:
    """A facet for each condition, with each cohort's lists of that name."""
    return [
        Curve(
            x=x,
            values=np.array(lists, np.float64)[:, columns] if lists else (),
            series=cohort.label,
            facet=capitalised(condition),
            of_people=cohort.twin is None,
        )
        for condition in cohorts[0].conditions
        for cohort in cohorts
        for lists in [cohort.details(detail, condition)]
    ]


def means_table(
    cohorts: Sequence[Cohort], measure: str, title: str, conditions: Sequence[str] = ()
) -> Table:
    conditions = conditions or cohorts[0].conditions
    return Table(
        name=measure,
        title=f"{title}: mean ± half its 95% interval",
        header=["Learner", *(capitalised(condition) for condition in conditions)],
        rows=[
            [cohort.label, *(mean_text(cohort.values(measure, each)) for each in conditions)]
            for cohort in cohorts
        ],
    )


def mean_text(values: Values) -> str | None:
    mean, margin, n = mean_with_margin(np.asarray(values, dtype=np.float64))
    spread = f" ± {margin:.3f}" if n > 1 else ""
    return f"{mean:z.3f}{spread} (n = {n})".replace("-", "−") if n else None
