"""Figures for the designs that go beyond the paper: more shifts, more sets and other phases."""

from collections.abc import Iterator

from yoked.tasks import Cohorts, Figure, Json, Panel
from yoked.tasks.charts import Curve, curve_chart
from yoked.tasks.cohorts import by_condition, means_table
from yoked.tasks.plants.comparisons import conditions_with, main_measures, shift_sizes_deg

_FEWEST_SHIFTS = 4


def shift_panel(sample: Cohorts) -> Iterator[Panel]:
    sizes = shift_sizes_deg(sample.settings)
    shifts = {name: sizes[name] for name in sample.people.conditions if name in sizes}
    if len(set(shifts.values())) < _FEWEST_SHIFTS:
        return
    figures = []
    for measure in main_measures(sample.settings):
        title = sample.task.headlines()[measure]
        drawn = sorted(
            shifts.keys() & conditions_with(sample.settings, measure), key=shifts.__getitem__
        )
        # A curve for each point, since each has other people. Those of one learner are joined.
        curves = [
            Curve(
                x=[shifts[name]], values=cohort.values(measure, name)[:, None], series=cohort.label
            )
            for cohort in (sample.people, *sample.twins)
            for name in drawn
        ]
        spec = curve_chart(
            curves,
            x_title="Shift of the rule (degrees)",
            y_title=title,
            colours=sample.colours,
            x_domain=(-5, 185),
            y_domain=(0, 1) if measure.startswith("interference") else None,
            x_ticks=range(0, 181, 30),
            points=True,
            width=380,
            height=220,
        )
        name = f"{measure.replace('_', '-')}-by-shift"
        caption = "Means, with 95% intervals as bands."
        figures.append(Figure(name=name, title=f"{title} by shift", caption=caption, spec=spec))
    note = "How the measures change as the new rule moves away from the old one."
    yield sample.panel("by-shift", "Against the shift", note=note, figures=figures)


def measures_panel(sample: Cohorts) -> Iterator[Panel]:
    """The main measures that the paper does not have."""
    cohorts, titles = [sample.people, *sample.twins], sample.task.headlines()
    own = [m for m in main_measures(sample.settings) if m not in ("transfer", "interference")]
    if not own:
        return
    figures, tables = [], []
    for measure in own:
        conditions = [
            c for c in conditions_with(sample.settings, measure) if c in sample.people.conditions
        ]
        samples, title = by_condition(cohorts, measure, conditions), titles[measure]
        about = sample.task.measures_model.model_fields[measure].description or ""
        figures.append(
            sample.figure(measure.replace("_", "-"), title, samples, about, y_title=title)
        )
        tables.append(means_table(cohorts, measure, title, conditions))
    contrasts = [each for each in sample.task.contrasts() if each.measure in own]
    tests: Json = {"comparisons": [test for cohort in cohorts for test in cohort.test(*contrasts)]}
    yield sample.panel(
        "further",
        "Later sets and tests",
        figures=figures,
        tables=tables,
        **(tests if contrasts else {}),
    )
