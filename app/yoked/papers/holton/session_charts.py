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
from yoked.tasks.charts.theme import faceted, guide_layers, guide_rows, part, quantity, tooltip
from yoked.tasks.cohorts import is_companion
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course, read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Person
from yoked.tasks.session_curves import learner_colours, learner_columns, running_mean


def session_panels(
    settings: PlantSettings, session: SessionData, person: Person, twins: Sequence[Twin]
) -> list[Panel]:
    course = read_course(settings, session.trials)
    drawn = [twins[0], *(twin for twin in twins if twin.added)]
    responses: Mapping[str, Any] = learner_columns(course.response, person, drawn, "response_rad")
    colours = learner_colours(drawn)
    curves = Figure(
        name="learning-curves",
        title="Accuracy, trial by trial",
        caption=f"Dots are trials; lines are means of the last {settings.plants_per_task} in the "
        "phase. Guessing gives 0.5.",
        spec=_learning_chart(course, responses, colours),
    )
    latest = Figure(
        name="latest-answers",
        title="The latest answer for each plant",
        caption="Each tail runs from the true location, a tick, to the answer.",
        spec=latest_answers_chart(course, responses, colours),
    )
    winters = Figure(
        name="winter-answers",
        title="Every winter answer, with the plant's summer turned to the top",
        caption="Time runs outwards. Answers gather on the spoke of the rule that is being used.",
        spec=winter_answers_chart(course, responses, colours),
    )
    return [
        Panel(
            name="learning",
            title="Learning",
            note="The live twin is ours, not the paper's: it learns once from exactly what the "
            "participant sees.",
            figures=[curves],
        ),
        Panel(name="dial", title="On the dial", figures=[latest, winters]),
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
    x = quantity("x", "Trial", (0, stretches[-1].stop), axis={"tickCount": 6})
    y = quantity("y", "Accuracy", (0, 1))
    colour = colour_encoding(colours)
    hover = tooltip(series="Learner", x="Trial", y="Accuracy")
    layers = [
        *guide_layers("x", starts, x),
        *guide_layers("y", chance, y),
        part(
            "trial",
            {"type": "circle", "size": 14, "opacity": 0.3},
            {"x": x, "y": y, "color": colour, "tooltip": hover},
        ),
        part(
            "trial",
            {"type": "line", "strokeWidth": 2},
            {"x": x, "y": {**y, "field": "mean"}, "color": colour, "detail": {"field": "phase"}},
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
    waiting = "" if figures else "The geometry appears when the first phase has ended."
    return Panel(name=name, title=title, figures=figures, waiting_for=waiting)
