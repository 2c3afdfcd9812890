"""What was learnt: in training, in the tests, and in navigation."""

from collections.abc import Iterator

import numpy as np

from yoked.tasks.charts import Curve, curve_chart
from yoked.tasks.panels import Comparison, Figure, Panel
from yoked.tasks.seeds.figures import ACCURACY, CHANCE, DOMAIN_TITLES, GROUP_TITLES, TWINS_NOTE
from yoked.tasks.seeds.results.cohorts import EVERYONE, Cohort, Study, accuracy_range
from yoked.tasks.seeds.stimuli import DOMAINS

_QUARTERS = [f"training_q{quarter}_accuracy" for quarter in range(1, 5)]


def training(study: Study) -> Panel:
    seeds = {title: f"training_{domain}_accuracy" for domain, title in DOMAIN_TITLES.items()}
    return study.panel(
        "training",
        "Training",
        note="In the paper, people whose two seeds shared a rule learnt more slowly than those "
        f"whose rules differed. {TWINS_NOTE}",
        figures=[
            _by_group(study, "training", "Accuracy in training", "training_accuracy"),
            study.split_figure("training-by-task", "Training, by task", seeds),
            _learning_curves(study),
        ],
        comparisons=[test for cohort in study.learners for test in _training_tests(cohort)],
    )


def generalisation(study: Study) -> Panel:
    novelty = {
        "Old": "test_old_accuracy",
        "New: trained with\nthe other seed": "test_other_domain_accuracy",
        "New to\nboth seeds": "test_unseen_accuracy",
    }
    old_and_new = [
        cohort.sample(f"test_{kind}_accuracy", group, at=title, facet=f"{kind.capitalize()} items")
        for kind in ("old", "new")
        for group, title in (GROUP_TITLES | {EVERYONE: "Both"}).items()
        for cohort in study.learners
    ]
    figures = [
        _by_group(study, "test", "Accuracy in the tests", "test_accuracy"),
        study.accuracy_figure(
            "test-old-new", "Old and new items", old_and_new, x_title="Structure"
        ),
        study.split_figure("test-novelty", "The two kinds of new item", novelty),
    ]
    lengths = study.settings.lengths
    if lengths.test_repetitions and lengths.second_test_repetitions:
        tests = {"Before\nnavigation": "test_1_accuracy", "After\nnavigation": "test_2_accuracy"}
        figures.append(study.split_figure("test-sessions", "First and second test", tests))
    return study.panel(
        "test",
        "Test and generalisation",
        note="Old items were trained with the same seed. No feedback is given, and the twins no "
        "longer learn.",
        figures=figures,
        comparisons=[
            *(test for cohort in study.learners for test in _generalisation_tests(cohort)),
            *(
                test
                for cohort in study.everyone
                for test in cohort.against_chance("test_new_accuracy", "Test, new items")
            ),
        ],
    )


def navigation(study: Study) -> Panel:
    people = study.people
    seeds = {f"navigation_{domain}_accuracy": title for domain, title in DOMAIN_TITLES.items()}
    samples = [
        people.sample(measure, group, at=title, facet=facet)
        for measure, facet in ({"navigation_accuracy": "Both seeds"} | seeds).items()
        for group, title in GROUP_TITLES.items()
    ]
    return study.panel(
        "navigation",
        "Navigation",
        note="Grow and die are asked for equally often, so planting without regard to the goal "
        "scores one half. Twins do not navigate, and the paper leaves this phase unanalysed.",
        figures=[
            study.accuracy_figure(
                "navigation", "Seeds planted as asked", samples, x_title="Structure"
            )
        ],
        comparisons=[
            *people.against_chance("navigation_accuracy", "Navigation"),
            *people.between_groups("navigation_accuracy", "Navigation"),
        ],
    )


def _training_tests(cohort: Cohort) -> Iterator[Comparison]:
    by_seed = [f"training_{domain}_accuracy" for domain in DOMAINS]
    yield from cohort.anova("training", "Training ANOVA", {"task": 2}, by_seed)
    yield from cohort.between_groups("training_accuracy", "Training")
    yield from cohort.within(
        "training_last_minus_first", "Training: last − first quarter", _QUARTERS[-1], _QUARTERS[0]
    )


def _generalisation_tests(cohort: Cohort) -> Iterator[Comparison]:
    cells = [f"test_{domain}_{kind}_accuracy" for domain in DOMAINS for kind in ("old", "new")]
    yield from cohort.anova("test", "Test ANOVA", {"task": 2, "novelty": 2}, cells)
    yield from cohort.between_groups("test_accuracy", "Test, all items")
    yield from cohort.between_groups("test_old_accuracy", "Test, old items")
    yield from cohort.between_groups("test_new_accuracy", "Test, new items")
    yield from cohort.within(
        "test_old_minus_new", "Test: old − new items", "test_old_accuracy", "test_new_accuracy"
    )
    yield from cohort.within(
        "test_other_domain_minus_unseen",
        "Test: trained with the other seed − new to both",
        "test_other_domain_accuracy",
        "test_unseen_accuracy",
    )


def _by_group(study: Study, name: str, title: str, measure: str) -> Figure:
    samples = [
        cohort.sample(measure, group, at=group_title)
        for group, group_title in GROUP_TITLES.items()
        for cohort in study.everyone
    ]
    return study.accuracy_figure(name, title, samples, x_title="Structure")


def _learning_curves(study: Study) -> Figure:
    curves = []
    for group, group_title in GROUP_TITLES.items():
        for domain in DOMAINS:
            for cohort in study.learners:
                values = [one.detail["curves"][domain] for one in cohort.summaries[group]]
                # A sample that pools designs may hold curves too short to have every point.
                points = max(map(len, values), default=0)
                curves.append(
                    Curve(
                        x=((np.arange(points) + 0.5) * 100 / max(points, 1)).tolist(),
                        values=[curve for curve in values if len(curve) == points],
                        series=cohort.label,
                        facet=f"{group_title}: {domain}",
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
            colours=study.colours,
            x_domain=(0, 100),
            y_domain=accuracy_range([np.mean(c.values, axis=0) for c in curves if len(c.values)]),
            y_guides=CHANCE,
            width=160,
        ),
    )
