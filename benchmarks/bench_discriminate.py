"""How soon the true model of a simulated person is named, under each way of choosing blocks.

Each task has its default design, with every phase adaptive that can be. A person's model is named
after each lesson, as the one with the most evidence so far, at the full sample of parameters. For
the people whose model the policy lacks, the judge has that model too, at 16 points. The trials
that a policy needs are those after which its rising curve of right names reaches the fixed
design's last value.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from benchmarks.adaptive_runs import OUTSIDE_MODEL, PEOPLE, Run, everyone, library_for, run_study
from benchmarks.figure import Figure
from benchmarks.model_people import ModelPerson, tasks_with_people
from tests.support.rig import open_rig
from yoked.analysis.subjects import candidate_for, source_of, subject_of
from yoked.fitting.following import Follower
from yoked.lessons import Floats
from yoked.stats.t_tests import paired_t
from yoked.tasks.records import Json

_PHASES = {"plants": ["a", "b", "retest"], "seeds": ["training", "test_1"]}


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        url = rig.serve()
        for task in tasks_with_people():
            designs: dict[str, Json] = {"fixed": {}} | {
                policy: {"adaptive": {"phases": _PHASES[task], "policy": policy}}
                for policy in ("random", "discriminate")
            }
            named = {
                name: _named_rightly(run_study(rig, url, task, settings), everyone(task))
                for name, settings in designs.items()
            }
            yield from _figures(f"{task}, library", {n: own[:PEOPLE] for n, own in named.items()})
            outsiders = {name: own[PEOPLE:] for name, own in named.items()}
            yield from _figures(f"{task}, a model that the policy lacks", outsiders, held=False)


def _named_rightly(played: Run, people: Sequence[ModelPerson]) -> Floats:
    """For each person, after each lesson."""
    task, library, rows = played.task, library_for(played.task.name), []
    candidates = [candidate_for(task, source_of(model)) for model in library]
    candidates.append(candidate_for(task, source_of(OUTSIDE_MODEL)).coarse)
    for person, session in zip(people, played.sessions, strict=True):
        models = library + [OUTSIDE_MODEL] * (person.model == OUTSIDE_MODEL)
        follower = Follower(candidates[: len(models)])
        follower.go_on(subject_of(task, session))
        rows.append(follower.log_p.cumsum(axis=1).argmax(axis=0) == models.index(person.model))
    return np.array(rows, np.float64)


def _figures(who: str, named: dict[str, Floats], *, held: bool = True) -> Iterator[Figure]:
    fixed = named["fixed"]
    goal, trials = fixed[:, -1].mean(), fixed.shape[1]
    for name, own in named.items():
        rising = isotonic_regression(own.mean(axis=0)).x
        needed = int(rising.searchsorted(goal - 1e-9)) + 1
        words = f"{own[:, trials // 2 - 1].mean():.0%}, {own[:, -1].mean():.0%}"
        if gain := paired_t(own[:, -1], fixed[:, -1]):
            words += f" ({gain.difference_low:+.0%} to {gain.difference_high:+.0%} on fixed)"
        words += f", {needed} of {trials}" if needed <= trials else f", over {trials}"
        has_target = held and name == "discriminate"
        yield Figure(
            f"{who}, {name}: named rightly halfway, at the end; trials needed",
            words,
            f"{trials // 2} trials" if has_target else "",
            needed <= trials // 2 if has_target else None,
        )
