"""The fit as one of a session's twins."""

from collections.abc import Mapping

import numpy as np

from yoked.papers.holton.fit import model
from yoked.papers.holton.fit.caveats import caveat
from yoked.papers.holton.fit.columns import PlantFit
from yoked.tasks.plants.course import read_course
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar, SessionData, Summary


def fit(task: AnyTask, session: SessionData) -> tuple[Summary, Mapping[str, float] | None]:
    course, lessons = read_course(task.settings, session.trials), task.lessons(session.trials)
    columns: dict[str, Scalar] = dict.fromkeys(PlantFit.model_fields)
    if not course.ended(course.b):
        return Summary(columns), None
    found = model.fit_person(course, lessons)
    fitted, learned_b = found.settings(), bool(task.summarise(session).measures["learned_b"])
    doubt = caveat(task.settings, session.condition, learned_b=learned_b)
    columns.update(fitted, forecast_caveat=doubt)
    if doubt != "no_profile":
        columns["forecast"] = model.lumper_probability(found, course)
    if course.ended(course.retest):
        columns.update(
            retest_loglik=float(np.log(model.retest_density(found, course)).mean()),
            retest_loglik_baseline=float(
                np.log(model.baseline_retest_density(found, course)).mean()
            ),
        )
    summary = Summary(columns, {"laziness_shares": found.scale_shares.round(4).tolist()})
    return summary, {name: fitted[name] for name in ("init_scale", "learning_rate")}
