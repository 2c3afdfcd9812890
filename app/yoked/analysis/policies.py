"""The policies that fit models to a person, in order to choose their next block."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from yoked.analysis.expected_measures import measure_of, trials_behind
from yoked.analysis.following import following
from yoked.analysis.situations import Scores, Situation, unanswered
from yoked.analysis.subjects import compared_models, is_ours, run_with, source_of, subject_of
from yoked.errors import YokedError
from yoked.fitting.candidates import Subject
from yoked.fitting.draws import Draws
from yoked.fitting.following import Follower
from yoked.lessons import Floats
from yoked.models.registry import LIBRARY, Source
from yoked.stats.golden import GOLDEN_STEP
from yoked.stats.separation import separation
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json

EVIDENCE_WEIGHT = 0.2
"""People repeat their own errors, so at full weight only one model would soon be believed."""
_DRAWS = 8
_ANSWERS_PER_DRAW = 8


class Foresight(NamedTuple):
    """What one model makes of the alternatives."""

    evidence: float
    values: Floats | None
    """The first axis runs over the alternatives. None for a model too unlikely to be asked."""


def policy_models(task: AnyTask) -> Sequence[str]:
    return task.adaptive.models or [each for each in compared_models(task, ()) if each in LIBRARY]


def discriminate(situation: Situation, kept_as: Hashable) -> Scores:
    """By what the block's answers are expected to tell, in nats."""
    beliefs, found = _ask_every_model(_chances, situation, kept_as)
    return Scores(_information(situation.task, beliefs, found).tolist(), beliefs)


def promise_of(situation: Situation, steps: Sequence[Json], kept_as: Hashable) -> Floats:
    """What each of these trials would tell if it came first, taking those that go together as one.

    Blocks drawn without it would differ little, since a few trials tell far more than the rest.
    """
    task, together = situation.task, situation.task.remix.together
    lessons = task.lessons(unanswered(task, steps, 0))
    asked = np.zeros((len(steps), lessons.layout.inputs + 1))
    asked[lessons.trial] = np.column_stack([lessons.inputs, lessons.question + 1])
    units = asked.reshape(len(steps) // together, -1)
    _, firsts, kinds = np.unique(units, axis=0, return_index=True, return_inverse=True)
    distinct = [steps[first * together + at] for first in firsts for at in range(together)]
    trying = replace(situation, alternatives=[distinct])
    beliefs, found = _ask_every_model(_chances_of_each, trying, kept_as)
    return _information(task, beliefs, found).take(kinds)


def _information(task: AnyTask, beliefs: dict[str, float], found: dict[str, Floats]) -> Floats:
    weights, chances = np.array(list(beliefs.values())), np.stack(list(found.values()), axis=1)
    if task.adaptive.aim == "models" and len(beliefs) > 1:
        return separation(chances.mean(axis=2), weights)
    return np.asarray(separation(chances, np.full(_DRAWS, 1 / _DRAWS)) @ weights)


def teach(situation: Situation, kept_as: Hashable) -> Scores:
    """By the measure that is expected if the fixed schedule follows the block."""
    beliefs, found = _ask_every_model(_measures, situation, kept_as)
    scores = np.average(list(found.values()), axis=0, weights=[beliefs[each] for each in found])
    return Scores(
        (scores if situation.task.adaptive.better == "higher" else -scores).tolist(), beliefs
    )


Look = Callable[[Follower, Situation, Floats], list[Floats | None]]


def _ask_every_model(
    look: Look, situation: Situation, kept_as: Hashable
) -> tuple[dict[str, float], dict[str, Any]]:
    """The library's are asked together, and each of a lab's in its own process."""
    models, found = policy_models(situation.task), dict[str, Foresight]()
    ours = list(filter(is_ours, models))
    for bundle in filter(None, [ours, *([each] for each in models if each not in ours)]):
        found |= run_with(bundle[0], _foresee, bundle, look, situation, kept_as, place="policy")
    shares = softmax([EVIDENCE_WEIGHT * each.evidence for each in found.values()])
    values = {model: each.values for model, each in found.items() if each.values is not None}
    return dict(zip(found, shares.tolist(), strict=True)), values


def _foresee(
    first: Source, models: Sequence[str], look: Look, situation: Situation, kept_as: Hashable
) -> dict[str, Foresight]:
    task, session = situation.task, situation.session
    sources = (first, *map(source_of, models[1:]))
    with following(task, sources, session, subject_of(task, session), kept_as) as follower:
        evidence = follower.log_p.sum(axis=1)
        values = look(follower, situation, softmax(EVIDENCE_WEIGHT * evidence))
    return dict(zip(models, map(Foresight, evidence.tolist(), values), strict=True))


def _chances(follower: Follower, situation: Situation, beliefs: Floats) -> list[Floats | None]:
    """For each model, shaped (alternatives, draws, the block's trials, candidates)."""
    futures = [subject_of(situation.task, session) for session in situation.futures()]
    return list(np.split(_chances_in(futures, follower, situation), len(beliefs), axis=1))


def _chances_of_each(
    follower: Follower, situation: Situation, beliefs: Floats
) -> list[Floats | None]:
    """Likewise, as if each trial of the one alternative, with its fellows, were an alternative."""
    [future] = (subject_of(situation.task, session) for session in situation.futures())
    lessons = future.lessons
    untold = np.where(lessons.trial[:, None] < situation.block.start, lessons.targets, np.nan)
    future = replace(future, lessons=replace(lessons, targets=untold))
    [chances] = _chances_in([future], follower, situation)
    apart = chances.reshape(len(chances), -1, situation.task.remix.together, chances.shape[-1])
    return list(np.split(apart.swapaxes(0, 1), len(beliefs), axis=1))


def _chances_in(futures: Sequence[Subject], follower: Follower, situation: Situation) -> Floats:
    block, models = situation.block, len(follower.candidates)
    so_far = futures[0].first(follower.log_p.shape[1])
    draws, answers = Draws(follower, so_far, [_DRAWS] * models), len(so_far.readout.candidates)
    # A trial that is no lesson tells nothing.
    shape = (len(futures), _DRAWS * models, len(block), answers)
    chances = np.full(shape, 1 / answers, np.float32)
    for own, future in zip(chances, futures, strict=True):
        if len(lessons := np.flatnonzero(future.lessons.trial >= block.start)):
            own[:, future.lessons.trial[lessons] - block.start] = draws.chances(future, lessons)
    return chances


def _measures(follower: Follower, situation: Situation, beliefs: Floats) -> list[Floats | None]:
    """The draws are shared out by belief. All alternatives meet the same luck.

    The measure rests on no adaptive trial, so all their answers are measured as the first's.
    """
    task, so_far, name = situation.task, situation.session, situation.task.adaptive.measure
    counts = np.diff(np.rint(_DRAWS * beliefs.cumsum()).astype(int), prepend=0)
    draws = Draws(follower, subject_of(task, so_far), counts.tolist())
    sessions = list(situation.futures(to_the_end=True))
    futures = [subject_of(task, session) for session in sessions]
    lessons, done = futures[0].lessons, len(so_far.trials)
    given = np.where(lessons.trial < done, lessons.responses, 0)
    answers = np.tile(given, (len(futures), _DRAWS, _ANSWERS_PER_DRAW, 1))
    behind = trials_behind(task, name, so_far.condition)
    asked = behind[lessons.trial] & (lessons.trial >= done)
    trials, evenly = lessons.trial[asked], np.arange(_ANSWERS_PER_DRAW) / _ANSWERS_PER_DRAW
    quantiles = (evenly[:, None, None] + GOLDEN_STEP * trials[:, None]) % 1
    for own, future in zip(answers, futures, strict=True) if len(trials) else ():
        below = draws.chances(future, future.lessons.trial.searchsorted(trials)).cumsum(axis=-1)
        drawn = np.count_nonzero(below[:, None, :, :-1] < quantiles, axis=-1)
        own[..., asked] = future.readout.candidates[drawn]
    measured = measure_of(task, name, sessions[0], lessons, answers.reshape(-1, len(lessons)))
    expected = measured.reshape(answers.shape[:3]).mean(axis=2)
    if np.isnan(expected).any():
        raise YokedError(f"The measure {name} could not be worked out for every alternative.")
    by_model = np.split(expected, counts.cumsum()[:-1], axis=1)
    return [own.mean(axis=1) if own.size else None for own in by_model]
