"""Inside the networks: loss, dimensions and geometry (the paper's Fig. 2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yoked.papers.holton.behaviour import measure_parts, phase_guides
from yoked.papers.holton.geometry_chart import GEOMETRY_KEY, geometry_chart
from yoked.papers.holton.profiles import regime_tests, rich_and_lazy
from yoked.printing import capitalised
from yoked.tasks import Cohorts, Figure, Panel, Summary, Table
from yoked.tasks.charts import GREY, Sample, curve_chart
from yoked.tasks.cohorts import Cohort, by_condition, curves_by_condition, means_table
from yoked.tasks.limits import NOT_NEGATIVE
from yoked.tasks.panels import Comparison

_NO_TWINS_YET = "This needs the rich and lazy twins of someone who has finished and is included."
_PASSES_DRAWN = 50
_SET_COLOURS = {"a": GREY, "b": "#E69F00", "c": "#56B4E9", "d": "#CC79A7"}
_LOSS_CAPTIONS = (
    "A plateau at the start of B suggests that a new subspace is being built. As in the paper's "
    "Fig. 2a–c.",
    "Large starting weights give a large first loss, and no plateau.",
)


def loss_panel(sample: Cohorts, protocol: str) -> Panel:
    name, title, twins = "loss", "The twins' loss", rich_and_lazy(sample, protocol)
    if not any(twins):
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    figures, design = [], sample.settings.design
    stretches = len(design.stretches)
    for cohort, caption in zip(twins, _LOSS_CAPTIONS, strict=True):
        assert cohort.twin
        passes = cohort.twin.settings["passes"]
        # Loss changes fastest as a phase begins, so most of the points go there.
        within = np.unique(np.geomspace(1, passes, _PASSES_DRAWN).round().astype(int))
        drawn = np.concatenate([within + phase * passes for phase in range(stretches)])
        curves = curves_by_condition([cohort], "loss_by_pass", drawn.tolist(), columns=drawn - 1)
        spec = curve_chart(
            [replace(curve, limits=NOT_NEGATIVE) for curve in curves],
            x_title="Pass",
            y_title="Mean loss",
            colours=sample.colours,
            x_domain=(0.5 - passes / 20, stretches * passes + 0.5),
            x_guides=phase_guides(design, [passes] * stretches),
            width=260,
            height=130,
        )
        heading = f"{cohort.label}: loss by pass"
        figures.append(
            Figure(name=f"loss-{cohort.twin.slug}", title=heading, caption=caption, spec=spec)
        )
    note = "These twins go through each phase many times before the next. Bands are 95% intervals."
    return Panel(name=name, title=title, note=note, figures=figures)


def geometry_panel(sample: Cohorts, protocol: str) -> Panel:
    name, title = "geometry", "The twins' hidden layer"
    twins = [*rich_and_lazy(sample, protocol), *sample.added]
    absent = sample.task.absent_measures()
    if why := absent.get("principal_angle_deg"):
        return Panel(name=name, title=title, note=f"This design has no geometry to show. {why}")
    after = [
        each
        for each in sample.settings.design.first_met
        if f"dimensions_after_{each}" not in absent
    ]
    if not (twins := [cohort for cohort in twins if cohort.count(f"dimensions_after_{after[0]}")]):
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    dimensions = [
        Sample(
            values=cohort.values(f"dimensions_after_{phase}", condition),
            group=capitalised(condition),
            series=f"After {phase.upper()}",
            facet=cohort.label,
        )
        for cohort in twins
        for condition in cohort.conditions
        for phase in after
    ]
    angle, table = _angle_parts(sample, twins, "principal-angle")
    figure = sample.figure(
        "dimensions",
        "Dimensions",
        dimensions,
        "As in the paper's Fig. 2d.",
        y_title="Components for 99% of variance",
        y_domain=(0, sample.settings.pictures),
        colours={f"After {each.upper()}": _SET_COLOURS[each] for each in after},
        width=31 * max(len(after), 2) * max(len(sample.people.conditions), 2),
    )
    return Panel(
        name=name,
        title=title,
        note="In the paper, rich twins put B's plants in the plane of A's when the rules are "
        "alike, and at right angles to it in Far, where their dimensions double.",
        figures=[figure, angle, *map(_example_figure, twins)],
        tables=[table],
    )


def protocol_panel(sample: Cohorts) -> Panel:
    name, title = "published-protocol", "The twins, trained as in the paper"
    if not any(twins := rich_and_lazy(sample, "published")):
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    figures, tables, tests = behaviour_parts(sample, "published-")
    angle, table = _angle_parts(sample, twins, "published-principal-angle")
    return Panel(
        name=name,
        title=title,
        note="In the other panels the twins are trained as seen. These follow the published "
        "protocol, and also learn the winter of B's held-out plant, which people never saw. They "
        "are the ones to compare with the paper's networks.",
        figures=[*figures, angle],
        tables=[*tables, table],
        comparisons=[*tests, *regime_tests(*twins)],
    )


def behaviour_parts(
    sample: Cohorts, prefix: str
) -> tuple[list[Figure], list[Table], list[Comparison]]:
    """Transfer and interference under the paper's protocol. It tested only its rich networks."""
    twins = rich_and_lazy(sample, "published")
    one, other = (
        measure_parts(sample, twins, each, prefix) for each in ("transfer", "interference")
    )
    tests = [test for test in one[2] + other[2] if test.learner == twins[0].key]
    return one[0] + other[0], one[1] + other[1], tests


def _angle_parts(sample: Cohorts, twins: Sequence[Cohort], name: str) -> tuple[Figure, Table]:
    figure = sample.figure(
        name,
        "Principal angle between A's and B's plants",
        by_condition(twins, "principal_angle_deg"),
        "0° is a shared plane; 90°, separate ones. As in the paper's Fig. 2i.",
        y_title="Angle (degrees)",
        y_domain=(0, 90),
    )
    return figure, means_table(twins, "principal_angle_deg", "Principal angle in degrees")


def _example_figure(cohort: Cohort) -> Figure:
    """Components differ from twin to twin and cannot be averaged, so one stands for each group."""
    assert cohort.twin
    examples = {
        each: _typical(group) for each in cohort.conditions if (group := cohort.groups[each])
    }
    after_a = next(iter(examples.values())).detail.get("geometry_a")
    planes = ({"After A": after_a} if after_a else {}) | {
        f"{capitalised(condition)}, after B": example.detail.get("geometry_b", ())
        for condition, example in examples.items()
    }
    return Figure(
        name=f"geometry-{cohort.twin.slug}",
        title=f"{cohort.label}: the plants in the hidden layer",
        caption=f"In each condition, the twin with the median principal angle. {GEOMETRY_KEY} "
        "As in the paper's Fig. 2e–h.",
        spec=geometry_chart(planes, whose=cohort.label),
    )


def _typical(group: Sequence[Summary]) -> Summary:
    ranked = sorted(group, key=lambda twin: float(twin.measures.get("principal_angle_deg") or 0))
    return ranked[len(ranked) // 2]
