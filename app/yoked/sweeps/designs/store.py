"""Starts and reads sweeps of designs. They are cancelled and deleted as any sweep is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import ClassVar

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, insert, select

from yoked.accounts.audit import audit
from yoked.analysis.grid import MOST_HOURS
from yoked.analysis.model_people import code_behind
from yoked.db.tables.sessions import sessions
from yoked.db.tables.sweeps import OF_DESIGNS, sweep_steps, sweeps
from yoked.errors import FieldError, NotFoundError, TooLargeError
from yoked.sessions.store import lock_living
from yoked.studies.store import Study, get_study
from yoked.studies.versions import Version, get_version
from yoked.studies.yoking import check_yoking
from yoked.sweeps.designs.grid import (
    FEWEST_PEOPLE,
    CandidateDesign,
    NewDesignSweep,
    checked_models,
    design_with,
    make_designs,
)
from yoked.sweeps.store import Status, add_sweep, status_of
from yoked.tasks.columns import Schema
from yoked.tasks.records import Json

MOST_STEPS = 20_000


class Definition(Schema):
    """All that a sweep's results follow from, besides the study's version."""

    changes: list[Json]
    """For each design."""
    models: list[str]
    people: int
    pilot: str | None
    pilot_people: int
    code: dict[str, str]

    def designs(self, version: Version) -> list[CandidateDesign]:
        return [design_with(version, each) for each in self.changes]

    def changed_code(self, version: Version) -> list[str]:
        now = _code_of(self.designs(version), self.models)
        return [name for name, digest in self.code.items() if now.get(name) != digest]


@dataclass(frozen=True, kw_only=True)
class DesignSweep:
    id: int
    version: Version
    definition: Definition
    varied: Sequence[str]
    started_by: str
    started_at: datetime
    status: Status
    error: str | None
    steps: int
    steps_done: int
    simulated: ClassVar[bool] = True

    @property
    def queued(self) -> bool:
        return self.status == "running" and not self.steps_done

    @cached_property
    def designs(self) -> list[CandidateDesign]:
        return self.definition.designs(self.version)

    def place_of(self, version: Version) -> int | None:
        """Which of its designs is that version's."""
        alike = [each.is_that_of(version.spec, version.task) for each in self.designs]
        return alike.index(True) if any(alike) else None

    def outdated_for(self, version: Version) -> str | None:
        """Why it says nothing about the study as it is now, if that is so."""
        if self.place_of(version) is None:
            return "The study's design has been changed in a way that this sweep did not try."
        if changed := self.definition.changed_code(self.version):
            return f"The code of {', '.join(changed)} has changed since this sweep."
        return None


def _code_of(designs: Sequence[CandidateDesign], models: Sequence[str]) -> dict[str, str]:
    return {name: own for each in designs for name, own in code_behind(each.task, models).items()}


def start_design_sweep(
    connection: Connection, *, study: Study, new: NewDesignSweep, actor: str
) -> DesignSweep:
    version = study.version
    designs, models = make_designs(version, new.vary), checked_models(version, new.models)
    for design in designs:
        check_yoking(connection, design.spec, design.task)
    counts = [new.people * len(design.cells) for design in designs]
    originals: Sequence[int | None] = [None] * max(counts)
    if new.pilot:
        fewest = FEWEST_PEOPLE * max(len(design.cells) for design in designs)
        originals = _pilot_sessions(connection, version, new.pilot, fewest)[: max(counts)]
        counts = [min(count, len(originals)) for count in counts]
    _refuse_too_much(designs, counts, len(models))
    definition = Definition(
        changes=[design.changes for design in designs],
        models=models,
        people=new.people,
        pilot=new.pilot or None,
        pilot_people=len(originals) if new.pilot else 0,
        code=_code_of(designs, models),
    )
    sweep_id = add_sweep(
        connection,
        version,
        kind=OF_DESIGNS,
        twin="",
        grid=new.vary,
        definition=definition.model_dump(mode="json"),
        started_by=actor,
    )
    steps = [
        {"sweep_id": sweep_id, "person": person, "design": at, "session_id": originals[person]}
        for at, count in enumerate(counts)
        for person in range(count)
    ]
    connection.execute(insert(sweep_steps), steps)
    if new.pilot:
        detail = f"Sweep {sweep_id} of {study.slug} fits models to this study's people."
        audit(connection, actor=actor, action="edit", study=new.pilot, detail=detail)
    return get_design_sweep(connection, sweep_id, study=study)


def _pilot_sessions(connection: Connection, version: Version, slug: str, fewest: int) -> list[int]:
    """Shuffled, and each used once, so that intervals also allow for the pilot's own sampling.

    Those whom the design excluded are among them, since the models' people meet its rule again.
    """
    try:
        pilot = get_study(connection, slug)
    except NotFoundError as error:
        raise FieldError({"pilot": str(error)}) from None
    if pilot.version.spec.task != version.spec.task:
        raise FieldError({"pilot": f"{slug} is a study of another task. Choose one of this task."})
    finishers = select(sessions.c.id).where(sessions.c.study_id == pilot.id, _CAN_BE_AN_ORIGINAL)
    ids = lock_living(connection, connection.scalars(finishers).all())
    if len(ids) < fewest:
        problem = f"{slug} has {len(ids)} real finishers, and these conditions need {fewest}."
        raise FieldError({"pilot": problem})
    return list(np.random.default_rng(0).permutation(ids).tolist())


_CAN_BE_AN_ORIGINAL = (
    (sessions.c.kind == "real")
    & (sessions.c.status == "finished")
    & sessions.c.override_included.is_not(False)
)


def possible_pilots(connection: Connection, studies: Sequence[Study]) -> Mapping[str, int]:
    """By slug, the real finishers of those that have enough."""
    counts = select(sessions.c.study_id, func.count()).where(_CAN_BE_AN_ORIGINAL)
    found = dict(connection.execute(counts.group_by(sessions.c.study_id)).all())
    return {each.slug: found[each.id] for each in studies if found.get(each.id, 0) >= FEWEST_PEOPLE}


def _refuse_too_much(
    designs: Sequence[CandidateDesign], counts: Sequence[int], models: int
) -> None:
    advice = "Give fewer values, models or people."
    if sum(counts) > MOST_STEPS:
        raise TooLargeError(
            f"This makes {sum(counts):,} people of each model, and a sweep may have "
            f"{MOST_STEPS:,}. {advice}"
        )
    hours = sum(n * each.seconds(models) for each, n in zip(designs, counts, strict=True)) / 3600
    if hours > MOST_HOURS:
        raise TooLargeError(
            f"This would take one worker about {hours:.1f} hours, and a sweep may take "
            f"{MOST_HOURS}. {advice}"
        )


def list_design_sweeps(
    connection: Connection, *conditions: ColumnElement[bool], study: Study
) -> list[DesignSweep]:
    """Newest first."""
    own = select(func.count()).where(sweep_steps.c.sweep_id == sweeps.c.id)
    done = own.where(sweep_steps.c.results.is_not(None))
    query = select(sweeps, own.label("steps"), done.label("done")).where(
        sweeps.c.study_id == study.id, sweeps.c.kind == OF_DESIGNS, *conditions
    )
    return [
        DesignSweep(
            id=row.id,
            version=get_version(connection, row.version_id),
            definition=Definition.model_validate(row.definition),
            varied=list(row.grid),
            started_by=row.started_by,
            started_at=row.started_at,
            status=status_of(row.done == row.steps, row.stopped_at is not None, row.error),
            error=row.error,
            steps=row.steps,
            steps_done=row.done,
        )
        for row in connection.execute(query.order_by(sweeps.c.id.desc())).all()
    ]


def get_design_sweep(connection: Connection, sweep_id: int, *, study: Study) -> DesignSweep:
    if found := list_design_sweeps(connection, sweeps.c.id == sweep_id, study=study):
        return found[0]
    raise NotFoundError(f"This study has no sweep of designs {sweep_id}. It may have been deleted.")


def current_sweep(
    connection: Connection, *, study: Study, status: Status = "finished"
) -> DesignSweep | None:
    """The newest that still speaks of the study as it is."""
    found = (
        s for s in list_design_sweeps(connection, study=study) if s.status == status and s.steps
    )
    return next((each for each in found if not each.outdated_for(study.version)), None)
