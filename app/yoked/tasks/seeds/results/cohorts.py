"""A sample arranged by kind of learner and by group, with shared tests and charts."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from yoked.stats.anova import mixed_anova
from yoked.stats.result import Inference
from yoked.stats.samples import Values
from yoked.stats.t_tests import one_sample_t, paired_t, student_t
from yoked.tasks.charts import MEANS_KEY, Sample, means_chart, twin_label
from yoked.tasks.columns import Model
from yoked.tasks.panels import HUMAN, Comparison, Figure, Panel, Table
from yoked.tasks.records import Learner, Summary
from yoked.tasks.seeds.columns import SeedMeasures, SeedTwinMeasures
from yoked.tasks.seeds.figures import ACCURACY, CHANCE, GROUP_TITLES, learner_colours
from yoked.tasks.seeds.measures import Array
from yoked.tasks.seeds.results.published import PUBLISHED_MEANS, PUBLISHED_TESTS
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import CONDITIONS
from yoked.tasks.seeds.twin_settings import twin_specs

_PEOPLE = "People"
EVERYONE = "all"


class Cohort:
    """The people of a sample, or all their twins of one kind."""

    def __init__(
        self, name: str, label: str, model: type[Model], members: Sequence[tuple[str, Summary]]
    ) -> None:
        self.name, self.label, self.model = name, label, model
        self.summaries = {
            group: [summary for condition, summary in members if group in (condition, EVERYONE)]
            for group in (*CONDITIONS, EVERYONE)
        }
        names = list(model.model_fields)
        self._columns = {measure: index for index, measure in enumerate(names)}
        self._values = {
            group: np.array(
                [list(map(summary.measures.get, names)) for summary in self.summaries[group]],
                dtype=np.float64,
            ).reshape(-1, len(names))
            for group in CONDITIONS
        }
        self._values[EVERYONE] = np.concatenate(list(self._values.values()))

    def values(self, measure: str, group: str = EVERYONE) -> Array:
        return self._values[group][:, self._columns[measure]]

    def sample(self, measure: str, group: str, *, at: str, facet: str = "") -> Sample:
        published = PUBLISHED_MEANS.get((measure, group)) if self.name == HUMAN else None
        values = self.values(measure, group)
        return Sample(values=values, group=at, series=self.label, facet=facet, published=published)

    def between_groups(self, measure: str, title: str) -> Iterator[Comparison]:
        test = student_t(self.values(measure, "different"), self.values(measure, "same"))
        return self._report(f"{measure}_by_group", f"{title}: different − same", test)

    def within(self, name: str, title: str, first: str, second: str) -> Iterator[Comparison]:
        return self._report(name, title, paired_t(self.values(first), self.values(second)))

    def against_chance(self, measure: str, title: str) -> Iterator[Comparison]:
        test = one_sample_t(self.values(measure), 0.5)
        return self._report(f"{measure}_against_chance", f"{title} against chance", test)

    def anova(
        self, name: str, title: str, factors: Mapping[str, int], measures: Sequence[str]
    ) -> Iterator[Comparison]:
        """`factors` gives each within factor's levels. In `measures`, the last varies fastest."""
        columns = [self._columns[measure] for measure in measures]
        groups = [self._values[g][:, columns].reshape(-1, *factors.values()) for g in CONDITIONS]
        effects = mixed_anova(groups, between="group", within=list(factors)) or {}
        for effect, test in effects.items():
            slug = effect.replace(" × ", "_by_")
            yield from self._report(f"{name}_anova_{slug}", f"{title}: {effect}", test)

    def _report(self, name: str, title: str, test: Inference | None) -> Iterator[Comparison]:
        if test is not None:
            published = PUBLISHED_TESTS.get(name, "") if self.name == HUMAN else ""
            title = title if self.name == HUMAN else f"{self.label}. {title}"
            yield Comparison(
                learner=self.name, name=name, title=title, inference=test, published=published
            )


class Study:
    def __init__(self, settings: SeedsSettings, learners: Sequence[Learner]) -> None:
        self.settings = settings
        self.colours = learner_colours(settings, _PEOPLE)
        self.tested = bool(
            settings.lengths.test_repetitions or settings.lengths.second_test_repetitions
        )
        self.people = Cohort(
            HUMAN, _PEOPLE, SeedMeasures, [(one.condition, one.summary) for one in learners]
        )
        self.twins = [
            Cohort(
                spec.key,
                twin_label(spec),
                SeedTwinMeasures,
                [(one.condition, one.twins[spec.key]) for one in learners if spec.key in one.twins],
            )
            for spec in twin_specs(settings.twins)
        ]
        self.everyone = [self.people, *self.twins]
        self.learners = [cohort for cohort in self.everyone if not cohort.name.startswith("linear")]
        """Without the control, which learns nothing that could be broken down."""

    def accuracy_figure(
        self,
        name: str,
        title: str,
        samples: Sequence[Sample],
        *,
        x_title: str | None = None,
        caption: str = "",
    ) -> Figure:
        spec = means_chart(
            samples,
            y_title=ACCURACY,
            x_title=x_title,
            colours=self.colours,
            y_domain=accuracy_range([sample.values for sample in samples]),
            y_guides=CHANCE,
        )
        return Figure(name=name, title=title, caption=f"{caption} {MEANS_KEY}".strip(), spec=spec)

    def split_figure(
        self, name: str, title: str, measures: Mapping[str, str], caption: str = ""
    ) -> Figure:
        """Some accuracies, by their labels, side by side within each group."""
        samples = [
            cohort.sample(measure, group, at=label, facet=f"{group_title} structure")
            for group, group_title in GROUP_TITLES.items()
            for label, measure in measures.items()
            for cohort in self.learners
        ]
        return self.accuracy_figure(name, title, samples, caption=caption)

    def panel(
        self,
        name: str,
        title: str,
        *,
        note: str = "",
        figures: Sequence[Figure] = (),
        tables: Sequence[Table] = (),
        comparisons: Sequence[Comparison] | None = None,
    ) -> Panel:
        """`comparisons` is None for a panel that has no tests to wait for."""
        sizes = {group: len(self.people.summaries[group]) for group in CONDITIONS}
        if not any(sizes.values()):
            waiting_for = "This needs someone who has finished and is included."
            return Panel(name=name, title=title, note=note, waiting_for=waiting_for)
        waiting_for = ""
        if comparisons is not None and min(sizes.values()) < 2:
            waiting_for = (
                "Comparisons need two finished sessions in each group "
                f"(so far {sizes['same']} same, {sizes['different']} different)."
            )
        elif comparisons is not None and not comparisons:
            waiting_for = "The tests need scores that vary between participants."
        return Panel(
            name=name,
            title=title,
            note=note,
            figures=figures,
            tables=tables,
            comparisons=comparisons or (),
            waiting_for=waiting_for,
        )


def accuracy_range(drawn: Sequence[Values]) -> tuple[float, float]:
    """Up to 1, from the round number under the lowest value drawn."""
    lowest = np.fmin.reduce(np.concatenate([[0.4], *drawn]))
    return float(np.floor(lowest * 10) / 10), 1
