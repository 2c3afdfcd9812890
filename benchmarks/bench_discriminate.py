"""How soon the true model of a simulated person is named, under each way of choosing blocks.

Each task has its default design, with every phase adaptive that can be. A person's model is named
after each lesson, as the one with the most evidence so far, at the full sample of parameters. For
the people whose model the policy lacks, the judge has that model too, at 16 points. The trials
that a policy needs are those after which its rising curve of right names reaches the fixed
design's last value. That curve is nearly flat, so the probability that the evidence gives the true
model is reported too: chance moves it less.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import softmax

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
                name: _judged(run_study(rig, url, task, settings), everyone(task))
                for name, settings in designs.items()
            }
            yield from _figures(f"{task}, library", {n: own[:PEOPLE] for n, own in named.items()})
            outsiders = {name: own[PEOPLE:] for name, own in named.items()}
            yield from _figures(f"{task}, a model that the policy lacks", outsiders, held=False)


def _judged(played: Run, people: Sequence[ModelPerson]) -> Floats:
    """For each person: whether their model leads, and its probability, after each lesson."""
    task, library, rows = played.task, library_for(played.task.name), []
    candidates = [candidate_for(task, source_of(model)) for model in library]
    candidates.append(candidate_for(task, source_of(OUTSIDE_MODEL)).coarse)
    for person, session in zip(people, played.sessions, strict=True):
        models = library + [OUTSIDE_MODEL] * (person.model == OUTSIDE_MODEL)
        follower = Follower(candidates[: len(models)])
        follower.go_on(subject_of(task, session))
        beliefs, true = softmax(follower.log_p.cumsum(axis=1), axis=0), models.index(person.model)
        rows.append([beliefs.argmax(axis=0) == true, beliefs[true]])
    return np.array(rows, np.float64)


def _figures(who: str, judged: dict[str, Floats], *, held: bool = True) -> Iterator[Figure]:
    trials = judged["fixed"].shape[-1]
    for at, what in enumerate(("named rightly", "probability of the true model")):
        fixed = judged["fixed"][:, at]
        for name, both in judged.items():
            own = both[:, at]
            rising = isotonic_regression(own.mean(axis=0)).x
            needed = int(rising.searchsorted(fixed[:, -1].mean() - 1e-9)) + 1
            words = [_with_gain(own[:, after], fixed[:, after]) for after in (trials // 2 - 1, -1)]
            words.append(f"{needed} of {trials}" if needed <= trials else f"over {trials}")
            has_target = held and name == "discriminate" and at == 0
            yield Figure(
                f"{who}, {name}: {what} halfway, at the end; trials needed",
                ", ".join(words),
                f"{trials // 2} trials" if has_target else "",
                needed <= trials // 2 if has_target else None,
            )


def _with_gain(own: Floats, fixed: Floats) -> str:
    if (gain := paired_t(own, fixed)) is None:
        return f"{own.mean():.0%}"
    return f"{own.mean():.0%} ({gain.difference_low:+.0%} to {gain.difference_high:+.0%} on fixed)"
