"""Which models are compared, and a session as they are fitted to it."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from yoked.analysis.answers import places_of
from yoked.analysis.sandbox import contained
from yoked.analysis.settings import described_here, require_suited
from yoked.errors import YokedError
from yoked.fitting.baselines import BASELINES, GUESSING
from yoked.fitting.candidates import Candidate, Subject
from yoked.fitting.readouts import readout_for
from yoked.lessons import Layout
from yoked.models.registry import LIBRARY, Source, find_model, load
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.twins import Twin
from yoked.tasks.visits import with_elapsed_hours

ALL_BASELINES = (GUESSING, *BASELINES)

Result = TypeVar("Result")


def compared_models(task: AnyTask, twins: Iterable[Twin]) -> list[str]:
    """The library, the lab's own models among a study's twins, and the baselines."""
    if not task.has_lessons:
        return []
    models = dict.fromkeys([*LIBRARY, *(twin.model for twin in twins), *ALL_BASELINES])
    # With one context it would be a copy of mlp, and the two would split their evidence.
    return [model for model in models if model != "gated" or task.layout.contexts > 1]


def is_ours(model: str) -> bool:
    return model in LIBRARY or model in ALL_BASELINES


def source_of(model: str) -> Source:
    return Source(model, "library", "", "") if model in ALL_BASELINES else find_model(model)


def fit_digest(task: AnyTask, models: Sequence[str]) -> str:
    """A stored fit is made again when this changes: with its models, the method or the task."""
    parts = [_method_digest(), str(task.engine_version)]
    for model in models:
        try:
            parts.append(f"{model} {source_of(model).digest}")
        except YokedError:
            parts.append(model)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def digest_with_fitting(task: AnyTask, *files: Path) -> str:
    """Of those files of Yoked's own code, together with the method of fitting that they use."""
    return _digest_of(fit_digest(task, ()), files)


@cache
def _digest_of(start: str, files: tuple[Path, ...]) -> str:
    code = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(start.encode() + code).hexdigest()[:16]


@cache
def _method_digest() -> str:
    here = Path(__file__)
    files = sorted(here.parents[1].glob("fitting/*.py"))
    files += [
        here,
        here.with_name("fits.py"),
        here.with_name("following.py"),
        here.parents[1] / "lessons.py",
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def run_with(
    model: str, work: Callable[..., Result], *arguments: Any, place: str = "fit", seconds: float = 0
) -> Result:
    """`work(source, *arguments)`, wherever that model should run. A failure is a `YokedError`."""
    source = source_of(model)
    return contained(source, work, subject=place, seconds=seconds)(source, *arguments)


def candidate_for(task: AnyTask, source: Source) -> Candidate:
    if source.place:
        require_suited(task, source.name, described_here(source))
    return _candidate(source, task.layout)


@lru_cache(maxsize=64)
def _candidate(source: Source, layout: Layout) -> Candidate:
    return Candidate.of(load(source) if source.place else BASELINES[source.name], layout)


def subject_of(task: AnyTask, session: SessionData) -> Subject:
    """Without phases to hold out, the last third of the trials is."""
    lessons = with_elapsed_hours(task, session.trials, task.lessons(session.trials))
    trials, places = task.analysed(session.trials), places_of(task, lessons)
    if held := _held_phases(task):
        held_out = np.array([phase in held for phase in trials["phase"].to_list()], np.bool_)
        ends = zip(task.phases(), [0, *task.phase_ends()], strict=False)
        fitting = next(start for phase, start in ends if phase.name in held)
    else:
        fitting = 2 * (task.phase_ends()[-1] if task.scheduled else len(trials)) // 3
        held_out = np.arange(len(trials)) >= fitting
    if not task.scheduled:
        fitting = int((~held_out).sum())
    practised = held_out | (np.cumsum(~held_out) > fitting // 4)
    return Subject(
        lessons=lessons,
        held_out=held_out[places],
        practised=practised[places],
        readout=readout_for(lessons.layout, task.readout),
    )


def held_out_in_words(task: AnyTask) -> str:
    if len(arms := arms_of(task)) > 1:
        return " or ".join(dict.fromkeys(map(held_out_in_words, arms.values())))
    if not (held := _held_phases(task)):
        return "the last third of each person's trials"
    return f"the {' and '.join(held)} phase{'s' * (len(held) > 1)}"


def _held_phases(task: AnyTask) -> list[str]:
    present = {phase.name for phase in task.phases()}
    return [name for name in task.held_out() if name in present]


def question_names(task: AnyTask) -> Sequence[str]:
    """One question has no name."""
    count = task.layout.questions
    return task.question_names or [f"question_{at + 1}" * (count > 1) for at in range(count)]


def model_label(model: str) -> str:
    return f"{model} (baseline)" if model in ALL_BASELINES else model
