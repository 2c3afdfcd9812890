"""Checks a design's adaptive blocks, and notices when the code that chooses them has changed."""

from collections.abc import Iterator

import numpy as np

from yoked.analysis.expected_measures import adaptive_trials, teachable_measures, trials_behind
from yoked.analysis.sandbox import contained
from yoked.analysis.settings import schema_for
from yoked.analysis.situations import unanswered
from yoked.analysis.steering import check_lab_policy
from yoked.errors import YokedError
from yoked.models.registry import find_policy
from yoked.studies.designs import installed_sources
from yoked.studies.versions import Version
from yoked.tasks.adaptive import OUR_POLICIES, TEACH
from yoked.tasks.protocol import AnyTask
from yoked.tasks.visits import visits_of

Problems = Iterator[tuple[str, str]]


def block_problems(task: AnyTask) -> dict[str, str]:
    """For one arm, by each setting's path."""
    return _placed(_block_problems(task))


def policy_problems(task: AnyTask) -> dict[str, str]:
    """Likewise. It loads a lab's code, so only a new design is held to it."""
    return _placed(_policy_problems(task)) if task.adaptive.phases else {}


def _placed(problems: Problems) -> dict[str, str]:
    return {f"settings.adaptive.{name}": problem for name, problem in problems}


def _block_problems(task: AnyTask) -> Problems:
    adaptive, remix = task.adaptive, task.remix
    if adaptive.phases and adaptive.block_trials % remix.together:
        yield (
            "block_trials",
            f"Choose a multiple of {remix.together}, as trials go together in so many.",
        )
        return
    phases, chosen = [phase.name for phase in task.phases()], adaptive_trials(task)
    edges = [0, *task.phase_ends()]
    for name in adaptive.phases:
        if name not in phases:
            yield "phases", f"No phase is called {name}. There are {', '.join(phases)}."
        elif not list(remix.openings(name)):
            yield "phases", f"The trials of {name} cannot be chosen. Leave it out."
        elif not chosen[edges[phases.index(name)] : edges[phases.index(name) + 1]].any():
            yield (
                "phases",
                f"Beside the trials that must stay fixed, {name} has no room for a block of "
                f"{adaptive.block_trials}. Lengthen the phase, or lower block_trials.",
            )
    for block in remix.blocks:
        visit = next(each for each in visits_of(task) if block.trials.start < each.stop)
        if max(block.sources) >= visit.stop:
            yield "phases", "The task would fill a block with trials of a later visit."


def _policy_problems(task: AnyTask) -> Problems:
    adaptive = task.adaptive
    for model in adaptive.models:
        try:
            schema_for(task, model)
        except YokedError as error:
            yield "models", str(error)
    if adaptive.policy == TEACH:
        yield from (("measure", problem) for problem in _measure_problems(task, adaptive.measure))
        if not _blocks_can_teach(task):
            yield (
                "phases",
                "These blocks give no feedback, or only feedback that depends on the answer, so "
                "teach would score them all alike. Choose other phases, or another policy.",
            )
    elif adaptive.policy not in OUR_POLICIES:
        try:
            source = find_policy(adaptive.policy)
            contained(source, check_lab_policy, once=True)(source, adaptive.options)
        except YokedError as error:
            yield "policy", str(error)


def _blocks_can_teach(task: AnyTask) -> bool:
    steps = [step.model_dump(mode="json") for step in task.draw_schedule(task.conditions()[0], 0)]
    lessons = task.lessons(unanswered(task, steps, 0))
    return not np.isnan(lessons.targets[adaptive_trials(task)[lessons.trial]]).all()


def _measure_problems(task: AnyTask, name: str) -> Iterator[str]:
    if name not in (known := teachable_measures(task)):
        yield f"Choose one of: {', '.join(known)}."
        return
    chosen = adaptive_trials(task)
    for condition in task.conditions():
        behind = trials_behind(task, name, condition)
        if not behind.any():
            yield f"People in the condition {condition} have no {name}. Choose another measure."
        elif (behind & chosen).any():
            yield (
                f"{name} rests on trials that are themselves chosen, so the easiest blocks would "
                "win. Choose a measure of a later phase that is fixed."
            )
        elif not behind[chosen.argmax() :].any():
            yield f"{name} is settled before the first adaptive block. Choose a later measure."


def changed_code(version: Version) -> str | None:
    """Why this version's policies no longer choose, if they do not."""
    now = installed_sources(version.spec, version.task)
    if not (changed := [name for name in now if now[name] != version.sources.get(name)]):
        return None
    return f"The code of {', '.join(changed)} has changed or gone since this design was saved."
