"""The people, or one kind of twin, of a sample, and their measures by condition."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yoked.stats.result import Inference
from yoked.stats.samples import mean_with_margin
from yoked.tasks.charts import HUMAN_COLOUR, Guide, Sample, means_chart, twin_label
from yoked.tasks.panels import HUMAN, Comparison, Table
from yoked.tasks.plants.measures import failed_b
from yoked.tasks.plants.palette import twin_colour
from yoked.tasks.plants.results.published import MEANS, TESTS
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.twin_specs import TWINS
from yoked.tasks.records import Json, Learner, Summary


@dataclass(frozen=True, kw_only=True)
class Cohort:
    key: str
    """`human`, or a twin's key."""
    label: str
    colour: str
    by_condition: Mapping[str, Sequence[Summary]]

    @property
    def size(self) -> int:
        return sum(map(len, self.by_condition.values()))

    def values(self, measure: str, condition: str) -> list[Any]:
        return measured(self.compared(measure, condition), measure)

    def compared(self, measure: str, condition: str) -> Sequence[Summary]:
        summaries = self.by_condition.get(condition, ())
        if measure != "interference" or self.key != HUMAN:
            return summaries
        return [summary for summary in summaries if not failed_b(summary.measures)]

    def details(self, name: str, condition: str) -> list[Any]:
        return detailed(self.by_condition.get(condition, ()), name)

    def compare(
        self, name: str, title: str, inference: Inference | None, *, who: str = ""
    ) -> list[Comparison]:
        """Nothing, for a test that could not be made."""
        if inference is None:
            return []
        published = TESTS.get((self.key, name), "")
        return [
            Comparison(
                learner=self.key,
                name=name,
                title=f"{who or self.label}: {title}",
                inference=inference,
                published=published,
            )
        ]


def measured(summaries: Iterable[Summary], measure: str) -> list[Any]:
    return [value for each in summaries if (value := each.measures.get(measure)) is not None]


def detailed(summaries: Iterable[Summary], name: str) -> list[Any]:
    return [summary.detail[name] for summary in summaries if name in summary.detail]


def people_cohort(settings: PlantSettings, learners: Sequence[Learner]) -> Cohort:
    groups = _by_condition(settings, learners, lambda learner: learner.summary)
    return Cohort(key=HUMAN, label="People", colour=HUMAN_COLOUR, by_condition=groups)


def twin_cohort(settings: PlantSettings, learners: Sequence[Learner], key: str) -> Cohort:
    twin = next(twin for twin in TWINS if twin.key == key)
    groups = _by_condition(settings, learners, lambda learner: learner.twins.get(key))
    return Cohort(key=key, label=twin_label(twin), colour=twin_colour(twin), by_condition=groups)


def _by_condition(
    settings: PlantSettings, learners: Sequence[Learner], pick: Callable[[Learner], Summary | None]
) -> dict[str, list[Summary]]:
    return {
        condition: [
            summary
            for learner in learners
            if learner.condition == condition and (summary := pick(learner))
        ]
        for condition in settings.conditions
    }


def palette(cohorts: Iterable[Cohort]) -> dict[str, str]:
    return {cohort.label: cohort.colour for cohort in cohorts}


def condition_means_chart(
    cohorts: Sequence[Cohort],
    measure: str,
    *,
    y_title: str,
    y_domain: Sequence[float] | None = None,
    y_guides: Sequence[Guide] = (),
) -> Json:
    """A facet for each cohort, with the conditions along its x axis."""
    samples = [
        Sample(
            values=cohort.values(measure, condition),
            group=condition.capitalize(),
            series=cohort.label,
            facet=cohort.label,
            published=MEANS.get((cohort.key, measure, condition)),
        )
        for cohort in cohorts
        for condition in _conditions_with(cohorts, measure)
    ]
    return means_chart(
        samples, y_title=y_title, y_domain=y_domain, y_guides=y_guides, colours=palette(cohorts)
    )


def means_table(cohorts: Sequence[Cohort], measure: str, title: str) -> Table:
    conditions = _conditions_with(cohorts, measure)
    return Table(
        name=measure,
        title=f"{title}: mean ± half its 95% interval",
        header=["Learner", *(condition.capitalize() for condition in conditions)],
        rows=[
            [cohort.label, *(mean_text(cohort.values(measure, each)) for each in conditions)]
            for cohort in cohorts
        ],
    )


def mean_text(values: Sequence[float]) -> str | None:
    if not values:
        return None
    mean, margin, n = mean_with_margin(np.asarray(values, dtype=np.float64))
    spread = f" ± {margin:.3f}" if n > 1 else ""
    return f"{mean:z.3f}{spread} (n = {n})".replace("-", "−")


def _conditions_with(cohorts: Sequence[Cohort], measure: str) -> list[str]:
    """Same has one rule only, so interference has no meaning there."""
    conditions = cohorts[0].by_condition
    return [each for each in conditions if (measure, each) != ("interference", "same")]
