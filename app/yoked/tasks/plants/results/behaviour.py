"""Learning, transfer and interference, by condition (the paper's Fig. 3)."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from yoked.stats.anova import one_way_anova
from yoked.stats.t_tests import student_t
from yoked.tasks.charts import (
    GREY,
    MEANS_KEY,
    Curve,
    Guide,
    Sample,
    curve_chart,
    histogram_chart,
)
from yoked.tasks.panels import Comparison, Figure, Panel, Table
from yoked.tasks.plants.palette import phase_guides
from yoked.tasks.plants.results.cohorts import (
    Cohort,
    condition_means_chart,
    mean_text,
    means_table,
    measured,
    palette,
)
from yoked.tasks.plants.results.published import LAST_BLOCK_WINTER_ACCURACY
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json, Scalar

NOBODY_YET = "This needs someone who has finished and is included."
ERROR_BIN_EDGES_DEG = range(-180, 181, 10)
ERROR_TICKS_DEG = range(-180, 181, 90)

_PREDICTED_ORDER = (("same", "far"), ("near", "far"), ("same", "near"))


def learning_panel(settings: PlantSettings, people: Cohort, live: Cohort) -> Panel:
    name, title = "learning", "Learning"
    if not people.size:
        return Panel(name=name, title=title, waiting_for=NOBODY_YET)
    captions = {
        "winter": "Winter follows from summer by the rule, and gets no feedback in the retest.",
        "summer": "Summer locations must be remembered plant by plant.",
    }
    return Panel(
        name=name,
        title=title,
        note="Accuracy runs from 0 (the far side of the dial) to 1; guessing gives 0.5. The live "
        "twin is ours, not the paper's: it goes once through exactly what its person saw.",
        figures=[
            Figure(
                name=f"learning-{season}",
                title=f"{season.capitalize()} accuracy by block",
                caption=f"{caption} Bands are 95% intervals.",
                spec=_learning_chart(settings, [people, live], season),
            )
            for season, caption in captions.items()
        ],
        tables=[_last_block_table(settings, people)],
    )


def _learning_chart(settings: PlantSettings, cohorts: Sequence[Cohort], season: str) -> Json:
    blocks = (settings.blocks_a, settings.blocks_b, settings.blocks_retest)
    curves = [
        Curve(
            x=range(1, sum(blocks) + 1),
            values=cohort.details(f"{season}_by_block", condition),
            series=cohort.label,
            facet=condition.capitalize(),
        )
        for condition in settings.conditions
        for cohort in cohorts
    ]
    return curve_chart(
        curves,
        x_title="Block",
        y_title=f"{season.capitalize()} accuracy",
        colours=palette(cohorts),
        x_domain=(0.5, sum(blocks) + 0.5),
        y_domain=(0, 1),
        x_guides=phase_guides(blocks),
        y_guides=[Guide(0.5)],
        width=260,
    )


def _last_block_table(settings: PlantSettings, people: Cohort) -> Table:
    rows: list[list[Scalar]] = []
    curves = [people.details("winter_by_block", condition) for condition in settings.conditions]
    for phase, end in (("A", settings.blocks_a), ("B", settings.blocks_a + settings.blocks_b)):
        published = LAST_BLOCK_WINTER_ACCURACY[phase]
        rows += [
            [f"Task {phase}", *(mean_text([each[end - 1] for each in group]) for group in curves)],
            [f"Task {phase}, published", *(f"{published[c]:.2f}" for c in settings.conditions)],
        ]
    return Table(
        name="last-block",
        title="People's winter accuracy in the last block: mean ± half its 95% interval",
        header=["Phase", *(condition.capitalize() for condition in settings.conditions)],
        rows=rows,
    )


def transfer_panel(settings: PlantSettings, people: Cohort, twins: Sequence[Cohort]) -> Panel:
    name, title = "transfer", "Transfer"
    if not people.size:
        return Panel(name=name, title=title, waiting_for=NOBODY_YET)
    cohorts = [people, *twins]
    first_errors = [
        _errors(people, "errors_first_b_deg", condition, people.label)
        for condition in settings.conditions
    ]
    histograms = Figure(
        name="transfer-errors",
        title="People's winter errors in the first block of B",
        caption="Dashed lines mark the error that each rule would give. Signs are flipped where "
        "needed, so that rule A lies on one side for everyone. As in the paper's Fig. 3a–c, "
        "but counting every trial.",
        spec=_error_histograms(settings, first_errors, palette([people]), right_rule="B"),
    )
    return Panel(
        name=name,
        title=title,
        note="Winter accuracy in the first block of B, minus that in the last block of A. Zero "
        "means that meeting new plants cost nothing.",
        figures=[transfer_figure(cohorts, "transfer"), histograms],
        tables=[means_table(cohorts, "transfer", "Transfer")],
        comparisons=[test for cohort in cohorts for test in transfer_tests(cohort)],
        waiting_for=_short_of_people(people, "transfer", settings.conditions, "people"),
    )


def transfer_figure(cohorts: Sequence[Cohort], name: str) -> Figure:
    return Figure(
        name=name,
        title="Transfer by condition",
        caption=f"{MEANS_KEY} As in the paper's Fig. 3d and e.",
        spec=condition_means_chart(
            cohorts, "transfer", y_title="Change in winter accuracy", y_guides=[Guide(0)]
        ),
    )


def transfer_tests(cohort: Cohort) -> list[Comparison]:
    groups = {each: cohort.values("transfer", each) for each in cohort.by_condition}
    anova = one_way_anova([values for values in groups.values() if values])
    tests = cohort.compare("transfer_anova", "transfer by condition", anova)
    for higher, lower in _PREDICTED_ORDER:
        tests += _directed_test(cohort, "transfer", higher, lower)
    return tests


def interference_panel(settings: PlantSettings, people: Cohort, twins: Sequence[Cohort]) -> Panel:
    name, title = "interference", "Interference"
    if not people.size:
        return Panel(name=name, title=title, waiting_for=NOBODY_YET)
    cohorts = [people, *twins]
    colours = {"Task A": GREY, "Retest": people.colour}
    errors = [
        _errors(people, detail, condition, phase)
        for condition in settings.conditions
        for phase, detail in zip(colours, ("errors_a_deg", "errors_retest_deg"), strict=True)
    ]
    histograms = Figure(
        name="interference-errors",
        title="People's winter errors in task A and in its retest",
        caption="Dashed lines mark the error that each rule would give. A shift towards rule B "
        "is interference. As in the paper's Fig. 3f–h.",
        spec=_error_histograms(settings, errors, colours, right_rule="A"),
    )
    two_rules = [
        condition for condition in settings.conditions if settings.rule_shift_deg(condition)
    ]
    if not two_rules:
        note = "Interference needs two different rules, which this design does not have."
        return Panel(name=name, title=title, note=note, figures=[histograms])
    return Panel(
        name=name,
        title=title,
        note="The probability of using rule B when retested on A, from a mixture of two von Mises "
        "distributions. People who did not learn rule B are left out of the means and tests; "
        "twins all stay in. So do flat fits (κ under 0.1), as in the paper. Twins that all give "
        "one value have no test.",
        figures=[interference_figure(cohorts, "interference"), histograms],
        tables=[
            means_table(cohorts, "interference", "Interference"),
            _fits_table(people, two_rules),
        ],
        comparisons=[test for cohort in cohorts for test in interference_tests(cohort)],
        waiting_for=_short_of_people(people, "interference", two_rules, "people who learned B"),
    )


def interference_figure(cohorts: Sequence[Cohort], name: str) -> Figure:
    return Figure(
        name=name,
        title="Interference by condition",
        caption=f"{MEANS_KEY} As in the paper's Fig. 3i and j.",
        spec=condition_means_chart(
            cohorts, "interference", y_title="Probability of rule B", y_domain=(-0.04, 1.04)
        ),
    )


def interference_tests(cohort: Cohort) -> list[Comparison]:
    return _directed_test(cohort, "interference", "near", "far")


def _directed_test(cohort: Cohort, measure: str, higher: str, lower: str) -> list[Comparison]:
    test = student_t(
        cohort.values(measure, higher), cohort.values(measure, lower), alternative="greater"
    )
    title = f"{measure}, {higher.capitalize()} > {lower.capitalize()}"
    return cohort.compare(f"{measure}_{higher}_vs_{lower}", title, test)


def _fits_table(people: Cohort, conditions: Sequence[str]) -> Table:
    rows: list[list[Scalar]] = []
    for condition in conditions:
        compared = people.compared("interference", condition)
        failed = len(people.by_condition[condition]) - len(compared)
        flat = sum(measured(compared, "interference_flat"))
        rows.append([condition.capitalize(), failed, len(compared), flat])
    header = ["Condition", "Did not learn B", "Compared", "Of whom flat fits"]
    return Table(name="interference-fits", title="Who is compared", header=header, rows=rows)


def _short_of_people(people: Cohort, measure: str, conditions: Sequence[str], who: str) -> str:
    short = [each.capitalize() for each in conditions if len(people.values(measure, each)) < 2]
    if not short or len(conditions) < 2:
        return ""
    return f"The tests need two {who} in each condition. Still short: {', '.join(short)}."


def pooled_degrees(lists: Iterable[Sequence[int]]) -> np.ndarray:
    """Whole degrees lie on the edges of bins, so each is split evenly between its two sides."""
    degrees = np.fromiter(chain.from_iterable(lists), dtype=np.float64)
    return np.asarray((np.concatenate([degrees - 0.25, degrees + 0.25]) + 180) % 360 - 180)


def _errors(people: Cohort, detail: str, condition: str, series: str) -> Sample:
    values = pooled_degrees(people.details(detail, condition))
    return Sample(values=values, series=series, facet=condition.capitalize())


def _error_histograms(
    settings: PlantSettings, samples: Sequence[Sample], colours: dict[str, str], *, right_rule: str
) -> Json:
    guides = [
        guide
        for condition in settings.conditions
        for guide in rule_guides(
            settings.rule_shift_deg(condition), right_rule, facet=condition.capitalize()
        )
    ]
    return histogram_chart(
        samples,
        edges=ERROR_BIN_EDGES_DEG,
        x_title="Winter error (degrees)",
        y_title="Share of trials",
        colours=colours,
        x_guides=guides,
        x_ticks=ERROR_TICKS_DEG,
        width=260,
    )


def rule_guides(shift_deg: float, right_rule: str, *, facet: str | None = None) -> list[Guide]:
    """Rule B lies on the positive side of rule A, and the right rule gives no error."""
    if not shift_deg:
        return [Guide(0, "A = B", facet)]
    rule_a = 0 if right_rule == "A" else -shift_deg
    return [Guide(rule_a, "A", facet), Guide(rule_a + shift_deg, "B", facet)]
