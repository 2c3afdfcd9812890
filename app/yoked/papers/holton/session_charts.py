"""One person beside their twins. As trials arrive, only the charts' rows change."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from yoked.papers.holton.behaviour import phase_guides
from yoked.papers.holton.dial_charts import latest_answers_chart, winter_answers_chart
from yoked.papers.holton.geometry_chart import GEOMETRY_KEY, geometry_chart
from yoked.stats.circular import Angles, accuracy
from yoked.tasks import Figure, Json, Panel, SessionData, Twin
from yoked.tasks.charts import Guide, colour_encoding
from yoked.tasks.charts.theme import (
    faceted,
    guide_layers,
    guide_rows,
    interval_row,
    part,
    quantity,
    tooltip,
)
from yoked.tasks.cohorts import is_companion
from yoked.tasks.limits import SHARE
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course, read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Person
from yoked.tasks.session_curves import (
    BAND_KEY,
    PARTICIPANT,
    learner_colours,
    learner_columns,
    running_intervals,
    running_mean,
)
from yoked.tasks.session_words import why_no_line


def session_panels(
    settings: PlantSettings, session: SessionData, person: Person, twins: Sequence[Twin]
) -> list[Panel]:
    course = read_course(settings, session.trials)
    drawn = [twins[0], *(twin for twin in twins if twin.added)]
    responses: Mapping[str, Any] = learner_columns(course.response, person, drawn, "response_rad")
    colours, last = learner_colours(drawn), len(course.design.stretches) - 1
    curves = Figure(
        name="learning-curves",
        title="Accuracy, trial by trial",
        caption="Each dot is one answer. Each line is the mean of the last "
        f"{settings.plants_per_task} answers, and starts afresh in each phase. The horizontal "
        f"guide at 0.5 is what guessing gives. {BAND_KEY}",
        spec=_learning_chart(course, responses, colours),
    )
    latest = Figure(
        name="latest-answers",
        title="The latest answer for each plant",
        caption="The numbers round the dial say which plant is which, and the tick at each number "
        "is where that plant really grows. A tail runs from the tick to the latest answer, so a "
        "short tail is a small error.",
        spec=latest_answers_chart(course, responses, colours),
    )
    winters = Figure(
        name="winter-answers",
        title="Every winter answer, with the plant's summer turned to the top",
        caption="Each dot shows how far round from the plant's summer place a winter answer was "
        "put. Early answers are near the centre, and late ones near the rim. The spokes mark the "
        "true rules by their letters, so dots gather on the spoke of the rule that is being used."
        + " A dial stays empty until this person reaches its phase."
        * (not course.ended(last)),
        spec=winter_answers_chart(course, responses, colours),
    )
    return [
        Panel(
            name="learning",
            title="Learning",
            note="This person is learning where plants grow on a round dial, in summer and in "
            "winter, and the hidden rule that links the two. "
            + "They learn task A, then task B, and end with a retest of A. "
            * settings.has_papers_course
            + "The blue line is the person. The orange line is their live twin, which learns from "
            "the same feedback as they do." + why_no_line(person, drawn),
            figures=[curves],
            waiting_for="" if len(course) else "This person has not answered a trial yet.",
        ),
        Panel(
            name="dial",
            title="On the dial",
            note="These circles are the dial on which the person places each plant."
            + " They are empty until the first answer arrives." * (not len(course)),
            figures=[latest, winters],
        ),
        _geometry_panel(person, twins),
    ]


def _learning_chart(
    course: Course, responses: Mapping[str, Angles], colours: Mapping[str, str]
) -> Json:
    stretches = course.design.stretches
    seasons = {"Summer": SUMMERS, "Winter": WINTERS}
    starts = phase_guides(course.design, [each.stop - each.start for each in stretches])
    chance = [Guide(0.5)]
    rows = guide_rows("x", starts, list(seasons)) + guide_rows("y", chance, list(seasons))
    trials = np.arange(1, len(course) + 1)
    for series, answers in responses.items():
        accuracies = accuracy(answers - course.location)
        for facet, season in seasons.items():
            for number, phase in enumerate(course.parts):
                scores = accuracies[phase][season]
                answered = np.isfinite(scores)
                scores = scores[answered]
                means = running_mean(scores, course.design.plants)
                place = {"part": "trial", "facet": facet, "series": series, "phase": number}
                rows += [
                    {**place, "x": x, "y": y, "mean": mean}
                    for x, y, mean in zip(
                        trials[phase][season][answered].tolist(),
                        scores.round(3).tolist(),
                        means.round(3).tolist(),
                        strict=True,
                    )
                ]
                if series == PARTICIPANT and len(scores):
                    band = running_intervals(scores, course.design.plants, range(len(scores)))
                    for row, ends in zip(rows[-len(scores) :], band, strict=True):
                        row |= interval_row(*ends, SHARE)
    x = quantity("x", "Trial", (0, stretches[-1].stop), axis={"tickCount": 6})
    y = quantity("y", "Accuracy", (0, 1))
    colour = colour_encoding(colours)
    hover = tooltip(series="Learner", x="Trial", y="Accuracy")
    by_phase = {"x": x, "color": colour, "detail": {"field": "phase"}}
    layers = [
        *guide_layers("x", starts, x),
        *guide_layers("y", chance, y),
        part(
            "trial",
            {"type": "area", "opacity": 0.15},
            {**by_phase, "y": {**y, "field": "low"}, "y2": {"field": "high"}},
        ),
        part(
            "trial",
            {"type": "circle", "size": 14, "opacity": 0.3},
            {"x": x, "y": y, "color": colour, "tooltip": hover},
        ),
        part(
            "trial",
            {"type": "line", "strokeWidth": 2},
            {**by_phase, "y": {**y, "field": "mean"}},
        ),
    ]
    return faceted({"width": 460, "height": 220, "layer": layers}, list(seasons), rows)


def _geometry_panel(person: Person, twins: Sequence[Twin]) -> Panel:
    name, title = "geometry", "The twins' hidden layer"
    records = {twin.label: person.twins.get(twin.key) for twin in filter(is_companion, twins)}
    # One that is still to come keeps its place. One that has no hidden layer gets none.
    details = {label: record.summary.detail if record else {} for label, record in records.items()}
    details = {
        label: each
        for label, each in details.items()
        if each.keys() & {"geometry_a", "geometry_b"} or not each
    }
    figures = [
        Figure(
            name=f"geometry-{phase}",
            title=f"After task {phase.upper()}",
            caption=GEOMETRY_KEY,
            spec=geometry_chart(planes),
        )
        for phase in "ab"
        for planes in [{twin: each.get(f"geometry_{phase}", ()) for twin, each in details.items()}]
        if any(planes.values())
    ]
    waiting = "" if figures else "These charts are drawn when the first phase has ended."
    note = (
        "These charts look inside the twins, to show how each has arranged the plants. Where the "
        "plants of tasks A and B lie on one ring, the twin treats the two tasks alike."
    )
    return Panel(name=name, title=title, note=note, figures=figures, waiting_for=waiting)
