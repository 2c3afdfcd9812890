"""Chooses a person's next block by their design's policy, be it ours or a lab's own."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from yoked.analysis import policies
from yoked.analysis.sandbox import contained
from yoked.analysis.situations import Scores, Situation, unanswered
from yoked.analysis.subjects import digest_with_fitting
from yoked.errors import YokedError
from yoked.models.registry import Source, find_model, find_policy, load_policy
from yoked.tasks.adaptive import DISCRIMINATE, OUR_POLICIES, RANDOM, TEACH
from yoked.tasks.columns import Step
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData
from yoked.tasks.remix import Offer

POLICY_FILES = (
    *(Path(__file__).with_stem(name) for name in ("policies", "expected_measures", "situations")),
    Path(__file__).parents[1] / "stats" / "separation.py",
    Path(__file__).parents[1] / "tasks" / "remix.py",
)

_HANDED = ("trials", "coming", "alternatives", "condition", "random")


def choose_block(
    task: AnyTask,
    session: SessionData,
    fixed: Sequence[Json],
    offers: Sequence[Offer],
    start: int,
    kept_as: Hashable = None,
) -> tuple[Offer, Scores]:
    """Draws the alternatives of the block that begins at `start`, and scores them.

    It rests on the trials after which it was due, however many more are stored. So the same
    answers always lead to the same alternatives, and to the same choice.
    """
    [block] = (each for each in task.remix.blocks if each.trials.start == start)
    session = session.first(start - task.adaptive.lead_trials)
    situation, promise = Situation.of(task, session, fixed, offers, start), None
    if task.adaptive.policy == DISCRIMINATE:
        promise = policies.promise_of(situation, [fixed[at] for at in block.sources], kept_as)
    offer = task.remix.offer(fixed, block, session.seed, promise)
    numbers = range(1, len(offer.alternatives) + 1)
    steps = [task.remix.steps(fixed.__getitem__, offer, number) for number in numbers]
    return offer, score_block(replace(situation, alternatives=steps), kept_as)


def score_block(situation: Situation, kept_as: Hashable = None) -> Scores:
    """Raises YokedError. What is `kept_as` something is quicker next time, and no different."""
    policy = situation.task.adaptive.policy
    if policy == RANDOM:
        return Scores(_random_for(situation).random(len(situation.alternatives)).tolist())
    if policy in OUR_POLICIES:
        return (policies.teach if policy == TEACH else policies.discriminate)(situation, kept_as)
    source = find_policy(policy)
    return contained(source, _by_lab, subject="policy")(source, situation)


def best_of(scores: Scores) -> int:
    """The alternative's number. Rounding error does not part a tie, which the fixed block wins."""
    return int(np.round(scores.values, 12).argmax()) + 1


def play_adaptively(
    task: AnyTask, condition: str, seed: int, play: Callable[[Sequence[Step]], SessionData]
) -> SessionData:
    """With no server, and so with no late choice. `play` answers a whole schedule.

    It is asked again after each choice, and must then be the same person. Earlier answers stand.
    """
    steps = list(task.draw_schedule(condition, seed))
    if not task.remix.blocks:
        return play(steps)
    fixed, offers = task.remix.with_offers([step.model_dump(mode="json") for step in steps])
    steps = list(map(task.step_model.model_validate, fixed))
    played, trials = list[int | None]([None]) * len(steps), unanswered(task, (), 0)
    for at, offer in enumerate((*offers, None)):
        due = offer.start - task.adaptive.lead_trials if offer else len(steps)
        session = play(steps)
        new = session.trials[len(trials) : due]
        labels = pl.Series("played_alternative", played[len(trials) :][: len(new)], pl.Int64)
        trials = pl.concat([trials, new.with_columns(labels)], how="diagonal", rechunk=True)
        session = replace(session, trials=trials)
        if not offer or len(trials) < due:
            break
        offers[at], scores = choose_block(task, session, fixed, offers, offer.start, kept_as=play)
        chosen = best_of(scores)
        shown = task.remix.steps(fixed.__getitem__, offers[at], chosen)
        for index, step in zip(offer.trials, shown, strict=True):
            steps[index], played[index] = task.step_model.model_validate(step), chosen
    return session


def _random_for(situation: Situation) -> np.random.Generator:
    return np.random.default_rng([situation.session.seed, 4, situation.block.start])


def _by_lab(source: Source, situation: Situation) -> Scores:
    task, session, function = situation.task, situation.session, load_policy(source)
    handed = (
        session.trials,
        unanswered(task, situation.coming, len(session.trials)),
        situation.alternative_tables(),
        session.condition,
        _random_for(situation),
    )
    arguments = _arguments(function, dict(zip(_HANDED, handed, strict=True)), task.adaptive.options)
    scores, count = np.array(list(function(**arguments)), np.float64), len(situation.alternatives)
    if scores.shape != (count,) or not np.isfinite(scores).all():
        raise YokedError(f"The policy must give {count} finite numbers, one for each alternative.")
    return Scores(scores.tolist())


def _arguments(
    function: Callable[..., Any], handed: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    signature = inspect.signature(function)
    if taken := options.keys() & handed.keys():
        raise YokedError(f"Yoked hands a policy its {min(taken)}. Give that option another name.")
    arguments = {name: handed[name] for name in handed.keys() & signature.parameters} | {**options}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise YokedError(
            f"The policy does not fit its options: {error}. It may ask for {', '.join(handed)}, "
            "and for the options."
        ) from None
    return arguments


def check_lab_policy(source: Source, options: Mapping[str, Any]) -> None:
    """Call it through `contained`."""
    _arguments(load_policy(source), dict.fromkeys(_HANDED), options)


def policy_sources(task: AnyTask) -> dict[str, str]:
    """The digest of all the code that decides this design's blocks. Empty for what is missing."""
    sources = {}
    for arm in (each for each in arms_of(task).values() if each.adaptive.phases):
        if (policy := arm.adaptive.policy) in (DISCRIMINATE, TEACH):
            sources["Yoked's policies"] = digest_with_fitting(task, *POLICY_FILES)
            for model in policies.policy_models(arm):
                sources[f"the model {model}"] = _digest(find_model, model)
        elif policy != RANDOM:
            sources[f"the policy {policy}"] = _digest(find_policy, policy)
    return sources


def _digest(find: Callable[[str], Source], name: str) -> str:
    try:
        return find(name).digest
    except YokedError:
        return ""
