"""`teach` against fixed curricula with as many training trials, on simulated people.

Plants: sets A and B are learnt in Near or Far, and both are then retested without winter feedback.
Seeds: the default design. `teach` starts from the interleaved curriculum. It is compared, within
people, with whichever fixed curriculum did best. The ceiling is what the same people would score if
their model knew every answer, and only their guesses and their noise remained.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.adaptive_runs import PEOPLE, Run, everyone, library_for, run_study
from benchmarks.figure import Figure
from benchmarks.model_people import tasks_with_people
from tests.support.rig import open_rig
from yoked.analysis.expected_measures import measure_of
from yoked.analysis.players import finisher
from yoked.analysis.subjects import subject_of
from yoked.fitting.simulation import answers_alone
from yoked.lessons import Floats, Lessons
from yoked.stats.t_tests import paired_t
from yoked.tasks.records import Json
from yoked.tasks.registry import task_class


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
_TRIES = 4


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
            yield Figure(f"{task}, library: the ceiling", f"{ceiling(task):.1%}")
            outsiders = {name: own[PEOPLE:] for name, own in scores.items()}
            yield _figure(f"{task}, a model that the policy lacks", outsiders, held=False)


def ceiling(task_name: str) -> float:
    kind, measure = task_class(task_name), str(_TEACHING[task_name]["measure"])
    task = kind(kind.settings_model.model_validate(_CURRICULA[task_name]["interleaved"]))
    conditions, models, scores = task.conditions(), len(library_for(task_name)), []
    for person in everyone(task_name)[:PEOPLE]:
        condition = conditions[person.number // models % len(conditions)]
        session = finisher(task, condition, person.number, quickly=False)
        subject, random = subject_of(task, session), np.random.default_rng(person.number)
        _, knowing = subject.aims_and_outputs(_right_outputs, anchored=False)
        answers = [
            answers_alone(knowing, subject, person.traits.readout, random, anchored=False)
            for _ in range(_TRIES)
        ]
        scores.append(measure_of(task, measure, session, subject.lessons, np.array(answers)))
    return float(np.mean(scores))


def _right_outputs(lessons: Lessons) -> Floats:
    return lessons.layout.as_outputs(lessons.correct)[None]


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
