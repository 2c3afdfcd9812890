"""Inside the rich and lazy twins: loss, dimensions and geometry (the paper's Fig. 2)."""

from collections.abc import Sequence

import numpy as np

from yoked.tasks.charts import GREY, MEANS_KEY, Curve, Sample, curve_chart, means_chart
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.plants.geometry_chart import GEOMETRY_KEY, geometry_chart
from yoked.tasks.plants.palette import phase_guides
from yoked.tasks.plants.results.behaviour import (
    interference_figure,
    interference_tests,
    transfer_figure,
    transfer_tests,
)
from yoked.tasks.plants.results.cohorts import Cohort, condition_means_chart, means_table, palette
from yoked.tasks.plants.results.profiles import regime_tests
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json, Summary

_NO_TWINS_YET = "This needs the rich and lazy twins of someone who has finished and is included."
_PASSES_DRAWN = 50


def loss_panel(settings: PlantSettings, rich: Cohort, lazy: Cohort) -> Panel:
    name, title = "loss", "The twins' loss"
    if not rich.size + lazy.size:
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    captions = (
        "A plateau at the start of B suggests that a new subspace is being built. As in the "
        "paper's Fig. 2a–c.",
        "Large starting weights give a large first loss, and no plateau.",
    )
    return Panel(
        name=name,
        title=title,
        note=f"The paper's twins go through each phase {settings.twins.passes} times before the "
        "next. Bands are 95% intervals.",
        figures=[
            Figure(
                name=f"loss-{cohort.key.partition('/')[0]}",
                title=f"{cohort.label}: loss by pass",
                caption=caption,
                spec=_loss_chart(cohort, settings.twins.passes),
            )
            for cohort, caption in zip((rich, lazy), captions, strict=True)
        ],
    )


def _loss_chart(cohort: Cohort, passes: int) -> Json:
    # Loss changes fastest as a phase begins, so most of the points go there.
    within = np.unique(np.geomspace(1, passes, _PASSES_DRAWN).round().astype(int))
    drawn = np.concatenate([within + phase * passes for phase in range(3)])
    curves = [
        Curve(
            x=drawn.tolist(),
            values=np.array(losses, dtype=np.float64)[:, drawn - 1] if losses else (),
            series=cohort.label,
            facet=condition.capitalize(),
        )
        for condition in cohort.by_condition
        for losses in [cohort.details("loss_by_pass", condition)]
    ]
    return curve_chart(
        curves,
        x_title="Pass",
        y_title="Mean loss",
        colours=palette([cohort]),
        x_domain=(0.5 - passes / 20, 3 * passes + 0.5),
        x_guides=phase_guides([passes] * 3),
        width=260,
        height=130,
    )


def geometry_panel(rich: Cohort, lazy: Cohort) -> Panel:
    name, title = "geometry", "The twins' hidden layer"
    if not rich.size + lazy.size:
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    twins = [rich, lazy]
    return Panel(
        name=name,
        title=title,
        note="In the paper, rich twins put B's plants in the plane of A's when the rules are "
        "alike, and at right angles to it in Far, where their dimensions double.",
        figures=[
            _dimensions_figure(twins),
            _angle_figure(twins, "principal-angle"),
            *(_example_figure(cohort) for cohort in twins if cohort.size),
        ],
        tables=[means_table(twins, "principal_angle_deg", "Principal angle in degrees")],
    )


def protocol_panel(rich: Cohort, lazy: Cohort) -> Panel:
    name, title = "published-protocol", "The twins, trained as in the paper"
    if not rich.size + lazy.size:
        return Panel(name=name, title=title, waiting_for=_NO_TWINS_YET)
    twins = [rich, lazy]
    figures = [transfer_figure(twins, "published-transfer")]
    tables = [means_table(twins, "transfer", "Transfer")]
    if set(rich.by_condition) != {"same"}:
        figures.append(interference_figure(twins, "published-interference"))
        tables.append(means_table(twins, "interference", "Interference"))
    return Panel(
        name=name,
        title=title,
        note="The twins above learn from the feedback that their person saw (protocol as_seen). "
        "These learn from the true locations, and from the winter of B's held-out plant, which "
        "people never saw (protocol published). Compare these with the paper's networks.",
        figures=[*figures, _angle_figure(twins, "published-principal-angle")],
        tables=[*tables, means_table(twins, "principal_angle_deg", "Principal angle in degrees")],
        comparisons=[*transfer_tests(rich), *interference_tests(rich), *regime_tests(rich, lazy)],
    )


def _dimensions_figure(twins: Sequence[Cohort]) -> Figure:
    samples = [
        Sample(
            values=cohort.values(f"dimensions_after_{phase}", condition),
            group=condition.capitalize(),
            series=f"After {phase.upper()}",
            facet=cohort.label,
        )
        for cohort in twins
        for condition in cohort.by_condition
        for phase in "ab"
    ]
    spec = means_chart(
        samples,
        y_title="Components for 99% of variance",
        y_domain=(0, 12),
        colours={"After A": GREY, "After B": "#E69F00"},
        width=62 * max(len(twins[0].by_condition), 2),
    )
    caption = f"{MEANS_KEY} As in the paper's Fig. 2d."
    return Figure(name="dimensions", title="Dimensions", caption=caption, spec=spec)


def _angle_figure(twins: Sequence[Cohort], name: str) -> Figure:
    return Figure(
        name=name,
        title="Principal angle between A's and B's plants",
        caption=f"0° is a shared plane; 90°, separate ones. {MEANS_KEY} As in the paper's Fig. 2i.",
        spec=condition_means_chart(
            twins, "principal_angle_deg", y_title="Angle (degrees)", y_domain=(-4, 94)
        ),
    )


def _example_figure(cohort: Cohort) -> Figure:
    """Components differ from twin to twin and cannot be averaged, so one stands for each group."""
    examples = {
        condition: _typical(group) for condition, group in cohort.by_condition.items() if group
    }
    planes = {"After A": next(iter(examples.values())).detail.get("geometry_a", ())} | {
        f"{condition.capitalize()}, after B": example.detail.get("geometry_b", ())
        for condition, example in examples.items()
    }
    return Figure(
        name=f"geometry-{cohort.key.partition('/')[0]}",
        title=f"{cohort.label}: the plants in the hidden layer",
        caption=f"In each condition, the twin with the median principal angle. {GEOMETRY_KEY} "
        "As in the paper's Fig. 2e–h.",
        spec=geometry_chart(planes, whose=cohort.label),
    )


def _typical(group: Sequence[Summary]) -> Summary:
    ranked = sorted(group, key=lambda twin: float(twin.measures.get("principal_angle_deg") or 0))
    return ranked[len(ranked) // 2]
