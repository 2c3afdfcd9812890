"""The paper's kinds of test, on any cohort."""

from collections.abc import Iterator
from itertools import combinations

from yoked.stats.t_tests import paired_t
from yoked.tasks.cohorts import Cohort, Contrast
from yoked.tasks.panels import Comparison
from yoked.tasks.seeds.stimuli import CONDITIONS, DOMAINS

_ANOVAS = {
    "training": ({"task": 2}, [f"training_{domain}_accuracy" for domain in DOMAINS]),
    "test": (
        {"task": 2, "novelty": 2},
        [f"test_{domain}_{kind}_accuracy" for domain in DOMAINS for kind in ("old", "new")],
    ),
}


def main_tests(*, tested: bool) -> Iterator[Contrast]:
    """As the results make and name them."""
    yield from _terms("training")
    yield _by_group("training_accuracy", "training")
    if tested:
        yield from _terms("test")
        yield _by_group("test_old_accuracy", "test, old items")
        yield _by_group("test_new_accuracy", "test, new items")
        yield _above_chance("test_new_accuracy", "test, new items")


def between_groups(cohort: Cohort, measure: str, title: str) -> list[Comparison]:
    return list(cohort.test(_by_group(measure, title)))


def within(cohort: Cohort, name: str, title: str, first: str, second: str) -> list[Comparison]:
    return cohort.report(name, title, paired_t(cohort.values(first), cohort.values(second)))


def against_chance(cohort: Cohort, measure: str, title: str) -> list[Comparison]:
    return list(cohort.test(_above_chance(measure, title)))


def anova(cohort: Cohort, stage: str) -> Iterator[Comparison]:
    return cohort.test(*_terms(stage))


def _by_group(measure: str, title: str) -> Contrast:
    name, groups = f"{measure}_by_group", ("different", "same")
    return Contrast(name, f"{title}, different − same", measure, groups)


def _above_chance(measure: str, title: str) -> Contrast:
    name = f"{measure}_against_chance"
    return Contrast(name, f"{title} against chance", measure, CONDITIONS, against=0.5)


def _terms(stage: str) -> Iterator[Contrast]:
    factors, measures = _ANOVAS[stage]
    sets = (own for size in range(len(factors) + 1) for own in combinations(factors, size))
    for term in (" × ".join(each) for own in sets for each in (own, ("group", *own)) if each):
        yield Contrast(
            f"{stage}_anova_{term.replace(' × ', '_by_')}",
            f"{stage} ANOVA, {term}",
            f"{stage}_accuracy",
            CONDITIONS,
            None,
            within=factors,
            repeated=measures,
            term=term,
        )
