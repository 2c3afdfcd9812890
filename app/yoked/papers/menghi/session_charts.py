"""One participant beside their twins, at any point of the session."""

from collections.abc import Sequence

import numpy as np

from yoked.papers.menghi.feature_maps import choice_maps, planting_maps
from yoked.papers.menghi.figures import (
    CHANCE,
    DOMAIN_TITLES,
    MATRIX_ORDER,
    similarity_figure,
)
from yoked.tasks import Figure, Panel, SessionData, Twin
from yoked.tasks.charts import matrix_chart
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person
from yoked.tasks.seeds import similarity
from yoked.tasks.seeds.measures import where
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.session_curves import (
    BAND_KEY,
    learner_colours,
    learner_columns,
    phase_guides,
    running_curves,
)
from yoked.tasks.session_words import why_no_line

_WINDOW = 36


def session_panels(
    task: AnyTask, session: SessionData, person: Person, twins: Sequence[Twin]
) -> Sequence[Panel]:
    trials = session.trials
    accuracies = learner_columns(
        trials.get_column("accuracy").to_numpy(), person, twins, "accuracy"
    )
    classified = ~where(trials, "phase", "navigation")
    seeds = {
        title: classified & where(trials, "domain", name) for name, title in DOMAIN_TITLES.items()
    }
    starts = [guide for guide in phase_guides(task) if guide.label != "Navigation"]
    figure = Figure(
        name="learning",
        title="Learning curves",
        caption=f"Each line is the accuracy over the last {_WINDOW} trials of that seed, and a "
        "missed trial counts as wrong. A twin that makes several passes is drawn in its first "
        f"pass of training, and takes the tests after its last. {BAND_KEY}",
        spec=running_curves(
            task, accuracies, twins, seeds, _WINDOW, width=310, x_guides=starts, y_guides=CHANCE
        ),
    )
    waiting = "" if len(trials) else "This person has not answered a trial yet."
    return [
        Panel(
            name="learning",
            title="Learning",
            note="This person is learning to predict whether two kinds of seed will grow. The "
            "blue line is the person. The other lines are their twins: models that learn from the "
            "same feedback as they do." + why_no_line(person, twins),
            figures=[figure],
            waiting_for=waiting,
        ),
        _choices(task.settings, session, person, twins),
        _representations(task.settings, session.condition, person, twins),
    ]


def _choices(
    settings: SeedsSettings, session: SessionData, person: Person, twins: Sequence[Twin]
) -> Panel:
    trials, rule = session.trials, (session.condition, settings.band_half_width)
    own = np.where(where(trials, "missed", True), np.nan, where(trials, "choice", "grow"))
    says_grow = {
        label: np.where(np.isnan(p_grow), np.nan, p_grow > 0.5)
        for label, p_grow in learner_columns(own, person, twins, "p_grow").items()
    }
    training, navigation = where(trials, "phase", "training"), where(trials, "phase", "navigation")
    stages = {
        "training": (training, "Choices in training", "Twins are shown in their first pass."),
        "test": (~training & ~navigation, "Choices in the tests", "No feedback was given."),
    }
    figures = [
        Figure(
            name=f"choices-{name}",
            title=title,
            caption="Each dot is one item, placed by its two features and coloured by how often "
            f"the answer was “grow”. Seeds really grow in the shaded band. A dot rests on few "
            f"answers: point at it for their number and its 95% interval. {remark}",
            spec=choice_maps(trials, chosen, says_grow, *rule),
        )
        for name, (chosen, title, remark) in stages.items()
        if chosen.any()
    ]
    if navigation.any():
        figures.append(
            Figure(
                name="plantings",
                title="Navigation",
                caption="Each line is the person's way from a starting point to where they "
                "planted the seed.",
                spec=planting_maps(trials, *rule),
            )
        )
    waiting_for = "" if figures else "This person has not answered a trial yet."
    return Panel(name="choices", title="Choices", figures=figures, waiting_for=waiting_for)


def _representations(
    settings: SeedsSettings, condition: str, person: Person, twins: Sequence[Twin]
) -> Panel:
    title = "The twins' representations"
    note = "These charts look inside the twins, to show which items each has come to treat alike."
    records = {twin.label: person.twins.get(twin.key) for twin in twins}
    # One that is still to come keeps its place. One that has no hidden layer gets none.
    trained = {
        label: [record.summary] if record and record.summary.detail else []
        for label, record in records.items()
        if not (record and record.summary.detail) or "rsa" in record.summary.detail
    }
    if not any(trained.values()):
        return Panel(
            name="representations",
            title=title,
            note=note,
            waiting_for="They are drawn once training has ended.",
        )
    colours = learner_colours(twins)
    matrices = {
        label: similarity.mean_matrix(settings.stimuli, condition, summaries)
        for label, summaries in trained.items()
        if summaries
    }
    figures = [
        *(similarity_figure(model, trained, colours) for model in similarity.MODELS),
        Figure(
            name="dissimilarities",
            title="Hidden distances after training",
            caption=MATRIX_ORDER,
            spec=matrix_chart(matrices, value_title="1 − r", axis_title="Configuration"),
        ),
    ]
    return Panel(name="representations", title=title, note=note, figures=figures)
