"""`teach` against fixed curricula with as many training trials, on simulated people.

Plants: sets A and B are learnt in Near or Far, and both are then retested without winter feedback.
Seeds: the default design. `teach` starts from the interleaved curriculum. It is compared, within
people, with whichever fixed curriculum did best.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.adaptive_runs import PEOPLE, Run, run_study
from benchmarks.figure import Figure
from benchmarks.model_people import tasks_with_people
from tests.support.rig import open_rig
from yoked.lessons import Floats
from yoked.stats.t_tests import paired_t
from yoked.tasks.records import Json


def _plants(**blocks: int) -> Json:
    """A phase of so many blocks in each order, named for it."""
    both = {"sets": ["a", "b"]}
    learning = [both | {"name": order, "order": order, "blocks": n} for order, n in blocks.items()]
    retest = both | {"name": "retest", "order": "interleaved", "blocks": 5, "feedback": "summer"}
    return {"conditions": ["near", "far"], "onset_repeats": 0, "phases": [*learning, retest]}


_CURRICULA: dict[str, dict[str, Json]] = {
    "plants": {
        "interleaved": _plants(interleaved=10),
        "blocked": _plants(blocked=10),
        "blocked, then interleaved": _plants(blocked=5, interleaved=5),
    },
    "seeds": {"interleaved": {}, "blocked": {"regime": "blocked"}},
}
_TEACHING = {
    "plants": {"phases": ["interleaved"], "measure": "retest_winter_accuracy"},
    "seeds": {"phases": ["training"], "measure": "test_accuracy"},
}


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        url = rig.serve()
        for task in tasks_with_people():
            curricula, measure = _CURRICULA[task], str(_TEACHING[task]["measure"])
            teach = curricula["interleaved"] | {"adaptive": _TEACHING[task] | {"policy": "teach"}}
            scores = {
                name: _scores(run_study(rig, url, task, settings), measure)
                for name, settings in (curricula | {"teach": teach}).items()
            }
            yield _figure(f"{task}, library", {n: own[:PEOPLE] for n, own in scores.items()})
            outsiders = {name: own[PEOPLE:] for name, own in scores.items()}
            yield _figure(f"{task}, a model that the policy lacks", outsiders, held=False)


def _scores(played: Run, measure: str) -> Floats:
    return np.array([played.task.summarise(each).measures[measure] for each in played.sessions])


def _figure(who: str, scores: dict[str, Floats], *, held: bool = True) -> Figure:
    best = max(scores.keys() - {"teach"}, key=lambda name: scores[name].mean())
    gain = paired_t(scores["teach"], scores[best])
    assert gain is not None and gain.difference_low is not None
    means = "; ".join(f"{name} {own.mean():.1%}" for name, own in scores.items())
    return Figure(
        f"{who}: accuracy at test, and the gain of teach on the best fixed curriculum",
        f"{means}. {gain.difference:+.1%} ({gain.difference_low:+.1%} to "
        f"{gain.difference_high:+.1%})",
        "above 0" if held else "",
        gain.difference_low > 0 if held else None,
    )
