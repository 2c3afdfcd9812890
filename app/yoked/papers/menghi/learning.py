"""What was learnt: in training, in the tests, and in navigation."""

from collections.abc import Iterator

import numpy as np

from yoked.papers.menghi.comparisons import against_chance, anova, between_groups, within
from yoked.papers.menghi.figures import (
    ACCURACY,
    CHANCE,
    DOMAIN_TITLES,
    TWINS_NOTE,
    accuracy_figure,
    accuracy_range,
    beside_published,
    groups,
    learners,
    split_figure,
)
from yoked.printing import capitalised
from yoked.tasks.charts import Curve, curve_chart
from yoked.tasks.cohorts import Cohort, Cohorts
from yoked.tasks.panels import Comparison, Figure, Panel
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import BANDS, DOMAINS, most_right_by_quadrants
from yoked.tasks.terms import passes_in_words

_QUARTERS = [f"training_q{quarter}_accuracy" for quarter in range(1, 5)]
_MOST_BY_QUADRANTS = 0.8


def training(sample: Cohorts) -> Panel:
    seeds = {title: f"training_{domain}_accuracy" for domain, title in DOMAIN_TITLES.items()}
    panel = sample.panel(
        "training",
        "Training",
        note="In the paper, people whose two seeds shared a rule learnt more slowly than those "
        f"whose rules differed. {TWINS_NOTE}",
        figures=[
            _by_group(
                sample, "training", "Accuracy in training", "training_accuracy", _passes(sample)
            ),
            split_figure(sample, "training-by-task", "Training, by task", seeds),
            _learning_curves(sample),
        ],
        comparisons=[test for cohort in learners(sample) for test in _training_tests(cohort)],
    )
    return beside_published(sample, panel)


def generalisation(sample: Cohorts) -> Panel:
    novelty = {
        "Old": "test_old_accuracy",
        "New: trained with\nthe other seed": "test_other_domain_accuracy",
        "New to\nboth seeds": "test_unseen_accuracy",
    }
    titles = groups(sample)
    old_and_new = [
        cohort.sample(f"test_{kind}_accuracy", group, at=title, facet=f"{capitalised(kind)} items")
        for kind in ("old", "new")
        for group, title in [*titles.items(), *[(None, "Both")] * (len(titles) > 1)]
        for cohort in learners(sample)
    ]
    figures = [
        _by_group(sample, "test", "Accuracy in the tests", "test_accuracy"),
        accuracy_figure(sample, "test-old-new", "Old and new items", old_and_new),
        split_figure(sample, "test-novelty", "The two kinds of new item", novelty),
    ]
    lengths = sample.settings.lengths
    if lengths.test_repetitions and lengths.second_test_repetitions:
        tests = {"Before\nnavigation": "test_1_accuracy", "After\nnavigation": "test_2_accuracy"}
        figures.append(split_figure(sample, "test-sessions", "First and second test", tests))
    panel = sample.panel(
        "test",
        "Test and generalisation",
        note="Old items were trained with the same seed. No feedback is given, and the twins no "
        f"longer learn.{_shortcut(sample.settings)}",
        figures=figures,
        comparisons=[
            *(test for cohort in learners(sample) for test in _generalisation_tests(cohort)),
            *(
                test
                for cohort in [sample.people, *sample.twins]
                for test in against_chance(cohort, "test_new_accuracy", "test, new items")
            ),
        ],
    )
    return beside_published(sample, panel)


def navigation(sample: Cohorts) -> Panel:
    people = sample.people
    seeds = {f"navigation_{domain}_accuracy": title for domain, title in DOMAIN_TITLES.items()}
    samples = [
        people.sample(measure, group, at=title, facet=facet)
        for measure, facet in ({"navigation_accuracy": "Both seeds"} | seeds).items()
        for group, title in groups(sample).items()
    ]
    return sample.panel(
        "navigation",
        "Navigation",
        note="Grow and die are asked for equally often, so planting without regard to the goal "
        "scores one half. Twins do not navigate, and the paper leaves this phase unanalysed.",
        figures=[accuracy_figure(sample, "navigation", "Seeds planted as asked", samples)],
        comparisons=[
            *against_chance(people, "navigation_accuracy", "navigation"),
            *between_groups(people, "navigation_accuracy", "navigation"),
        ],
    )


def _shortcut(settings: SeedsSettings) -> str:
    """For a study's own test items, or the former defaults, if they do not need the band."""
    items, width = settings.stimuli.test, settings.band_half_width
    right = max(most_right_by_quadrants(items, band, width) for band in BANDS)
    if right <= _MOST_BY_QUADRANTS * len(items):
        return ""
    return (
        f" A rule by quadrants gets {right} of this study's {len(items)} test items right, so high "
        "accuracy does not show that anyone learnt the band."
    )


def _training_tests(cohort: Cohort) -> Iterator[Comparison]:
    yield from anova(cohort, "training")
    yield from _between_seeds(cohort, "training")
    yield from between_groups(cohort, "training_accuracy", "training")
    yield from within(
        cohort,
        "training_last_minus_first",
        "training, last − first quarter",
        _QUARTERS[-1],
        _QUARTERS[0],
    )


def _generalisation_tests(cohort: Cohort) -> Iterator[Comparison]:
    yield from anova(cohort, "test")
    yield from _between_seeds(cohort, "test")
    yield from between_groups(cohort, "test_accuracy", "test, all items")
    yield from between_groups(cohort, "test_old_accuracy", "test, old items")
    yield from between_groups(cohort, "test_new_accuracy", "test, new items")
    yield from within(
        cohort,
        "test_old_minus_new",
        "test, old − new items",
        "test_old_accuracy",
        "test_new_accuracy",
    )
    yield from within(
        cohort,
        "test_other_domain_minus_unseen",
        "test, trained with the other seed − new to both",
        "test_other_domain_accuracy",
        "test_unseen_accuracy",
    )


def _between_seeds(cohort: Cohort, stage: str) -> list[Comparison]:
    """For a study with one group, which has no mixed ANOVA to give the effect of the task."""
    if len(cohort.conditions) > 1:
        return []
    name, title = f"{stage}_conceptual_minus_spatial", f"{stage}, conceptual − spatial"
    return within(cohort, name, title, *(f"{stage}_{domain}_accuracy" for domain in DOMAINS))


def _by_group(sample: Cohorts, name: str, title: str, measure: str, caption: str = "") -> Figure:
    samples = [
        cohort.sample(measure, group, at=group_title)
        for group, group_title in groups(sample).items()
        for cohort in [sample.people, *sample.twins]
    ]
    return accuracy_figure(sample, name, title, samples, caption=caption)


def _passes(sample: Cohorts) -> str:
    """Without it, a twin that repeats its training would seem to learn faster than people."""
    twins = [cohort.twin for cohort in learners(sample) if cohort.twin]
    return " ".join(
        f"The {twin.name} twin's accuracy is its mean over {passes}, while a person has one."
        for twin in twins
        if (passes := passes_in_words(twin))
    )


def _learning_curves(sample: Cohorts) -> Figure:
    curves = []
    for group, group_title in groups(sample).items():
        for domain in DOMAINS:
            for cohort in learners(sample):
                values = [one.detail["curves"][domain] for one in cohort.groups[group]]
                # A sample that pools designs may hold curves too short to have every point.
                points = max(map(len, values), default=0)
                curves.append(
                    Curve(
                        x=((np.arange(points) + 0.5) * 100 / max(points, 1)).tolist(),
                        values=[curve for curve in values if len(curve) == points],
                        series=cohort.label,
                        facet=f"{group_title}: {domain}",
                        of_people=cohort.twin is None,
                    )
                )
    return Figure(
        name="learning-curves",
        title="Learning curves",
        caption="Means with 95% intervals, over each seed's own trials. A twin's training covers "
        "all of its passes.",
        spec=curve_chart(
            curves,
            x_title="Training done (%)",
            y_title=ACCURACY,
            colours=sample.colours,
            x_domain=(0, 100),
            y_domain=accuracy_range(curves),
            y_guides=CHANCE,
            width=160,
        ),
    )
