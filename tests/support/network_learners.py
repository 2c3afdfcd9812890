"""Simulated plant-task participants whose answers come from a network with known settings."""

from dataclasses import replace

import numpy as np
import polars as pl

from yoked.networks import linear
from yoked.networks.lessons import Stage
from yoked.stats.circular import wrap
from yoked.analysis.players import play_offline
from yoked.tasks.plants.course import SUMMERS, WINTERS, read_course
from yoked.tasks.plants.settings import TwinSettings
from yoked.tasks.plants.twins import first_weights


def with_answers(session, trials, answers):
    responses = session.trials["response_rad"].to_numpy().copy()
    responses[trials] = wrap(answers)
    column = pl.Series("response_rad", responses, nan_to_null=True)
    return replace(session, trials=session.trials.with_columns(column))


def network_learner(
    task,
    condition,
    seed,
    *,
    init_scale=0.05,
    learning_rate=0.1,
    anchoring=0.5,
    mirroring=0.0,
    bias_deg=0.0,
    winter_kappa=30.0,
    winter_lapse=0.1,
    summer_lapse=0.3,
):
    """The network has its own random start, which the fit does not know."""
    while len((session := play_offline(task, condition, seed)).trials) < task.phase_ends()[-1]:
        seed += 10_000
    course = read_course(task.settings, session.trials)
    start = first_weights(TwinSettings(live_init_scale=init_scale), "live", seed + 1)
    stage = Stage(course.lessons(), np.ones((1, len(course)), bool))
    [trace] = linear.train_one(linear.reduce_width(start), learning_rate, [stage])
    summer, winter = np.arctan2(trace.outputs[:, 1::2], trace.outputs[:, ::2], dtype=float).T

    random = np.random.default_rng(seed)
    showings = len(course) // 2

    def sometimes(share, instead, usual):
        return np.where(random.random(showings) < share, instead, usual)

    def scattered(aims, kappa, lapse):
        return sometimes(
            lapse, random.uniform(0, 2 * np.pi, showings), random.vonmises(aims, kappa)
        )

    anchors, bias = course.feedback[SUMMERS], np.radians(bias_deg)
    rules = (winter - summer)[WINTERS] + bias
    aims = sometimes(anchoring, anchors + rules, winter[WINTERS] + bias)
    answers = np.empty(len(course))
    answers[SUMMERS] = scattered(summer[SUMMERS], 15, summer_lapse)
    answers[WINTERS] = scattered(
        sometimes(mirroring, anchors - rules, aims), winter_kappa, winter_lapse
    )
    return with_answers(session, slice(len(course)), answers)
