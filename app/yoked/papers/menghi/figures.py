"""What the session page and the results draw alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from yoked.papers.menghi.published import lesser_differences
from yoked.stats.samples import Values, mean_with_margin
from yoked.tasks import Cohorts, Figure, Panel, Summary
from yoked.tasks.charts import Curve, Guide, Sample, curve_chart
from yoked.tasks.charts.theme import group_interval
from yoked.tasks.cohorts import Cohort
from yoked.tasks.limits import SHARE, UNLIMITED, Limits
from yoked.tasks.seeds.similarity import MODELS, SCOPES

CHANCE = (Guide(0.5),)
ACCURACY = "Share correct"
DOMAIN_TITLES = {"conceptual": "Conceptual", "spatial": "Spatial"}
GROUP_TITLES = {"same": "Same", "different": "Different"}
TWINS_NOTE = (
    "The replay twin is the paper's network. The live and linear twins are Yoked's own, and so is "
    "training any of them on a participant's trials."
)
MATRIX_ORDER = (
    "Conceptual configurations come first, then spatial, each sorted along its task-relevant "
    "axis, so the seeds that grow lie in the middle of each half."
)
_MODEL_MEANINGS = {
    "stimulus": "distance in the two features",
    "relevant": "distance along each seed's own task-relevant axis",
}


def groups(sample: Cohorts) -> dict[str, str]:
    """Those that the study runs, with their titles."""
    return {group: GROUP_TITLES[group] for group in sample.people.conditions}


def beside_published(sample: Cohorts, panel: Panel) -> Panel:
    """Says how the study differs, in the note and in each test, which may be read without it."""
    if sample.departures:
        return panel
    found = lesser_differences(sample.settings, len(groups(sample)))
    return replace(
        panel,
        note=f"{panel.note} The published values are only a guide, because this study differs "
        f"from the paper's: {'; '.join(found.values())}.",
        comparisons=[
            replace(test, published=test.published and f"{test.published} [{', '.join(found)}]")
            for test in panel.comparisons
        ],
    )


def learners(sample: Cohorts) -> list[Cohort]:
    """People and twins, but not the control, which learns nothing that could be broken down."""
    return [sample.people, *filter(_can_learn, sample.twins)]


def _can_learn(cohort: Cohort) -> bool:
    """A study may have given the control another architecture, or another model."""
    assert cohort.twin
    return (cohort.twin.name, cohort.twin.settings.get("architecture")) != ("linear", "linear")


def accuracy_range(drawn: Sequence[Sample] | Sequence[Curve]) -> tuple[float, float]:
    """Up to 1, from the round number under every dot and interval, so that none is cut short."""
    dots = [each.values for each in drawn if isinstance(each, Sample)]
    ends = [_low_ends(each.values, SHARE) for each in drawn]
    lowest = np.fmin.reduce(np.concatenate([[0.4], *dots, *ends]))
    return max(float(np.floor(lowest * 10) / 10), 0), 1


def _low_ends(values: Values, limits: Limits) -> list[float]:
    """Of the 95% interval at each point, or the mean where there is no interval."""
    if not np.size(values):
        return []
    points = zip(*map(np.ravel, mean_with_margin(np.asarray(values, np.float64))), strict=True)
    return [np.fmin(mean, group_interval(mean, margin, n, limits)[0]) for mean, margin, n in points]


def accuracy_figure(
    sample: Cohorts,
    name: str,
    title: str,
    samples: Sequence[Sample],
    x_title: str | None = "Structure",
    caption: str = "",
) -> Figure:
    chart = {"y_domain": accuracy_range(samples), "y_guides": CHANCE}
    return sample.figure(name, title, samples, caption, y_title=ACCURACY, x_title=x_title, **chart)


def split_figure(sample: Cohorts, name: str, title: str, measures: Mapping[str, str]) -> Figure:
    """Some accuracies, by their labels, side by side within each group."""
    samples = [
        cohort.sample(measure, group, at=label, facet=f"{group_title} structure")
        for group, group_title in groups(sample).items()
        for label, measure in measures.items()
        for cohort in learners(sample)
    ]
    return accuracy_figure(sample, name, title, samples, None)


def similarity_figure(
    model: str, twins: Mapping[str, Sequence[Summary]], colours: Mapping[str, str], group: str = ""
) -> Figure:
    """Each kind of twin's correlation with one of the models, through training."""
    curves = []
    for scope, facet in SCOPES.items():
        for label, summaries in twins.items():
            values = [summary.detail["rsa"][f"{model}_{scope}"] for summary in summaries]
            progress = np.linspace(0, 100, len(values[0]) if values else 0).tolist()
            curves.append(Curve(x=progress, values=values, series=label, facet=facet))
    return Figure(
        name=f"rsa-{model}-{group}" if group else f"rsa-{model}",
        title=f"{MODELS[model]} model" + (f", {group} group" if group else ""),
        caption="Spearman correlation between the twin's hidden distances (1 − Pearson's r) and "
        f"{_MODEL_MEANINGS[model]}. Training covers all of a twin's passes."
        + (" Bands are 95% intervals." if group else ""),
        spec=curve_chart(
            curves,
            x_title="Training done (%)",
            y_title="Spearman's ρ",
            colours=colours,
            x_domain=(0, 100),
            y_domain=(-0.2 if _lowest(curves) > -0.2 else -1, 1),
            y_guides=[Guide(0)],
            width=190,
        ),
    )


def _lowest(curves: Sequence[Curve]) -> float:
    ends = [_low_ends(curve.values, UNLIMITED) for curve in curves]
    return float(np.fmin.reduce(np.concatenate([[0.0], *ends])))
