"""A study's main tests in sentences. Nothing is tested here: the tests are the panels' own."""

from collections.abc import Iterable, Sequence

from yoked.printing import capitalised
from yoked.reports.wording import format_cell, format_number, p_in_words
from yoked.stats.result import Inference
from yoked.stats.samples import mean_with_margin
from yoked.tasks.cohorts import Cohort, Contrast, measure_limits
from yoked.tasks.factors import arms_of, factors_of
from yoked.tasks.limits import kept_within
from yoked.tasks.panels import Comparison, Finding
from yoked.tasks.protocol import AnyTask

_MOST_MEANS = 4
_USUAL_ALPHA = 0.05


def tests_finding(task: AnyTask, title: str, tests: Sequence[Comparison], panel: str) -> Finding:
    """They are of one measure, and are all t-tests or all ANOVAs."""
    is_t = tests[0].inference.statistic_name == "t"
    opening = f"{title} was" if is_t else f"For {_lowered(title)}, the effect size (partial η²) was"
    clauses = [(_clause(task, each), each.inference) for each in tests]
    return _sentence(opening, clauses, panel)


def titled_finding(test: Comparison, panel: str) -> Finding:
    """For a test that says nothing of its measure and groups but in its title."""
    size = "the difference" if test.inference.statistic_name == "t" else "partial η²"
    clause = _estimate(test.inference), test.inference
    return _sentence(f"{test.title}: {size} was", [clause], panel)


def twins_finding(
    task: AnyTask, title: str, twins: Sequence[tuple[str, Comparison]], panel: str
) -> Finding:
    """One test, as it came out for the twins of each of these names."""
    contrast = twins[0][1].contrast
    assert contrast
    if twins[0][1].inference.statistic_name == "F":
        size = f"the effect size of {_effect(task, contrast)} on {_lowered(title)}"
    elif contrast.against is not None:
        size = f"{_lowered(title)} minus {contrast.against:g}"
    else:
        groups = (_group(task, each) for each in contrast.groups)
        size = f"{_lowered(title)} in {' minus that in '.join(groups)}"
    clauses = [
        (f"{_estimate(test.inference)} for the {name} twin", test.inference) for name, test in twins
    ]
    return _sentence(f"Among their twins, {size}{_scope(twins[0][1])} was", clauses, panel)


def means_in_words(task: AnyTask, people: Cohort, measure: str, title: str) -> str:
    """Of the groups in which two people have the measure. Of many, the lowest and the highest."""
    means, limits = [], measure_limits(task, measure)
    for group in people.conditions:
        mean, margin, n = (each.item() for each in mean_with_margin(people.values(measure, group)))
        where = f" in {capitalised(group)}" * (len(people.conditions) > 1)
        ends = (float(kept_within(end, limits)) for end in (mean - margin, mean + margin))
        interval = f"95% interval {' to '.join(map(format_cell, ends))}"
        if n > 1:
            spread = interval if margin else "no interval, since all had that value"
            means.append((mean, f"{format_cell(mean)}{where} ({spread}; n = {n:,})"))
    if len(means) <= _MOST_MEANS:
        return f"{title} averaged {_listed(words for _, words in means)}."
    lowest, highest = min(means)[1], max(means)[1]
    return f"Over {len(means)} groups, mean {_lowered(title)} ran from {lowest} to {highest}."


def _sentence(opening: str, clauses: Sequence[tuple[str, Inference]], panel: str) -> Finding:
    plain, judged = (
        _listed(f"{words} ({_evidence(test, judged=judged)})" for words, test in clauses)
        for judged in (False, True)
    )
    return Finding(f"{opening} {plain}.", f"{opening} {judged}.", panel)


def _clause(task: AnyTask, comparison: Comparison) -> str:
    test, contrast, scope = comparison.inference, comparison.contrast, _scope(comparison)
    assert contrast
    if test.difference is None:
        return f"{_estimate(test)} for {_effect(task, contrast)}{scope}"
    size = format_cell(abs(test.difference))
    if contrast.against is not None:
        way = "below" if test.difference < 0 else "above"
        return f"{size} {way} {contrast.against:g} on average{scope}"
    first, second = (_group(task, each) for each in contrast.groups[:2])
    way = "lower" if test.difference < 0 else "higher"
    return f"{size} {way} in {first} than in {second}{scope}"


def _scope(comparison: Comparison) -> str:
    """What a panel has added to a test's title, such as its arm or the levels that it lacks."""
    assert comparison.contrast
    return comparison.title.partition(comparison.contrast.title)[2]


def _effect(task: AnyTask, contrast: Contrast) -> str:
    names = ["condition", *sorted(factors_of(task))]
    return contrast.term or " × ".join(names[at] for at in contrast.effect or [0])


def _group(task: AnyTask, name: str) -> str:
    """A condition has a name. Any other group, such as `lumper` or `donor`, is a kind of person."""
    is_condition = any(name in each.conditions() for each in (task, *arms_of(task).values()))
    return capitalised(name) if is_condition else f"{name}s"


def _estimate(test: Inference) -> str:
    return format_number(test.effect_size) if test.difference is None else _signed(test.difference)


def _evidence(test: Inference, *, judged: bool) -> str:
    if test.difference_low is None or test.difference_high is None:
        low, high = test.effect_low, test.effect_high
        interval = f"{format_number(low)} to {format_number(high)}"
    else:
        low, high = test.difference_low, test.difference_high
        interval = f"{_signed(low)} to {_signed(high)}"
    size = f"n = {test.n:,}" + " pairs" * (test.effect_name == "d_z")
    if not judged:
        return f"95% interval {interval}; {size}"
    # A one-sided t or an F can be significant while its two-sided interval still reaches zero.
    doubt = ", so it could be chance" * (low <= 0 <= high and test.p >= _USUAL_ALPHA)
    way = " for the opposite direction" * (test.alternative != "two-sided" and test.p > 0.5)
    return f"95% interval {interval}{doubt}; {size}; {p_in_words(test)}{way}"


def _signed(value: float) -> str:
    return ("−" if value < 0 else "+") + format_cell(abs(value))


def _lowered(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _listed(clauses: Iterable[str]) -> str:
    *others, last = clauses
    return ", ".join([*others, f"and {last}"]) if others else last
