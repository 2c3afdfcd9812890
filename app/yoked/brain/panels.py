"""The panels of the report on recordings."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from yoked.brain.contrasts import ALPHA, MapContrast, mean_of_present
from yoked.brain.figures import (
    CLUSTER_COLOURS,
    clusters_chart,
    over_channels,
    p_text,
    span_text,
    time_courses,
)
from yoked.brain.findings import BrainFindings, ClusterRow
from yoked.brain.topographies import Head
from yoked.printing import capitalised
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.records import Scalar

_CLUSTERS = (
    "Each head, seen from above with the nose at the top, shows the mean over a cluster's times, "
    "and marks its channels. The lines are means over those channels, and the bars are the times."
)


def brain_panels(found: BrainFindings) -> list[Panel]:
    head = Head(found.sensors)
    by_phases = groupby(found.tests, lambda contrast: contrast.phases)
    return [
        _summary(found),
        *(_clusters(found, head, list(contrasts)) for _, contrasts in by_phases),
        _time_courses(found),
        _recordings(found),
        Panel(name="methods", title="Methods", note=found.methods),
    ]


def _significant(found: BrainFindings, contrast: MapContrast) -> list[ClusterRow]:
    return [row for row in found.cluster_rows[contrast] if row.p < ALPHA]


def _in_words(found: BrainFindings, contrast: MapContrast) -> list[str]:
    conditions, phases, model, scope = contrast
    sides = (" − ".join(names) for names in (conditions, phases))
    return [*sides, found.titles[model], found.titles[scope]]


def _summary(found: BrainFindings) -> Panel:
    which = ["Group", "Phase", "Model", "Scope"]
    clusters: list[list[Scalar]] = [
        [
            *_in_words(found, contrast),
            span_text(row),
            row.channels.count(";") + 1,
            row.rho,
            _ceiling_text(found, contrast, row),
            p_text(row.p),
            p_text(row.p_plain),
        ]
        for contrast in found.tests
        for row in _significant(found, contrast)
    ]
    tests: list[list[Scalar]] = [
        [
            *_in_words(found, contrast),
            " and ".join(str(len(group)) for group in found.maps.people(contrast)),
            test.permutations,
            len(test.p),
            p_text(test.p.min()) if len(test.p) else None,
        ]
        for contrast, test in found.tests.items()
    ]
    hits = sum(bool(_significant(found, contrast)) for contrast in found.tests)
    note = (
        f"Of {len(tests)} tests, {hits} found a cluster with p < {ALPHA}. Each test is corrected "
        "for all its channels and times, but not for the other tests, so one in twenty finds "
        "a cluster by chance. A cluster shows that there is an effect, but not exactly where or "
        "when it begins and ends. Plain p is for comparing with MNE's sign-flip test, which "
        "ignores the skew of ρ, and so finds too many negative clusters."
    )
    tables = [
        Table(
            name="clusters",
            title=f"Clusters with p < {ALPHA}",
            header=[*which, "Time", "Channels", "Mean ρ", "Noise ceiling", "p", "Plain p"],
            rows=clusters,
        ),
        Table(
            name="tests",
            title="Every test",
            header=[*which, "People", "Permutations", "Clusters", "Smallest p"],
            rows=tests,
            folded=True,
        ),
    ]
    return Panel(
        name="summary",
        title="Summary",
        note=note if tests else "No group has enough people for a test.",
        tables=[table for table in tables if table.rows],
    )


def _ceiling_text(found: BrainFindings, contrast: MapContrast, cluster: ClusterRow) -> str | None:
    """Over the cluster's points. A difference has none."""
    bounds = found.ceilings.get((cluster.condition, cluster.phase, cluster.scope))
    if bounds is None:
        return None
    sites = found.sensors.site_of
    inside = found.tests[contrast].labels[sites] == cluster.cluster - 1
    lower, upper = mean_of_present(bounds[:, sites][:, inside], axis=1)
    return f"{lower:z.3f} to {upper:z.3f}".replace("-", "−")


def _clusters(found: BrainFindings, head: Head, contrasts: Sequence[MapContrast]) -> Panel:
    figures = []
    for contrast in contrasts:
        if clusters := _significant(found, contrast):
            drawn = clusters[: len(CLUSTER_COLOURS)]
            group, _, model, scope = _in_words(found, contrast)
            figures.append(
                Figure(
                    name="_".join(contrast.names).replace(" - ", "-minus-"),
                    title=f"{model}, {scope.lower()}: {group}",
                    caption=f"The {len(drawn)} largest of {len(clusters)} clusters."
                    * (drawn != clusters),
                    spec=clusters_chart(found, head, contrast, drawn),
                )
            )
    phases = contrasts[0].phases
    return Panel(
        name="-minus-".join(phases),
        title=capitalised(" − ".join(phases)),
        note=_CLUSTERS if figures else f"No cluster has p < {ALPHA}.",
        figures=figures,
    )


def _time_courses(found: BrainFindings) -> Panel:
    return Panel(
        name="all-channels",
        title="All channels, and the noise ceiling",
        note="These means are over all channels, so no cluster has selected them. The best model "
        "that a whole group could share would lie between the bounds of its noise ceiling. The "
        "upper bound is above zero even for noise, and a person's own twin is not held by it.",
        figures=list(_group_figures(found)),
    )


def _group_figures(found: BrainFindings) -> Iterator[Figure]:
    sensors, maps, titles = found.sensors, found.maps, found.titles
    single = (each for each in maps.contrasts() if len(each.conditions + each.phases) == 2)
    for (condition, phase), contrasts in groupby(single, lambda each: each.names[:2]):
        curves = {
            (titles[each.model], titles[each.scope]): over_channels(sensors, maps.samples(each)[0])
            for each in contrasts
        }
        yield Figure(
            name=f"{condition}_{phase}_models",
            title=f"Models: {condition}, {phase}",
            spec=time_courses(sensors, curves),
        )
        bounds = {
            (name, titles[scope]): over_channels(sensors, bound[np.newaxis])
            for scope in maps.scopes
            if (condition, phase, scope) in found.ceilings
            for name, bound in zip(
                ("Lower bound", "Upper bound"), found.ceilings[condition, phase, scope], strict=True
            )
        }
        if bounds:
            yield Figure(
                name=f"{condition}_{phase}_ceiling",
                title=f"Noise ceiling: {condition}, {phase}",
                spec=time_courses(sensors, bounds),
            )


def _recordings(found: BrainFindings) -> Panel:
    header = ["Participant", "Group", "Phase", "Trials", "Epochs", "Dropped", "Repeated"]
    tables = [
        Table(
            name="left-out",
            title="Left out",
            header=["Participant", "Reason"],
            rows=list(found.left_out.items()),
        ),
        Table(
            name="recordings",
            title="Each person's epochs and channels",
            header=[*header, "Configurations with no epoch", "Bad channels"],
            rows=[list(vars(row).values()) for row in found.coverage],
            folded=True,
        ),
    ]
    groups = ", ".join(f"{len(own)} in {name}" for name, own in found.maps.groups.items())
    return Panel(
        name="recordings",
        title="Recordings",
        note=f"Analysed: {groups}.",
        tables=[table for table in tables if table.rows],
    )
