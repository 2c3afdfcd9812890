"""Simulated plant-task participants whose answers come from a network with known settings."""

from dataclasses import replace

import numpy as np
import polars as pl

from yoked.analysis.players import play_offline
from yoked.lessons import Stage
from yoked.models.library.linear import Linear
from yoked.models.population import Starts
from yoked.models.running import Curriculum, go_through, start
from yoked.stats.circular import wrap
from yoked.tasks.plants.course import SUMMERS, WINTERS, read_course
from yoked.tasks.plants.twins import LIVE, NETWORK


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
    point = NETWORK | {"init_scale": init_scale, "learning_rate": learning_rate}
    network = start(Linear, task.layout, [point], Starts([(seed + 1, LIVE.stream)]))
    # Before each lesson it is also asked about the other season, and learns nothing from that.
    lessons = task.lessons(session.trials)[np.arange(len(course)).repeat(2)]
    lessons.question[::2] ^= 1
    lessons.targets[::2] = np.nan
    once = Stage(slice(None), np.ones((1, len(lessons)), bool))
    [run] = go_through([network], [Curriculum(lessons, [once])])
    summer, winter = (run.first_pass()[0, lessons.question == season] for season in (0, 1))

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
