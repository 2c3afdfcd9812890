"""Response times, the exclusion rule's strength, and every measure in tables."""

import re

from yoked.stats.samples import complete_cases
from yoked.tasks.charts import MEANS_KEY, means_chart
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.seeds.columns import SeedMeasures, SeedTwinMeasures
from yoked.tasks.seeds.figures import GROUP_TITLES
from yoked.tasks.seeds.measures import guesser_pass_rate
from yoked.tasks.seeds.results.cohorts import Cohort, Study

_MEASURES = SeedMeasures.model_fields | SeedTwinMeasures.model_fields
_TOPICS = {
    "Overall": "(training|test|conceptual|spatial)_accuracy|missed_share",
    "Training in detail": "training_.+_accuracy",
    "Tests in detail": "test_.+_accuracy",
    "Navigation": "navigation.*_accuracy",
    "Response times": ".+_rt_ms",
    "Representational similarity": "rsa_.+",
}


def response_times(study: Study) -> Panel:
    people = study.people
    kinds = ["training", *(["test"] if study.tested else []), "conceptual", "spatial"]
    samples = [
        people.sample(f"{kind}_rt_ms", group, at=kind.capitalize(), facet=f"{title} structure")
        for group, title in GROUP_TITLES.items()
        for kind in [*kinds, "repeat", "switch"]
    ]
    figure = Figure(
        name="response-times",
        title="Each person's median response time",
        caption=f"By phase, by task, and after the same or the other seed. {MEANS_KEY}",
        spec=means_chart(
            samples, y_title="Response time (ms)", colours=study.colours, legend=False, width=370
        ),
    )
    return study.panel(
        "response-times",
        "Response times",
        figures=[figure],
        comparisons=[
            *people.between_groups("training_rt_ms", "Training response time"),
            *people.between_groups("test_rt_ms", "Test response time"),
            *people.within(
                "switch_cost_ms", "Response time: switch − repeat", "switch_rt_ms", "repeat_rt_ms"
            ),
        ],
    )


def guessing(study: Study) -> Panel:
    """It needs no data, so that the rule's weakness is seen before anyone is recruited."""
    threshold, rate = study.settings.chance_threshold, guesser_pass_rate(study.settings)
    return Panel(
        name="guessing",
        title="The exclusion rule",
        note=f"Whoever is under {100 * threshold:g}% correct with both seeds, over training and "
        f"tests, is excluded. With this study's number of trials, someone who only guesses passes "
        f"{100 * rate:.3g}% of the time. The rule selects on the outcome: it raises the means, and "
        "takes more people from the group that does worse. Read the results both with and "
        "without exclusions.",
    )


def all_measures(study: Study) -> Panel:
    tables = [
        _table_of(study, [name for name in _MEASURES if re.fullmatch(pattern, name)], title)
        for title, pattern in _TOPICS.items()
    ]
    return study.panel(
        "measures",
        "All measures",
        note="Means, with SDs in brackets. Published, for people: training accuracy 0.604 (0.078) "
        "in the same group and 0.666 (0.077) in the different group, with 27 in each; new test "
        "items 0.66 overall.",
        tables=[table for table in tables if table],
    )


def _table_of(study: Study, measures: list[str], title: str) -> Table | None:
    """Without the learners who have none of the measures, and the measures that nobody has."""
    columns = [
        (cohort, group)
        for cohort in study.everyone
        if cohort.model.model_fields.keys() & measures
        for group in GROUP_TITLES
    ]
    rows = [
        [_MEASURES[measure].title, *cells]
        for measure in measures
        if any(cells := [_mean_and_sd(cohort, group, measure) for cohort, group in columns])
    ]
    if not rows:
        return None
    return Table(
        name=f"measures-{title.lower().replace(' ', '-')}",
        title=title,
        header=["Measure", *(f"{cohort.label}: {group}" for cohort, group in columns)],
        rows=[["n", *(str(len(cohort.summaries[group])) for cohort, group in columns)], *rows],
        folded=title != "Overall",
    )


def _mean_and_sd(cohort: Cohort, group: str, measure: str) -> str | None:
    if measure not in cohort.model.model_fields:
        return None
    values = complete_cases(cohort.values(measure, group))
    if not len(values):
        return None
    digits = 0 if measure.endswith("_ms") else 3
    spread = f" ({values.std(ddof=1):.{digits}f})" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"
