"""Trains twins: any model on any task's sessions. Every twin of Yoked is trained here."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import ValidationError

from yoked.analysis import answers
from yoked.analysis.failures import as_text
from yoked.analysis.kept import Kept
from yoked.analysis.sandbox import contained
from yoked.analysis.settings import described_here, require_suited, settings_schema
from yoked.errors import FieldError, YokedError
from yoked.lessons import Floats, Lessons, Mask, Run, Stage
from yoked.models.population import Population, Starts
from yoked.models.registry import Source, find_model, load
from yoked.models.running import (
    LANES,
    Batching,
    Curriculum,
    InTurn,
    go_through,
    has_run_away,
    start,
)
from yoked.tasks.defaults import of_member, session_stages
from yoked.tasks.factors import arm_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import NO_SUMMARY, Json, SessionData, Summary, TwinRecord
from yoked.tasks.twins import Twin
from yoked.tasks.visits import visits_of, with_elapsed_hours

if TYPE_CHECKING:
    import torch

_TOGETHER_SECONDS = 0.5


def trials_due(task: AnyTask, twin: Twin, logged: int) -> int:
    """How many trials a twin that is up to date has seen."""
    return logged if twin.pace == "trial" else task.whole_phase_trials(logged)


def train(
    task: AnyTask,
    twin: Twin,
    session: SessionData,
    *,
    summarise: bool = True,
    kept_as: Hashable = None,
) -> TwinRecord:
    """On the trials that are due. A failure is recorded, and never raised.

    A twin that is `kept_as` something is kept in memory, and next time goes on from where it was.
    That gives the same result as a fresh start.
    """
    session = session.first(trials_due(task, twin, len(session.trials)))
    try:
        source = find_model(twin.model)
        work = contained(source, _train, subject=twin.recipe)
        return work(task, source, twin, session, summarise, kept_as)
    except YokedError as error:
        return TwinRecord(
            trials_seen=len(session.trials), error=as_text(error.with_traceback(None))
        )


def looks_back(task: AnyTask) -> int | None:
    """How many earlier trials a lesson depends on, or None if it may be all of them."""
    return None if visits_of(task)[1:] else task.looks_back


class Excerpt(NamedTuple):
    """Where some consecutive trials of one session lie, in a table that has several sessions'."""

    participant: str
    seed: int
    trials: range
    first_row: int


def follow_together(
    task: AnyTask, twin: Twin, table: pl.DataFrame, excerpts: Mapping[int, Excerpt]
) -> dict[int, TwinRecord]:
    """As `train` gives kept twins without a summary, but from their latest trials, all at once.

    The task must have a `looks_back`. Left for `train` are twins that are not kept, that need
    earlier trials, that fail or diverge, and those of a lab that a short time does not reach.
    """
    try:
        source = find_model(twin.model)
        work = contained(source, _follow_together, subject=twin.recipe)
        return work(task, source, twin, table, excerpts)
    except YokedError:
        return {}


def _follow_together(
    task: AnyTask, source: Source, twin: Twin, table: pl.DataFrame, excerpts: Mapping[int, Excerpt]
) -> dict[int, TwinRecord]:
    deadline = math.inf if source.is_ours else perf_counter() + _TOGETHER_SECONDS
    lessons, back = _setup_of(task, source, twin).lessons_in(table), task.looks_back or 0
    rows = lessons.trial.tolist()
    in_turn = InTurn(replace(lessons, trial=table["trial_index"].to_numpy()[lessons.trial]))
    taught = []
    for name, (participant, seed, trials, first_row) in excerpts.items():
        key, began = _kept_key(name, participant, seed, twin, source), perf_counter()
        if began > deadline or not (kept := _kept.take(key)):
            continue
        setup, progress = kept
        if progress.diverged or not trials.start + back <= progress.trials < trials.stop:
            _keep(key, setup, progress)
            continue
        ends = (progress.trials, trials.stop)
        first, last = (bisect_left(rows, first_row + end - trials.start) for end in ends)
        with suppress(Exception):
            place = in_turn.teach(progress.population, first, last)
            if not np.any(progress.population.diverged()):
                taught.append((name, key, setup, progress, place, perf_counter() - began))
    run, records = in_turn.run(), {}
    columns = answers.as_columns(run) if run else None
    spoiled = (~np.isfinite(run.first_pass()[0])).tolist() if run else []
    for name, key, setup, progress, place, seconds in taught:
        if not any(spoiled[place]):
            new = excerpts[name].trials.stop - progress.trials
            if run and columns is not None and progress.columns is not None:
                progress.columns[:, run.lessons.trial[place]] = columns[:, place]
            progress.trials += new
            _keep(key, setup, progress)
            records[name] = TwinRecord(
                trials_seen=progress.trials,
                answers=progress.answers(task),
                seconds_per_trial=seconds / new,
            )
    return records


def twin_module(task: AnyTask, twin: Twin, session: SessionData) -> "torch.nn.Module":
    """Trained in this process, which is the user's own."""
    if twin.fitted:
        if (fitted := task.fit(session)[1]) is None:
            raise YokedError(f"{session.participant} has done too few trials for a fitted twin.")
        twin = replace(twin, settings={**twin.settings, **fitted})
    setup = Setup.of(task, find_model(twin.model), twin)
    progress = _Progress(setup.start(session, [setup.point], [twin.stream]))
    progress.go_on(setup, session)
    return progress.population.as_module()


class Setup(NamedTuple):
    """A twin's settings, parted between its model, its schedule and its task."""

    task: AnyTask
    model: type
    protocol: str
    point: Mapping[str, Any]
    passes: int
    encoding: Any

    @classmethod
    def of(cls, task: AnyTask, source: Source, twin: Twin, **changes: Any) -> "Setup":
        description = described_here(source)
        require_suited(task, twin.model, description)
        try:
            schema = settings_schema(description, task.encoding_model)
            rest = dict(vars(schema(**{**twin.settings, **changes})))
        except ValidationError as error:
            raise FieldError.from_validation(error, under=f"twins.{twin.name}") from None
        point = {parameter.name: rest.pop(parameter.name) for parameter in description.parameters}
        passes = rest.pop("passes")
        encoding = _encoding(task.encoding_model, tuple(rest.items()))
        return cls(task, load(source), twin.protocol, point, passes, encoding)

    def lessons_in(self, trials: pl.DataFrame) -> Lessons:
        lessons = self.task.lessons_for(trials, self.protocol, self.encoding)
        return with_elapsed_hours(self.task, trials, lessons)

    def lessons(self, session: SessionData, since: int = 0) -> Lessons:
        back = looks_back(self.task)
        first = 0 if back is None else max(since - back, 0)
        lessons = self.lessons_in(session.trials.slice(first) if first else session.trials)
        if not since:
            return lessons
        lessons = replace(lessons, trial=lessons.trial + first)
        return lessons[int(lessons.trial.searchsorted(since)) :]

    def start(
        self,
        session: SessionData,
        points: Sequence[Mapping[str, Any]],
        streams: Sequence[int],
        batching: Batching = None,
    ) -> Population:
        starts = Starts([(session.seed, stream) for stream in streams])
        return start(self.model, self.task.layout, points, starts, batching)

    def course(self, session: SessionData, *, detailed: bool) -> Curriculum:
        lessons = self.lessons(session)
        watched = self.task.watch(session, lessons, self.passes, self.encoding, detailed=detailed)
        return Curriculum(lessons, *watched)


_setup_of = lru_cache(maxsize=256)(Setup.of)


@lru_cache(maxsize=256)
def _encoding(model: type, settings: tuple[tuple[str, Any], ...]) -> Any:
    return model(**dict(settings))


@dataclass
class _Progress:
    """One twin, some way through its session."""

    population: Population
    trials: int = 0
    columns: Floats | None = None
    """A row for each twin-trial column."""
    diverged: bool = False

    def take(self, run: Run | None, task: AnyTask, trials: int) -> None:
        """Notes the answers of a run that brought it as far as `trials`."""
        if self.columns is None:
            shape = (len(answers.column_names(task.layout)), max(task.phase_ends()[-1], trials))
            self.columns = np.full(shape, np.nan)
        if run:
            for column, new in zip(self.columns, answers.as_columns(run), strict=True):
                column[run.lessons.trial] = new
            self.diverged |= bool(has_run_away(self.population, run).any())
        self.trials = trials

    def go_on(self, setup: Setup, session: SessionData) -> None:
        if self.columns is not None and self.trials == len(session.trials):
            return
        lessons, run = setup.lessons(session, self.trials), None
        if len(lessons):
            once = [Stage(slice(None), np.ones((1, len(lessons)), np.bool_))]
            stages = once if setup.passes == 1 else session_stages(session, lessons, setup.passes)
            [run] = go_through([self.population], [Curriculum(lessons, stages)])
        self.take(run, setup.task, len(session.trials))

    def answers(self, task: AnyTask) -> dict[str, Floats]:
        assert self.columns is not None
        columns = self.columns[:, : self.trials].copy()
        return dict(zip(answers.column_names(task.layout), columns, strict=True))


_kept: Kept[tuple[Setup, _Progress]] = Kept(most=5_000, most_mb=500)
_warm: set[Source] = set()


def _kept_key(name: Hashable, participant: str, seed: int, twin: Twin, source: Source) -> Hashable:
    return name, participant, seed, twin.recipe, source


def _keep(key: Hashable, setup: Setup, progress: _Progress) -> None:
    task = setup.task
    if setup.passes == 1 and progress.trials < task.phase_ends()[-1] and not task.open_ended:
        _kept.keep(key, (setup, progress), progress.population.stored_bytes())


def _train(
    task: AnyTask, source: Source, twin: Twin, session: SessionData, summarise: bool, name: Hashable
) -> TwinRecord:
    began, trials, summary = perf_counter(), len(session.trials), NO_SUMMARY
    key = name and _kept_key(name, session.participant, session.seed, twin, source)
    if twin.fitted:
        summary, fitted = task.fit(session)
        if fitted is None:
            unanswered = dict.fromkeys(answers.column_names(task.layout), np.full(trials, np.nan))
            return TwinRecord(trials_seen=trials, answers=unanswered, summary=summary)
        twin, summarise, key = replace(twin, settings={**twin.settings, **fitted}), False, None
    kept = _kept.take(key)
    if kept and not summarise and kept[1].trials <= trials:
        # The task too, since a lab's model is sent a new one each time, whose layout is not known.
        (setup, progress), task = kept, kept[0].task
    else:
        setup = _setup_of(task, source, twin)
        progress = _Progress(setup.start(session, [setup.point], [twin.stream]))
    new = trials - progress.trials if setup.passes == 1 else 1
    if summarise and (whole := task.whole_phase_trials(trials)):
        summary = _summarise(setup, progress, session.first(whole))
    progress.go_on(setup, session)
    assert progress.columns is not None
    if progress.diverged and not source.is_ours:
        when = answers.first_spoiled(progress.columns, setup.lessons(session))
        raise YokedError(
            f"The model {twin.model} predicted NaN or infinity{when}. "
            "A target is NaN wherever the person was shown none, and weights can run away if the "
            "learning rate is too high."
        )
    if key:
        _keep(key, setup, progress)
    # A model's first call loads its libraries, which says nothing about its pace.
    seconds = (perf_counter() - began) / max(new, 1) if source in _warm else None
    _warm.add(source)
    return TwinRecord(
        trials_seen=trials,
        answers=progress.answers(task),
        summary=summary,
        # A fit rests on all the settings tried, so it stands even if this one network diverged.
        diverged=progress.diverged and not twin.fitted,
        seconds_per_trial=seconds,
    )


def _summarise(setup: Setup, progress: _Progress, session: SessionData) -> Summary:
    task, course = setup.task, setup.course(session, detailed=True)
    run = go_through([progress.population], [course])[0] if course.stages else None
    progress.take(run, task, len(session.trials))
    measures: Json = dict.fromkeys(task.twin_measures_model.model_fields)
    if run is None or progress.diverged:
        return Summary(measures)
    assert progress.columns is not None
    on_curve = course.lessons.trial if task.open_ended else slice(progress.trials)
    detail = answers.curve_detail(task, progress.columns[0, on_curve])
    found = of_member(task.measure_twins(session, run, detail))
    return Summary({name: found.get(name) for name in measures}, detail)


class Swept(NamedTuple):
    """One session's twins, a row for each point."""

    measures: Floats
    """A column for each headline; NaN where one does not apply, or the twin diverged."""
    diverged: Mask


def train_points(
    task: AnyTask,
    source: Source,
    twin: Twin,
    sessions: Sequence[SessionData],
    points: Sequence[tuple[Mapping[str, Any], int]],
    batching: Batching = None,
) -> list[Swept]:
    """On whole sessions, for each point's changes to the twin and its random stream.

    Call it through `contained`.
    """
    arms: dict[str, list[int]] = {}
    for place, session in enumerate(sessions):
        arms.setdefault(session.arm, []).append(place)
    swept: dict[int, Swept] = {}
    for arm, places in arms.items():
        own = [sessions[place] for place in places]
        found = _train_points(
            arm_of(task, arm), list(task.headlines()), source, twin, own, points, batching
        )
        swept.update(zip(places, found, strict=True))
    return [swept[place] for place in range(len(sessions))]


def _train_points(
    task: AnyTask,
    names: Sequence[str],
    source: Source,
    twin: Twin,
    sessions: Sequence[SessionData],
    points: Sequence[tuple[Mapping[str, Any], int]],
    batching: Batching,
) -> list[Swept]:
    tables = np.full((len(sessions), len(points), len(names)), np.nan)
    diverged = np.zeros(tables.shape[:2], np.bool_)
    setups = [Setup.of(task, source, twin, **changes) for changes, _ in points]
    alike: dict[Hashable, list[int]] = {}
    for column, setup in enumerate(setups):
        structure = (value for value in setup.point.values() if not isinstance(value, float))
        alike.setdefault((setup.passes, setup.encoding, *structure), []).append(column)
    for columns in alike.values():
        setup, streams = setups[columns[0]], [points[column][1] for column in columns]
        members = [setups[column].point for column in columns]
        together = max(LANES // len(columns), 1) if batching else 1
        for first in range(0, len(sessions), together):
            batch = sessions[first : first + together]
            populations = [setup.start(each, members, streams, batching) for each in batch]
            runs = go_through(populations, [setup.course(each, detailed=False) for each in batch])
            for row, (population, run) in enumerate(zip(populations, runs, strict=True), first):
                lost = diverged[row, columns] = has_run_away(population, run)
                if not lost.all():
                    sound = run.of_members(~lost) if lost.any() else run
                    measured = task.measure_twins(sessions[row], sound, None)
                    for place, name in enumerate(names):
                        tables[row, np.array(columns)[~lost], place] = measured.get(name, np.nan)
    return list(map(Swept, tables, diverged))
