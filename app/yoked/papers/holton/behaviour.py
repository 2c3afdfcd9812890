"""Learning, transfer and interference, by condition (the paper's Fig. 3)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

import numpy as np

from yoked.papers.holton.published import LAST_BLOCK_WINTER_ACCURACY
from yoked.printing import capitalised
from yoked.tasks import Cohorts, Figure, Json, Panel, Table
from yoked.tasks.charts import GREY, Guide, Sample, curve_chart, histogram_chart
from yoked.tasks.cohorts import Cohort, by_condition, curves_by_condition, mean_text, means_table
from yoked.tasks.panels import Comparison
from yoked.tasks.plants.comparisons import conditions_with
from yoked.tasks.plants.design import Design
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Scalar

ERROR_BINS: Json = {"edges": range(-180, 181, 10), "x_ticks": range(-180, 181, 90), "width": 260}

# Each measure's part of the paper's Fig. 3, and how it is drawn.
_MEASURES: dict[str, tuple[str, Json]] = {
    "transfer": ("d and e", {"y_title": "Change in winter accuracy", "y_guides": [Guide(0)]}),
    "interference": ("i and j", {"y_title": "Probability of rule B", "y_domain": (0, 1)}),
}


def phase_guides(design: Design, lengths: Sequence[int]) -> list[Guide]:
    """A line at the start of each stretch, on an axis that counts from 1."""
    starts = zip(design.stretches, accumulate(lengths, initial=0), strict=False)
    return [Guide(start + 0.5, stretch.title) for stretch, start in starts]


def learning_panel(sample: Cohorts) -> Panel:
    design, conditions = sample.settings.design, sample.people.conditions
    blocks = [stretch.phase.blocks for stretch in design.stretches]
    cohorts = [sample.people, sample.twins[0], *sample.added]
    captions = {
        "winter": "Winter follows from summer by the rule"
        + ", and gets no feedback in the retest" * (design.retest is not None)
        + ".",
        "summer": "Summer locations must be remembered plant by plant.",
    }
    figures = [
        Figure(
            name=f"learning-{season}",
            title=f"{capitalised(season)} accuracy by block",
            caption=f"{caption} Bands are 95% intervals.",
            spec=curve_chart(
                curves_by_condition(cohorts, f"{season}_by_block", range(1, sum(blocks) + 1)),
                x_title="Block",
                y_title=f"{capitalised(season)} accuracy",
                colours=sample.colours,
                x_domain=(0.5, sum(blocks) + 0.5),
                y_domain=(0, 1),
                x_guides=phase_guides(design, blocks),
                y_guides=[Guide(0.5)],
                width=260,
            ),
        )
        for season, caption in captions.items()
    ]
    rows: list[list[Scalar]] = []
    curves = [sample.people.details("winter_by_block", each) for each in conditions]
    for stretch, end in zip(design.stretches, accumulate(blocks), strict=True):
        if stretch.teaches:
            rows.append(
                [stretch.title, *(mean_text([each[end - 1] for each in own]) for own in curves)]
            )
        if stretch.teaches and sample.people.published.means:
            published = LAST_BLOCK_WINTER_ACCURACY[stretch.sets[0].upper()]
            rows.append(
                [f"{stretch.title}, published", *(f"{published[c]:.2f}" for c in conditions)]
            )
    last_block = Table(
        name="last-block",
        title="People's winter accuracy in the last block: mean ± half its 95% interval",
        header=["Phase", *map(capitalised, conditions)],
        rows=rows,
    )
    note = "How accurately people and their twins placed the plants as the session went on."
    return sample.panel("learning", "Learning", note=note, figures=figures, tables=[last_block])


def measure_parts(
    sample: Cohorts, cohorts: Sequence[Cohort], measure: str, prefix: str = ""
) -> tuple[list[Figure], list[Table], list[Comparison]]:
    """Transfer or interference, drawn, listed and tested. Same has one rule, so no interference."""
    conditions = [
        c for c in conditions_with(sample.settings, measure) if c in sample.people.conditions
    ]
    if not conditions or measure in sample.task.absent_measures():
        return [], [], []
    (letters, chart), title = _MEASURES[measure], capitalised(measure)
    samples, caption = (
        by_condition(cohorts, measure, conditions),
        f"As in the paper's Fig. 3{letters}.",
    )
    contrasts = [
        c for c in sample.task.contrasts() if c.measure == measure and "lumper" not in c.groups
    ]
    return (
        [sample.figure(prefix + measure, f"{title} by condition", samples, caption, **chart)],
        [means_table(cohorts, measure, title, conditions)],
        [test for cohort in cohorts for test in cohort.test(*contrasts)],
    )


def transfer_panel(sample: Cohorts) -> Iterator[Panel]:
    if "transfer" in sample.task.absent_measures():
        return
    people = sample.people
    figures, tables, tests = measure_parts(sample, [people, *sample.twins], "transfer")
    histograms = Figure(
        name="transfer-errors",
        title="People's winter errors in the first block of B",
        caption="Dashed lines mark the error that each rule would give. Signs are flipped where "
        "needed, so that rule A lies on one side for everyone. As in the paper's Fig. 3a–c, "
        "but counting every trial.",
        spec=_error_histograms(sample, {"errors_first_b_deg": (people.label, people.colour)}, "B"),
    )
    yield sample.panel(
        "transfer",
        "Transfer",
        note="How much of what was learnt in task A carried over to the new plants of task B.",
        figures=[*figures, histograms],
        tables=tables,
        comparisons=tests,
        waiting_for=_short_of_people(people, "transfer", people.conditions, "people"),
    )


def interference_panel(sample: Cohorts) -> Iterator[Panel]:
    if sample.settings.design.retest is None:
        return
    people = sample.people
    series = {"errors_a_deg": ("Task A", GREY), "errors_retest_deg": ("Retest", people.colour)}
    histograms = Figure(
        name="interference-errors",
        title="People's winter errors in task A and in its retest",
        caption="Dashed lines mark the error that each rule would give. A shift towards rule B "
        "is interference. As in the paper's Fig. 3f–h.",
        spec=_error_histograms(sample, series, "A"),
    )
    if not (two_rules := list(filter(sample.settings.rule_shift_deg, people.conditions))):
        note = "Interference needs two different rules, which this design does not have."
        yield sample.panel("interference", "Interference", note=note, figures=[histograms])
        return
    figures, tables, tests = measure_parts(sample, [people, *sample.twins], "interference")
    rows: list[list[Scalar]] = []
    for condition in two_rules:
        compared = np.isfinite(people.values("interference", condition))
        flat = people.values("interference_flat", condition)[compared]
        rows.append([capitalised(condition), int((~compared).sum()), len(flat), int(flat.sum())])
    header = ["Condition", "Did not learn B", "Compared", "Of whom flat fits"]
    yield sample.panel(
        "interference",
        "Interference",
        note="How far learning task B displaced rule A, as estimated by a von Mises mixture. "
        "People who did not learn rule B are left out of the means and tests; "
        "twins all stay in. So do flat fits (κ under 0.1), as in the paper. Twins that all give "
        "one value have no test.",
        figures=[*figures, histograms],
        tables=[
            *tables,
            Table(name="interference-fits", title="Who is compared", header=header, rows=rows),
        ],
        comparisons=tests,
        waiting_for=_short_of_people(people, "interference", two_rules, "people who learned B"),
    )


def _short_of_people(people: Cohort, measure: str, conditions: Sequence[str], who: str) -> str:
    short = [capitalised(each) for each in conditions if people.count(measure, each) < 2]
    if not short or len(conditions) < 2:
        return ""
    return f"The tests need two {who} in each condition. Still short: {', '.join(short)}."


def pooled_degrees(lists: Iterable[Sequence[int]]) -> np.ndarray:
    """Whole degrees lie on the edges of bins, so each is split evenly between its two sides."""
    degrees = np.fromiter(chain.from_iterable(lists), dtype=np.float64)
    return np.asarray((np.concatenate([degrees - 0.25, degrees + 0.25]) + 180) % 360 - 180)


def _error_histograms(sample: Cohorts, series: dict[str, tuple[str, str]], right_rule: str) -> Json:
    """`series` has a label and a colour for each list of errors."""
    samples, guides = [], []
    for condition in sample.people.conditions:
        facet = capitalised(condition)
        guides += rule_guides(
            abs(sample.settings.rule_shift_deg(condition)), right_rule, facet=facet
        )
        if right_rule == "A":
            guides += _later_rules(sample.settings, condition)
        for detail, (label, _) in series.items():
            errors = pooled_degrees(sample.people.details(detail, condition))
            samples.append(Sample(values=errors, series=label, facet=facet))
    titles: Json = {"x_title": "Winter error (degrees)", "y_title": "Share of trials"}
    colours = dict(series.values())
    return histogram_chart(samples, colours=colours, x_guides=guides, **titles, **ERROR_BINS)


def _later_rules(settings: PlantSettings, condition: str) -> list[Guide]:
    """Those after B that are taught before the retest, turned as the errors are."""
    shifts = {name: settings.rule_shift_deg(condition, name) for name in settings.design.first_met}
    side = next((1 if shift > 0 else -1 for shift in shifts.values() if shift % 180), 1)
    later = (name for name in settings.design.rivals if name != "b")
    return [Guide(side * shifts[name], name.upper(), capitalised(condition)) for name in later]


def rule_guides(shift_deg: float, right_rule: str, *, facet: str | None = None) -> list[Guide]:
    """Rule B lies on the positive side of rule A, and the right rule gives no error."""
    if not shift_deg:
        return [Guide(0, "A = B", facet)]
    rule_a = 0 if right_rule == "A" else -shift_deg
    return [Guide(rule_a, "A", facet), Guide(rule_a + shift_deg, "B", facet)]
