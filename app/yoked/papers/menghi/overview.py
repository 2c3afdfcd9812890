"""Response times, the exclusion rule's strength, and every measure in tables."""

import re

from yoked.papers.menghi.comparisons import between_groups, within
from yoked.papers.menghi.figures import beside_published, groups
from yoked.papers.menghi.published import MEANS_IN_WORDS
from yoked.printing import capitalised
from yoked.stats.samples import complete_cases
from yoked.tasks.cohorts import Cohort, Cohorts
from yoked.tasks.panels import Panel, Table
from yoked.tasks.seeds.columns import SeedMeasures, SeedTwinMeasures
from yoked.tasks.seeds.exclusion import guesser_pass_rate, rule_in_words

_MEASURES = SeedMeasures.model_fields | SeedTwinMeasures.model_fields
_TOPICS = {
    "Overall": "(training|test|conceptual|spatial)_accuracy|missed_share",
    "Training in detail": "training_.+_accuracy",
    "Tests in detail": "test_.+_accuracy",
    "Navigation": "navigation.*_accuracy",
    "Response times": ".+_rt_ms",
    "Representational similarity": "rsa_.+",
}


def response_times(sample: Cohorts) -> Panel:
    people = sample.people
    kinds = ["training", *(["test"] if sample.settings.tested else []), "conceptual", "spatial"]
    samples = [
        people.sample(f"{kind}_rt_ms", group, at=capitalised(kind), facet=f"{title} structure")
        for group, title in groups(sample).items()
        for kind in [*kinds, "repeat", "switch"]
    ]
    title = "Each person's median response time"
    caption = "By phase, by task, and after the same or the other seed."
    figure = sample.figure(
        "response-times",
        title,
        samples,
        caption,
        y_title="Response time (ms)",
        legend=False,
        width=370,
    )
    return sample.panel(
        "response-times",
        "Response times",
        figures=[figure],
        comparisons=[
            *between_groups(people, "training_rt_ms", "training response time"),
            *between_groups(people, "test_rt_ms", "test response time"),
            *within(
                people,
                "switch_cost_ms",
                "response time, switch − repeat",
                "switch_rt_ms",
                "repeat_rt_ms",
            ),
        ],
    )


def guessing(sample: Cohorts) -> Panel:
    """It needs no data, so that the rule's strength is seen before anyone is recruited."""
    note = "Nobody is excluded for low accuracy."
    if sample.settings.threshold_for_each_seed != 0:
        note = (
            f"Anyone {rule_in_words(sample.settings)} is excluded. A missed trial counts as wrong. "
            f"Someone who only guesses passes {100 * guesser_pass_rate(sample.settings):.3g}% of "
            "the time. The rule selects on the outcome: it raises the means, and takes more people "
            "from a group that does worse. The Sample panel gives the exclusions by group. Read "
            "the results both with and without them."
        )
    return Panel(name="guessing", title="The exclusion rule", note=note)


def all_measures(sample: Cohorts) -> Panel:
    tables = [
        _table_of(sample, [name for name in _MEASURES if re.fullmatch(pattern, name)], title)
        for title, pattern in _TOPICS.items()
    ]
    published = "" if sample.departures else MEANS_IN_WORDS
    panel = sample.panel(
        "measures",
        "All measures",
        note=f"Means, with SDs in brackets. {published}".strip(),
        tables=[table for table in tables if table],
    )
    return beside_published(sample, panel)


def _table_of(sample: Cohorts, measures: list[str], title: str) -> Table | None:
    """Without the learners who have none of the measures, and the measures that nobody has."""
    columns = [
        (cohort, group)
        for cohort in [sample.people, *sample.twins]
        if any(map(cohort.count, measures))
        for group in groups(sample)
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
        rows=[["n", *(str(len(cohort.groups[group])) for cohort, group in columns)], *rows],
        folded=title != "Overall",
    )


def _mean_and_sd(cohort: Cohort, group: str, measure: str) -> str | None:
    values = complete_cases(cohort.values(measure, group))
    if not len(values):
        return None
    digits = 0 if measure.endswith("_ms") else 3
    spread = f" ({values.std(ddof=1):.{digits}f})" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"
