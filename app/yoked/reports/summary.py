"""What the results open with: the main findings, and one figure.

The design decides which tests these are. How a test came out never does.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from yoked.printing import capitalised
from yoked.reports import findings
from yoked.reports.adaptive import taught_measures
from yoked.tasks.cohorts import Cohort, Contrast, is_companion
from yoked.tasks.defaults import numeric_measures
from yoked.tasks.panels import HUMAN, Comparison, Figure, Finding, Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

SUMMARY = "summary"

_MOST_MEASURES = _MOST_CLAUSES = 3
_ENOUGH_TESTS = 4
_FEW_PEOPLE = 20


class _Test(NamedTuple):
    comparison: Comparison
    panel: Panel


class _Topic(NamedTuple):
    """A measure, with the tests of it that are put into words."""

    measure: str
    title: str
    tests: Sequence[_Test]


def summary_panel(
    task: AnyTask, twins: Sequence[Twin], people: Cohort, panels: Sequence[Panel]
) -> Panel:
    """The first of `panels` is about the sample."""
    gists = [Finding(panel.gist, panel=panel.name) for panel in panels if panel.gist]
    if not people:
        return Panel(name=SUMMARY, title="Summary", findings=gists)
    tests = [_Test(each, panel) for panel in panels for each in panel.comparisons]
    on_people = [each for each in tests if each.comparison.learner == HUMAN]
    topics = _topics(task, people, _main_tests(task, on_people))
    told = [each for topic in topics for each in topic.tests]
    found = [each for topic in topics for each in _findings(task, people, topic)]
    if told:
        found += _of_twins(task, twins, next(each for each in topics if each.tests), tests)
    else:
        told = on_people[:_MOST_CLAUSES]
        found += [findings.titled_finding(test, panel.name) for test, panel in told]
    # A test's own panel has the figure that goes with it.
    sources = [*(each.panel for each in told), *panels[1:]]
    return Panel(
        name=SUMMARY,
        title="Summary",
        findings=[*gists[:1], *found, *gists[1:], *_cautions(people, told, len(on_people))],
        figures=_one_figure(sources, topics[0].measure if topics else ""),
    )


def _main_tests(task: AnyTask, tests: Sequence[_Test]) -> list[_Test]:
    """Those that the study was planned round, or else the task's main ones, or else any."""
    tests = [each for each in tests if each.comparison.contrast]
    names = {each.name for each in task.tests_to_plan()}
    leading = [each for each in tests if each.comparison.leads]
    return (
        [each for each in leading if each.panel is leading[0].panel]
        or [each for each in tests if each.comparison.name in names]
        or tests
    )


def _topics(task: AnyTask, people: Cohort, tests: Sequence[_Test]) -> list[_Topic]:
    by_measure: dict[str, list[_Test]] = {}
    for each in tests:
        by_measure.setdefault(_contrast(each).measure, []).append(each)
    titles = numeric_measures(task.measures_model) | dict(task.headlines())
    own = [each.measure for each in task.contrasts()]
    taught = taught_measures(task)
    ranked = [*taught, *task.headlines(), *by_measure, *own]
    if not any(map(people.count, ranked)):
        ranked = list(titles)
    # Groups that cannot be compared are described, and so is what adaptive blocks were to teach.
    described = ranked if not tests or len(people.conditions) == 1 else taught
    topics: list[_Topic] = []
    for measure in dict.fromkeys(ranked):
        has_mean = any(people.count(measure, each) > 1 for each in people.conditions)
        room = len(topics) < _MOST_MEASURES and sum(len(t.tests) for t in topics) < _ENOUGH_TESTS
        if room and (measure in by_measure or (measure in described and has_mean)):
            title = titles.get(measure) or capitalised(measure.replace("_", " "))
            # A title is the subject of a sentence, which a comma would cut short.
            title = re.sub(r", (.+)", r" (\1)", title)
            topics.append(_Topic(measure, title, _telling(task, by_measure.get(measure, []))))
    return topics


def _telling(task: AnyTask, tests: Sequence[_Test]) -> Sequence[_Test]:
    """Differences are plainer than ANOVAs, if a few of them cover all the groups."""
    assigned = [each for each in tests if not task.subgroups.keys() & _contrast(each).groups]
    tests = assigned or tests
    differences = [each for each in tests if each.comparison.inference.statistic_name == "t"]
    anovas = [each for each in tests if each not in differences]
    covered = {group for each in differences for group in _contrast(each).groups}
    enough = all(covered >= {*_contrast(each).groups} for each in anovas)
    if not anovas or (differences and enough and len(differences) <= _MOST_CLAUSES):
        return differences[:_MOST_CLAUSES]
    main_effects = [each for each in anovas if len(_contrast(each).effect) == 1]
    return anovas if len(anovas) <= _MOST_CLAUSES else main_effects or anovas[:_MOST_CLAUSES]


def _contrast(test: _Test) -> Contrast:
    assert test.comparison.contrast
    return test.comparison.contrast


def _findings(task: AnyTask, people: Cohort, topic: _Topic) -> Iterator[Finding]:
    """An ANOVA has no direction, so the means of the same people go before it."""
    tests, n = [each.comparison for each in topic.tests], people.count(topic.measure)
    if all(each.inference.statistic_name == "F" and each.inference.n == n for each in tests[:1]):
        yield Finding(findings.means_in_words(task, people, topic.measure, topic.title))
    if tests:
        yield findings.tests_finding(task, topic.title, tests, topic.tests[0].panel.name)


def _of_twins(
    task: AnyTask, twins: Sequence[Twin], topic: _Topic, tests: Sequence[_Test]
) -> list[Finding]:
    """The topic's first test, for the twins that are drawn beside people."""
    first, panel = topic.tests[0]
    same = {test.learner: test for test, _ in tests if test.name == first.name and test.contrast}
    own = [(twin.name, same[twin.key]) for twin in twins if is_companion(twin) and twin.key in same]
    return [findings.twins_finding(task, topic.title, own, panel.name)] if own else []


def _cautions(people: Cohort, told: Sequence[_Test], on_people: int) -> list[Finding]:
    sizes = {each: len(people.groups[each]) for each in people.conditions}
    fewest, sentences = min(sizes.values()), []
    if len(people) == 1:
        sentences.append("One person is too few for an estimate with an interval.")
    if len(sizes) > 1 and fewest < 2:
        so_far = ", ".join(f"{size} in {capitalised(name)}" for name, size in sizes.items())
        sentences.append(f"Comparing groups needs two people in each, and there are {so_far}.")
    if 1 < min((each.comparison.inference.n for each in told), default=fewest) < _FEW_PEOPLE:
        sentences.append("An estimate from so few people is rough.")
    if on_people > len(told) > 0:
        sentences.append(
            f"This summary gives {len(told)} of the {on_people} tests on people, chosen by the "
            "design and not by how they came out."
        )
    if told:
        sentences.append(
            "Nothing is corrected for multiple comparisons. Every interval is two-sided, and one "
            "that includes zero does not rule out an effect."
        )
    return [Finding(" ".join(sentences))] if sentences else []


def _one_figure(panels: Sequence[Panel], measure: str) -> list[Figure]:
    """From the first panel that has any: the one that is named for the measure, or its first."""
    figures = next((panel.figures for panel in panels if panel.figures), ())
    named = [each for each in figures if measure and each.name.endswith(measure.replace("_", "-"))]
    return [replace(each, name=SUMMARY) for each in (*named, *figures)[:1]]
