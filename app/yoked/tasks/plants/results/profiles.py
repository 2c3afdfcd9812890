"""Lumpers and splitters in Near, beside rich and lazy twins (the paper's Fig. 4)."""

from collections.abc import Mapping, Sequence

import numpy as np

from yoked.stats.t_tests import student_t
from yoked.tasks.charts import HUMAN_COLOUR, MEANS_KEY, Sample, histogram_chart, means_chart
from yoked.tasks.panels import HUMAN, Comparison, Figure, Panel, Table
from yoked.tasks.plants.results import published
from yoked.tasks.plants.results.behaviour import (
    ERROR_BIN_EDGES_DEG,
    ERROR_TICKS_DEG,
    pooled_degrees,
    rule_guides,
)
from yoked.tasks.plants.results.cohorts import (
    Cohort,
    detailed,
    mean_text,
    measured,
    palette,
)
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Summary

Profiles = Mapping[str, Sequence[Summary]]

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


def profiles_panel(settings: PlantSettings, people: Cohort, rich: Cohort, lazy: Cohort) -> Panel:
    name, title = "profiles", "Lumpers and splitters"
    if not settings.has_profiles:
        note = (
            "These are told apart in Near, with two different rules and at least two blocks of B, "
            "which this design does not have."
        )
        return Panel(name=name, title=title, note=note)
    profiles = {
        profile: [s for s in people.by_condition["near"] if s.measures.get("profile") == profile]
        for profile in ("splitter", "lumper")
    }
    if not any(profiles.values()):
        waiting = "This needs someone in Near who is included and learned rule B."
        return Panel(name=name, title=title, waiting_for=waiting)
    splitters, lumpers = map(len, profiles.values())
    return Panel(
        name=name,
        title=title,
        note=f"Of the {lumpers + splitters} in Near who learned rule B, {lumpers} kept to it in "
        f"the retest (lumpers) and {splitters} went back to rule A (splitters); the paper found "
        f"{published.LUMPERS} and {published.SPLITTERS}. Beside them are the rich and lazy twins "
        f"of everyone in Near. {MEANS_KEY}",
        figures=[
            _interference_histogram(profiles),
            _applied_rules_histogram(settings, profiles),
            *profile_figures(profiles, rich, lazy),
        ],
        tables=[profile_table(profiles, rich, lazy)],
        comparisons=[*_profile_tests(people, profiles), *regime_tests(rich, lazy)],
        waiting_for=""
        if min(lumpers, splitters) > 1
        else "The tests need two lumpers and two splitters.",
    )


def _label(profile: str) -> str:
    return f"{profile.capitalize()}s"


def _interference_histogram(profiles: Profiles) -> Figure:
    samples = [
        Sample(values=measured(group, "interference"), series=_label(profile))
        for profile, group in profiles.items()
    ]
    return Figure(
        name="profiles-split",
        title="Interference in Near",
        caption="As in the paper's Fig. 4a.",
        spec=histogram_chart(
            samples,
            edges=[step / 10 for step in range(11)],
            x_title="Probability of rule B",
            y_title="Share of the group",
            colours=_COLOURS,
            width=260,
            height=190,
        ),
    )


def _applied_rules_histogram(settings: PlantSettings, profiles: Profiles) -> Figure:
    samples = [
        Sample(
            values=pooled_degrees(detailed(group, "retest_rules_deg")),
            series=_label(profile),
            facet=_label(profile),
        )
        for profile, group in profiles.items()
    ]
    fits = [
        Sample(
            values=_mean_fit(group, settings.near_shift_deg),
            series=_label(profile),
            facet=_label(profile),
        )
        for profile, group in profiles.items()
        if group
    ]
    return Figure(
        name="profiles-rules",
        title="The rule applied in the retest",
        caption="Winter response minus summer feedback, from rule A. Lines are the mean of "
        "people's fitted mixtures. Compare the paper's Fig. 4b.",
        spec=histogram_chart(
            samples,
            lines=fits,
            edges=ERROR_BIN_EDGES_DEG,
            x_title="Applied rule − rule A (degrees)",
            y_title="Share of trials",
            colours=_COLOURS,
            x_guides=rule_guides(settings.near_shift_deg, "A"),
            x_ticks=ERROR_TICKS_DEG,
            width=260,
        ),
    )


def _mean_fit(group: Sequence[Summary], shift_deg: float) -> np.ndarray:
    """The share of trials that the group's mixtures put in each bin."""
    weight, kappa = (
        np.array(measured(group, name))[:, None] for name in ("interference", "interference_kappa")
    )
    degrees = np.arange(-179.5, 180)
    rule_a, rule_b = (
        np.exp(kappa * (np.cos(np.radians(degrees - centre)) - 1)) for centre in (0, shift_deg)
    )
    density = (1 - weight) * rule_a + weight * rule_b
    shares = (density / density.sum(axis=1, keepdims=True)).mean(axis=0)
    return np.histogram(degrees, ERROR_BIN_EDGES_DEG, weights=shares)[0]


def profile_figures(profiles: Profiles, rich: Cohort, lazy: Cohort) -> list[Figure]:
    figures = []
    for measure, (title, axis, letter) in _MEASURES.items():
        samples = [
            Sample(
                values=measured(group, measure),
                group=_label(profile),
                series=_label(profile),
                published=published.MEANS.get((HUMAN, measure, profile)),
            )
            for profile, group in profiles.items()
        ] + [
            Sample(
                values=twin.values(measure, "near"),
                group=twin.label.replace(" (", "\n("),
                series=twin.label,
            )
            for twin in (lazy, rich)
        ]
        if samples := [sample for sample in samples if len(sample.values)]:
            spec = means_chart(
                samples,
                y_title=axis,
                colours=_COLOURS | palette([rich, lazy]),
                legend=False,
                width=66 * len(samples),
            )
            name = f"profiles-{measure.replace('_', '-')}"
            caption = f"As in the paper's Fig. 4{letter}."
            figures.append(Figure(name=name, title=title, caption=caption, spec=spec))
    return figures


def profile_table(profiles: Profiles, rich: Cohort, lazy: Cohort) -> Table:
    groups = {_label(profile): group for profile, group in profiles.items()} | {
        twin.label: twin.by_condition["near"] for twin in (lazy, rich)
    }
    rows = [
        [title, *(mean_text(measured(group, measure)) for group in groups.values())]
        for measure, (title, _, _) in _MEASURES.items()
    ]
    return Table(
        name="profiles",
        title="In Near: mean ± half its 95% interval",
        header=["Measure", *groups],
        rows=[row for row in rows if any(row[1:])],
    )


def _profile_tests(people: Cohort, profiles: Profiles) -> list[Comparison]:
    """Interference is what defines the two groups, so a test of it would be circular."""
    return [
        test
        for measure, (title, _, _) in _MEASURES.items()
        if measure != "interference"
        for test in people.compare(
            f"{measure}_lumpers_vs_splitters",
            f"{title.lower()}, lumpers − splitters",
            student_t(*(measured(profiles[each], measure) for each in ("lumper", "splitter"))),
        )
    ]


def regime_tests(rich: Cohort, lazy: Cohort) -> list[Comparison]:
    return [
        test
        for measure, (title, _, _) in _MEASURES.items()
        for test in rich.compare(
            f"{measure}_rich_vs_lazy",
            f"{title.lower()} in Near, rich − lazy",
            student_t(rich.values(measure, "near"), lazy.values(measure, "near")),
            who="The paper's twins",
        )
    ]
