"""Seed-task twins against a plain PyTorch loop, both on one core.

The cohort is 200 simulated participants' complete sessions, under the default settings. Yoked
trains all 200 from their tables of trials, with the kernel already compiled. The plain loop (one
trial a step, autograd, Adam) would take minutes, so it trains the first 4 of the same sessions
from the same weights, and its time is multiplied by 50: it shares no work between twins. Each time
is the best of three.
"""

from collections.abc import Iterator
from itertools import count, islice

import torch

from benchmarks.figure import Figure, best_seconds
from benchmarks.twins import train_each
from tests.support.plain_seed_loop import plain_loop
from yoked.analysis.players import play_offline
from yoked.analysis.training import twin_module
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.task import SeedsTask

COHORT, PLAIN_SAMPLE, TARGET_RATIO = 200, 4, 100


def run() -> Iterator[Figure]:
    torch.set_num_threads(1)
    task = SeedsTask(SeedsSettings())
    live, replay, _ = task.default_twins
    played = (play_offline(task, task.conditions()[seed % 2], seed) for seed in count())
    cohort = list(
        islice((one for one in played if len(one.trials) == task.phase_ends()[-1]), COHORT)
    )

    def train_plainly(sessions: int) -> None:
        for session in cohort[:sessions]:
            untrained = twin_module(task, replay, session.first(0))
            plain_loop(untrained, replay.settings, session)

    train_each(task, replay, cohort[:1], summarise=True)
    plain_s = best_seconds(lambda: train_plainly(PLAIN_SAMPLE)) * COHORT / PLAIN_SAMPLE

    training_s = best_seconds(lambda: train_each(task, replay, cohort))
    yield Figure(
        f"{COHORT} replay twins, against a plain PyTorch loop",
        f"{training_s:.2f} s against {plain_s:.0f} s: {plain_s / training_s:.0f}× faster",
        f"{TARGET_RATIO}×",
        plain_s / training_s >= TARGET_RATIO,
    )
    whole_s = best_seconds(lambda: train_each(task, replay, cohort, summarise=True))
    yield Figure(
        "The same with all measures and RSA, which the loop does not compute",
        f"{whole_s:.2f} s: {plain_s / whole_s:.0f}× faster",
    )
    live_ms = 1000 * best_seconds(lambda: train_each(task, live, cohort)) / COHORT
    yield Figure(
        "Retraining a live twin from its first trial", f"{live_ms:.2f} ms", "1 ms", live_ms < 1
    )
