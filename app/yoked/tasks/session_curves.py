"""One participant's answers beside their twins'. As trials arrive, only a chart's rows change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from yoked.lessons import Floats, Mask
from yoked.printing import capitalised
from yoked.stats.rates import rates
from yoked.tasks.charts import HUMAN_COLOUR, Curve, Guide, curve_chart
from yoked.tasks.records import Json, Person
from yoked.tasks.twins import Twin

if TYPE_CHECKING:
    from yoked.tasks.protocol import AnyTask

PARTICIPANT = "Participant"
BAND_KEY = "The shading is the 95% interval of the participant's accuracy."
"""For the caption of a chart with one person's curve."""

_FEWEST_IN_WINDOW = 6
_MOST_POINTS = 50


def learner_colours(twins: Sequence[Twin]) -> dict[str, str]:
    return {PARTICIPANT: HUMAN_COLOUR} | {twin.label: twin.colour for twin in twins}


def learner_columns(
    own: Floats, person: Person, twins: Sequence[Twin], column: str
) -> dict[str, Floats]:
    """By label, a value for each of the person's trials; NaN where a twin has not got so far."""
    columns = {twin.label: np.full(len(own), np.nan) for twin in twins}
    for twin in twins:
        if (record := person.twins.get(twin.key)) and record.is_sound:
            answers = record.answers[column][: len(own)]
            columns[twin.label][: len(answers)] = answers
    return {PARTICIPANT: own, **columns}


def phase_guides(task: "AnyTask") -> list[Guide]:
    starts = zip([0, *task.phase_ends()], task.phases(), strict=False)
    return [Guide(start, capitalised(phase.name.replace("_", " "))) for start, phase in starts]


def running_curves(
    task: "AnyTask",
    accuracies: Mapping[str, Floats],
    twins: Sequence[Twin],
    facets: Mapping[str, Mask],
    window: int,
    *,
    width: int,
    x_guides: Sequence[Guide] = (),
    y_guides: Sequence[Guide] = (),
) -> Json:
    """Each learner's accuracy over the last `window` trials of each facet."""
    curves = []
    for facet, chosen in facets.items():
        for learner, accuracy in accuracies.items():
            trials = np.flatnonzero(chosen & ~np.isnan(accuracy))
            # The mean of the first answer or two would only swing between 0 and 1.
            first = min(_FEWEST_IN_WINDOW, window, (len(trials) + 1) // 2)
            ends = np.unique(np.linspace(first, len(trials), _MOST_POINTS).round().astype(int))
            shown = ends[ends > 0] - 1
            means, x = running_mean(accuracy[trials], window)[shown], (trials[shown] + 1).tolist()
            band = (
                running_intervals(accuracy[trials], window, shown) if learner == PARTICIPANT else ()
            )
            curves.append(Curve(x=x, values=[means], series=learner, facet=facet, intervals=band))
    return curve_chart(
        curves,
        x_title="Trial",
        y_title="Accuracy",
        colours=learner_colours(twins),
        x_domain=(0, task.phase_ends()[-1]),
        y_domain=(0, 1),
        x_guides=x_guides or phase_guides(task),
        y_guides=y_guides,
        width=width,
    )


def running_intervals(scores: Floats, window: int, at: Iterable[int]) -> list[tuple[float, float]]:
    """The 95% interval of `running_mean` at these places, for scores from 0 to 1."""
    found = rates({str(last): scores[max(last + 1 - window, 0) : last + 1] for last in at})
    return [(each.low, each.high) for each in found.values()]


def running_mean(values: Floats, window: int) -> Floats:
    totals, ends = np.concatenate([[0.0], values.cumsum()]), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - window, 0)
    return np.asarray((totals[ends] - totals[starts]) / (ends - starts))
