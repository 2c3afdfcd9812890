"""The fit as one of a session's twins."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from yoked.errors import YokedError
from yoked.tasks.plants import measures, twins
from yoked.tasks.plants.columns import PlantTwinTrial
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.fit import grid, model
from yoked.tasks.plants.fit.caveats import caveat
from yoked.tasks.plants.fit.columns import PlantFit
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.twin_specs import LIVE
from yoked.tasks.records import Scalar, SessionData, Summary, TrainedTwin

if TYPE_CHECKING:
    import torch


def train(settings: PlantSettings, session: SessionData) -> TrainedTwin:
    """Its answers are those of one network with the fitted settings and the live twin's start."""
    course = read_course(settings, session.trials)
    columns: dict[str, Scalar] = dict.fromkeys(PlantFit.model_fields)
    if not course.ended(course.b):
        unanswered = np.full(len(session.trials), np.nan)
        return TrainedTwin(
            dict.fromkeys(PlantTwinTrial.model_fields, unanswered), lambda: Summary(columns)
        )
    fit = model.fit_person(course)
    fitted = fit.settings()
    learned_b = bool(measures.summarise(settings, session).measures["learned_b"])
    columns.update(fitted, forecast_caveat=caveat(settings, session.condition, learned_b=learned_b))
    if columns["forecast_caveat"] != "no_profile":
        columns["forecast"] = model.lumper_probability(fit, course)
    if course.ended(course.retest):
        columns.update(
            retest_loglik=float(np.log(model.retest_density(fit, course)).mean()),
            retest_loglik_baseline=float(np.log(model.baseline_retest_density(fit, course)).mean()),
        )
    summary = Summary(columns, {"laziness_shares": fit.scale_shares.round(4).tolist()})
    [network] = twins.train(_with_live_twin(settings, fitted), LIVE, [session])
    # The fit rests on the whole grid, so it stands even if this one network diverged.
    return TrainedTwin(network.answers, lambda: summary)


def as_module(settings: PlantSettings, session: SessionData) -> "torch.nn.Module":
    """The network that gives the twin's answers, after all the trials so far."""
    course = read_course(settings, session.trials)
    if not course.ended(course.b):
        raise YokedError(
            f"{session.participant} has no fitted twin yet. It is fitted when they finish task B."
        )
    fitted = model.fit_person(course).settings()
    return twins.as_module(_with_live_twin(settings, fitted), LIVE, session)


def _with_live_twin(settings: PlantSettings, fitted: Mapping[str, float]) -> PlantSettings:
    own = {"live_init_scale": fitted["init_scale"], "live_learning_rate": fitted["learning_rate"]}
    return settings.model_copy(update={"twins": grid.NETWORK.model_copy(update=own)})
