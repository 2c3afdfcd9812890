"""The paper's kinds of test, on any cohort."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from yoked.stats.anova import mixed_anova
from yoked.stats.t_tests import one_sample_t, paired_t, student_t
from yoked.tasks.cohorts import Cohort
from yoked.tasks.panels import Comparison


def between_groups(cohort: Cohort, measure: str, title: str) -> list[Comparison]:
    test = student_t(cohort.values(measure, "different"), cohort.values(measure, "same"))
    return cohort.report(f"{measure}_by_group", f"{title}, different − same", test)


def within(cohort: Cohort, name: str, title: str, first: str, second: str) -> list[Comparison]:
    return cohort.report(name, title, paired_t(cohort.values(first), cohort.values(second)))


def against_chance(cohort: Cohort, measure: str, title: str) -> list[Comparison]:
    test = one_sample_t(cohort.values(measure), 0.5)
    return cohort.report(f"{measure}_against_chance", f"{title} against chance", test)


def anova(
    cohort: Cohort, stage: str, factors: Mapping[str, int], measures: Sequence[str]
) -> Iterator[Comparison]:
    """`factors` gives each within factor's levels. In `measures`, the last varies fastest."""
    groups = [
        np.transpose([cohort.values(each, group) for each in measures]).reshape(
            -1, *factors.values()
        )
        for group in cohort.conditions
    ]
    for effect, test in (mixed_anova(groups, between="group", within=list(factors)) or {}).items():
        name = f"{stage}_anova_{effect.replace(' × ', '_by_')}"
        yield from cohort.report(name, f"{stage} ANOVA, {effect}", test)
