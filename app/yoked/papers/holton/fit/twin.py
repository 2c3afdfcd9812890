"""The fit as one of a session's twins."""

from collections.abc import Mapping

from yoked.analysis.subjects import subject_of
from yoked.papers.holton.fit import model
from yoked.papers.holton.fit.caveats import caveat
from yoked.papers.holton.fit.columns import PlantFit
from yoked.tasks.plants.course import read_course
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar, SessionData, Summary


def fit(task: AnyTask, session: SessionData) -> tuple[Summary, Mapping[str, float] | None]:
    course = read_course(task.settings, session.trials)
    columns: dict[str, Scalar] = dict.fromkeys(PlantFit.model_fields)
    if not (task.settings.has_papers_course and course.ended(model.B) and course.is_regular):
        return Summary(columns), None
    found = model.PlantFit(course, subject_of(task, session))
    fitted, learned_b = found.settings(), bool(task.summarise(session).measures["learned_b"])
    doubt = caveat(task.settings, session.condition, learned_b=learned_b)
    columns.update(fitted, forecast_caveat=doubt)
    if doubt != "no_profile":
        columns["forecast"] = found.lumper_probability()
    if course.ended(model.RETEST):
        columns.update(
            retest_loglik=float(found.retest_log_density().mean()),
            retest_loglik_baseline=float(found.baseline_retest_log_density().mean()),
        )
    summary = Summary(columns, {"laziness_shares": found.scale_shares.round(4).tolist()})
    return summary, {name: fitted[name] for name in ("init_scale", "learning_rate")}
