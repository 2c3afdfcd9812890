"""Sets frozen predictions against the people who came afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from yoked.lessons import Floats
from yoked.printing import capitalised
from yoked.reports.frozen.panels import difference_title, interval_figures, interval_text
from yoked.reports.frozen.record import Record
from yoked.reports.sample import analysed
from yoked.reports.wording import format_number
from yoked.stats.prediction import Interval
from yoked.stats.samples import complete_cases, is_rounding_noise
from yoked.tasks.cohorts import Cohort, Cohorts
from yoked.tasks.panels import Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, Scalar

FEWEST_TO_SCORE = 5


@dataclass(frozen=True)
class Scored:
    record: Record
    people: Cohort

    @cached_property
    def observed(self) -> dict[tuple[str, str], Floats]:
        """By measure and cell, wherever something is predicted and enough people have it."""
        keys = dict.fromkeys((each.measure, each.cell) for each in self.record.predictions)
        values = {key: complete_cases(self.people.values(*key)) for key in keys}
        return {key: own for key, own in values.items() if len(own) >= FEWEST_TO_SCORE}

    @cached_property
    def intervals(self) -> dict[tuple[str, str, str], Interval]:
        return {
            (*key, each.model): each.expected.interval(len(self.observed[key]))
            for each in self.record.predictions
            if (key := (each.measure, each.cell)) in self.observed
        }

    @cached_property
    def models(self) -> list[str]:
        return [m for m in self.record.models if any(key[2] == m for key in self.intervals)]

    @cached_property
    def shared(self) -> list[tuple[str, str]]:
        """What every one of the models predicts, and the people vary in."""
        return [
            key
            for key, own in self.observed.items()
            if all((*key, model) in self.intervals for model in self.models)
            and not is_rounding_noise(float(own.var()), own)
        ]

    def hits(self, model: str) -> list[bool]:
        own = ((key[:2], each) for key, each in self.intervals.items() if key[2] == model)
        return [each.holds(self.observed[key].mean()) for key, each in own]

    def score(self, model: str) -> float | None:
        scores = [
            self.intervals[*key, model].score(own.mean()) / own.std(ddof=1)
            for key in self.shared
            for own in [self.observed[key]]
        ]
        return fmean(scores) if scores else None


def sample_changes(
    record: Record, *, early: int, excluded: int, included: int, tests: int
) -> Iterator[tuple[str, str]]:
    if early:
        yield "Earlier people", f"Sessions that began before the freeze and now count: {early:,}."
    if excluded or included:
        yield "Exclusions", f"Researchers have excluded {excluded:,} and included {included:,}."
    if tests != record.test_sessions:
        yield "Sessions marked as tests", f"From {record.test_sessions:,} to {tests:,}."


def scored_panels(
    digest: str,
    record: Record,
    task: AnyTask,
    later: Sequence[Person],
    *,
    simulated: bool,
    same_design: bool,
    changes: Sequence[tuple[str, str]],
    unlisted: str = "",
) -> list[Panel]:
    """The scores and the changes. `unlisted` says which kinds of change cannot be known."""
    kept = analysed(later, exclusions=True)
    cohort = Cohorts(task, (), kept).people
    whom = "simulated people" if simulated else "people who began afterwards"
    opening = (
        f"Frozen on {record.date}, with the digest {digest}. They are set against the "
        f"{len(kept):,} included {whom}."
    )
    if not same_design:
        opening += " These people played another design than the one that was frozen."
    sizes = {cell: len(cohort.groups.get(cell, ())) for cell in record.targets}
    off = ", ".join(
        f"{n:,} of {record.targets[c]:,} in {c}" for c, n in sizes.items() if n != record.targets[c]
    )
    if off:
        changes = [*changes, ("Sample", f"Included so far, against the frozen targets: {off}.")]
    table = Table(name="frozen-changes", title="Changes", header=["What", "How"], rows=changes)
    earlier = f"Earlier files that this one replaced: {', '.join(record.earlier_digests)}."
    notes = [
        unlisted or "Nothing has changed." * (not changes),
        earlier * bool(record.earlier_digests),
    ]
    return [
        _scores_panel(record, cohort, opening, f"{len(kept):,} included {whom}"),
        Panel(
            name="frozen-changes",
            title="Changed since the predictions were frozen",
            note=" ".join(filter(None, notes)),
            tables=[table] if changes else [],
            gist="The study differs from the one whose predictions were frozen."
            * bool(changes or not same_design),
        ),
    ]


def _scores_panel(record: Record, people: Cohort, opening: str, whom: str) -> Panel:
    scored = Scored(record, people)
    tests = list(people.test(*(each.contrast for each in record.tests)))
    made = {each.name for each in tests}
    unmade = "; ".join(each.title for each in record.tests if each.name not in made)
    panel = Panel(
        name="frozen",
        title="Frozen predictions",
        note=opening,
        # These tests keep to their own sample, whichever the rest of the page is showing.
        gist=f"The tests above were planned with the frozen predictions, at α = {record.alpha:g}. "
        f"They are always made with exclusions, on the {whom}." * bool(tests),
        comparisons=[
            replace(
                each,
                name=f"planned/{each.name}",
                title=f"Planned. {each.title}",
                published="",
                leads=True,
            )
            for each in tests
        ],
    )
    if not scored.observed:
        needed = f"A prediction is scored once {FEWEST_TO_SCORE} included people have its measure."
        return replace(panel, waiting_for=needed)
    ranked = sorted(scored.models, key=lambda model: scored.score(model) or 0)
    summary: list[list[Scalar]] = [
        [model, f"{sum(hits)} of {len(hits)}", scored.score(model)]
        for model in ranked
        for hits in [scored.hits(model)]
    ]
    means = {key: float(own.mean()) for key, own in scored.observed.items()}
    header = ["People", "n", *scored.models]
    tables = [
        Table(
            name="frozen-scores",
            title="Best first",
            header=["Model", "Means inside their intervals", "Interval score"],
            rows=summary,
        ),
        Table(
            name="frozen-means",
            title="Each mean and difference, beside its predictions",
            header=["Predicted", *header],
            rows=[*_mean_rows(scored), *_difference_rows(scored)],
            folded=True,
        ),
    ]
    silent = ", ".join(model for model in record.models if model not in scored.models)
    note = (
        f"{opening} A true model would have about 19 in 20 means inside. The interval score adds "
        "an interval's width to a penalty for a miss, in SDs of the people, and lower is better. "
        f"The planned tests are at α = {record.alpha:g}."
        + f" These cannot be made with the people so far: {unmade}." * bool(unmade)
        + f" There is nothing to score for {silent}." * bool(silent)
    )
    figures = interval_figures(record, scored.intervals, means)
    inside = ", ".join(f"{hits} for {model}" for model, hits, _ in summary)
    held = (
        f"Of the means that were predicted and frozen, these lay inside their intervals: {inside}."
    )
    gist = f"{panel.gist} {held * bool(inside)}".strip()
    return replace(panel, note=note, gist=gist, tables=tables, figures=figures)


def _row(title: str, value: float, n: int, intervals: Sequence[Interval | None]) -> list[Scalar]:
    verdicts = (
        each and f"{interval_text(each)} {'inside' if each.holds(value) else 'missed'}"
        for each in intervals
    )
    return [title, format_number(value, 3), n, *verdicts]


def _mean_rows(scored: Scored) -> Iterator[list[Scalar]]:
    for (measure, cell), own in scored.observed.items():
        intervals = [scored.intervals.get((measure, cell, model)) for model in scored.models]
        title = f"{scored.record.measures[measure]}, {capitalised(cell)}"
        yield _row(title, float(own.mean()), len(own), intervals)


def _difference_rows(scored: Scored) -> Iterator[list[Scalar]]:
    record = scored.record
    for measure, cells in record.pairs:
        if all((measure, cell) in scored.observed for cell in cells):
            first, second = (scored.observed[measure, cell] for cell in cells)
            counts = len(first), len(second)
            intervals = [record.difference(m, measure, cells, counts) for m in scored.models]
            if any(intervals):
                title = difference_title(record, measure, cells)
                yield _row(title, first.mean() - second.mean(), sum(counts), intervals)
