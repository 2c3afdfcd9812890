"""Lumpers and splitters in Near, beside rich and lazy twins (the paper's Fig. 4)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from yoked.papers.holton import published
from yoked.papers.holton.behaviour import ERROR_BINS, pooled_degrees, rule_guides
from yoked.stats.t_tests import student_t
from yoked.tasks import Cohorts, Figure, Panel, Table
from yoked.tasks.charts import HUMAN_COLOUR, MEANS_KEY, Sample, histogram_chart, means_chart
from yoked.tasks.cohorts import Cohort, mean_text
from yoked.tasks.panels import Comparison

_LABELS = {"splitter": "Splitters", "lumper": "Lumpers"}
_COLOURS = {"Splitters": "#56B4E9", "Lumpers": HUMAN_COLOUR}
# Each measure's title, its axis, and its part of the paper's Fig. 4.
_MEASURES = {
    "interference": ("Interference", "Probability of rule B", "c"),
    "transfer": ("Transfer", "Change in winter accuracy", "d"),
    "generalisation": ("Generalisation", "Held-out winter accuracy", "e"),
    "summer_accuracy": ("Summer accuracy", "Summer accuracy in A", "f"),
    "onset_recall": ("Onset recall", "Share right", "g"),
    "principal_angle_deg": ("Principal angle", "Angle of A to B (degrees)", "h"),
}


def rich_and_lazy(sample: Cohorts, protocol: str) -> list[Cohort]:
    return [sample.by_key[f"{name}/{protocol}"] for name in ("rich", "lazy")]


def profiles_panel(sample: Cohorts) -> Iterator[Panel]:
    name, title, people = "profiles", "Lumpers and splitters", sample.people
    if "profile" in sample.task.absent_measures() or "near" not in people.conditions:
        return
    splitters, lumpers = (len(people.groups[profile]) for profile in _LABELS)
    if not splitters + lumpers:
        waiting = "This needs someone in Near who is included and learned rule B."
        yield Panel(name=name, title=title, waiting_for=waiting)
        return
    figures, table = profile_parts(sample, "as_seen")
    contrasts = (each for each in sample.task.contrasts() if "lumper" in each.groups)
    found = f"; the paper found {published.LUMPERS} and {published.SPLITTERS}"
    yield Panel(
        name=name,
        title=title,
        note=f"Of the {lumpers + splitters} in Near who learned rule B, {lumpers} kept to it in "
        f"the retest (lumpers) and {splitters} went back to rule A (splitters)"
        f"{found * bool(people.published.means)}. Beside them are the twins of everyone in "
        f"Near. {MEANS_KEY}",
        figures=[*_histograms(people, abs(sample.settings.rule_shift_deg("near"))), *figures],
        tables=[table],
        comparisons=[*people.test(*contrasts), *regime_tests(*rich_and_lazy(sample, "as_seen"))],
        waiting_for="The tests need two lumpers and two splitters." * (min(lumpers, splitters) < 2),
    )


def _histograms(people: Cohort, shift_deg: float) -> list[Figure]:
    weights, rules, fits = [], [], []
    for profile, label in _LABELS.items():
        weights.append(Sample(values=people.values("interference", profile), series=label))
        applied = pooled_degrees(people.details("retest_rules_deg", profile))
        rules.append(Sample(values=applied, series=label, facet=label))
        if len(applied):
            fits.append(replace(rules[-1], values=_mean_fit(people, profile, shift_deg)))
    split = histogram_chart(
        weights,
        edges=[step / 10 for step in range(11)],
        x_title="Probability of rule B",
        y_title="Share of the group",
        colours=_COLOURS,
        width=260,
        height=190,
    )
    applied_rules = histogram_chart(
        rules,
        lines=fits,
        x_title="Applied rule − rule A (degrees)",
        y_title="Share of trials",
        colours=_COLOURS,
        x_guides=rule_guides(shift_deg, "A"),
        **ERROR_BINS,
    )
    return [
        Figure(
            name="profiles-split",
            title="Interference in Near",
            caption="As in the paper's Fig. 4a.",
            spec=split,
        ),
        Figure(
            name="profiles-rules",
            title="The rule applied in the retest",
            caption="Winter response minus summer feedback, from rule A. Lines are the mean of "
            "people's fitted mixtures. Compare the paper's Fig. 4b.",
            spec=applied_rules,
        ),
    ]


def _mean_fit(people: Cohort, profile: str, shift_deg: float) -> np.ndarray:
    """The share of trials that the group's mixtures put in each bin."""
    weight, kappa = (
        people.values(name, profile)[:, None] for name in ("interference", "interference_kappa")
    )
    degrees = np.arange(-179.5, 180)
    rule_a, rule_b = (
        np.exp(kappa * (np.cos(np.radians(degrees - centre)) - 1)) for centre in (0, shift_deg)
    )
    density = (1 - weight) * rule_a + weight * rule_b
    shares = (density / density.sum(axis=1, keepdims=True)).mean(axis=0)
    return np.histogram(degrees, ERROR_BINS["edges"], weights=shares)[0]


def profile_parts(sample: Cohorts, protocol: str) -> tuple[list[Figure], Table]:
    twins = [*reversed(rich_and_lazy(sample, protocol)), *sample.added]
    figures, rows, header = [], [], {}
    for measure, (title, axis, letter) in _MEASURES.items():
        samples = [
            replace(sample.people.sample(measure, profile, at=label), series=label)
            for profile, label in _LABELS.items()
            if sample.people.groups[profile]
        ]
        for twin in twins:
            own = twin.sample(measure, "near", at=twin.label.replace(" (", "\n("))
            samples.append(replace(own, published=None))
        header = dict.fromkeys(each.series for each in samples)
        if drawn := [each for each in samples if np.isfinite(each.values).any()]:
            rows.append([title, *(mean_text(each.values) for each in samples)])
            colours, width = _COLOURS | sample.colours, 66 * len(drawn)
            spec = means_chart(drawn, y_title=axis, colours=colours, legend=False, width=width)
            name, caption = (
                f"profiles-{measure.replace('_', '-')}",
                f"As in the paper's Fig. 4{letter}.",
            )
            figures.append(Figure(name=name, title=title, caption=caption, spec=spec))
    title = "In Near: mean ± half its 95% interval"
    return figures, Table(name="profiles", title=title, header=["Measure", *header], rows=rows)


def regime_tests(rich: Cohort, lazy: Cohort) -> list[Comparison]:
    return [
        test
        for measure, (title, _, _) in _MEASURES.items()
        for test in rich.report(
            f"{measure}_rich_vs_lazy",
            f"{title.lower()} in Near, rich − lazy",
            student_t(rich.values(measure, "near"), lazy.values(measure, "near")),
            beside=lazy,
        )
    ]
