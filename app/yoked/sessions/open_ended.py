"""Sessions without a schedule, whose browser says when they have ended.

Such an experiment cannot be resumed. A page load has to ask before it begins one, and from then on
only its trials are taken, so that two runs never mingle.
"""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, Text, cast, func, select, update

from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import events, sessions, trials
from yoked.errors import ConflictError
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.store import Session
from yoked.studies.experiments import address_of_experiment
from yoked.studies.store import Study
from yoked.tasks.columns import Schema
from yoked.tasks.hosted.settings import stored_digest_of
from yoked.tasks.hosted.task import ENDED_EARLY

MOST_TRIALS = 50_000
ENDED_EVENT = "ended"
"""Its value is the number of the session's trials. It goes through the outbox, as they do."""

PROBLEMS = {
    "script_error": "A script raised an error",
    "missing_file": "A file could not be loaded",
    "blocked_request": "A request was blocked",
    "unfit_data": "Data could not be kept as they were given",
    "crashed": "The experiment stopped before its end",
}
"""The events in which a browser reports what went wrong in an experiment."""

_MOST_LISTED = 100


class Beginning(Schema):
    run: int = Field(ge=1, le=1_000_000, description="The page load that asks.")


class RunState(BaseModel):
    """Where a session's experiment stands."""

    stage: Literal["new", "may_restart", "interrupted", "ended"]
    next_trial: int
    missing: list[int] = Field(description="Once it has ended, the trials that have not arrived.")
    address: str = Field(description="Of the experiment's folder on this server.")
    variables: dict[str, str | int] = Field(description="What the experiment is told.")


def run_state_of(connection: Connection, session: Session) -> RunState:
    if not session.task.open_ended or session.status not in TAKES_NEW_TRIALS:
        raise ConflictError("This session has no experiment under way.")
    settings, version = session.task.settings, session.version
    if not (digest := stored_digest_of(settings.files)):
        raise ConflictError("This study has no experiment yet. Upload it under Experiment.")
    missing = missing_indices(connection, session)
    reached = connection.scalar(select(sessions.c.trials_reached).filter_by(id=session.id))
    # After a gap that only another browser can fill, no analysis would reach the new run.
    restarts = (
        settings.may_restart or session.kind == "preview"
    ) and reached == session.trials_stored
    stage: Any = "may_restart" if restarts else "interrupted"
    own = {"condition": session.condition, "seed": session.seed, "participant": session.participant}
    return RunState(
        stage="ended" if missing is not None else stage if reached else "new",
        next_trial=session.trials_stored,
        missing=missing or [],
        address=address_of_experiment(version.spec.slug, version.number, digest),
        variables=own | settings.variables,
    )


def begin_experiment(connection: Connection, *, session: Session, run: int) -> RunState:
    """For a locked session, if its stage allows. The points of an earlier run no longer count."""
    run_state, own = run_state_of(connection, session), sessions.c.id == session.id
    if (
        run > session.runs
        or run < connection.execute(select(sessions.c.begun_run).where(own)).scalar_one()
    ):
        return run_state.model_copy(update={"stage": "interrupted"})
    if run_state.stage in ("new", "may_restart"):
        first_time = sessions.c.begun_run < run
        connection.execute(update(sessions).where(own, first_time).values(begun_run=run, points=0))
    return run_state


def missing_indices(connection: Connection, session: Session) -> list[int] | None:
    """None until the run that last began the experiment has said that it has ended."""
    ending = select(events.c.value).join(sessions).where(sessions.c.id == session.id)
    ending = ending.where(events.c.name == ENDED_EVENT, events.c.run >= sessions.c.begun_run)
    if (length := connection.scalar(ending.order_by(events.c.run.desc()))) is None:
        return None
    stored = set(connection.scalars(select(trials.c.trial_index).filter_by(session_id=session.id)))
    due = max(min(int(length), MOST_TRIALS), max(stored, default=-1) + 1)
    return [index for index in range(due) if index not in stored]


def require_ended(connection: Connection, session: Session) -> None:
    if (missing := missing_indices(connection, session)) is None:
        raise ConflictError("The experiment has not said that it has ended.")
    if missing:
        raise ConflictError(f"{len(missing)} trials have not arrived yet. Send them first.")


def reported_problems(connection: Connection, *, study_id: int) -> Sequence[Row[*tuple[Any, ...]]]:
    """Each once for a version and a kind of session. Real people's come first."""
    alike = (sessions.c.kind, sessions.c.version_id, events.c.name, events.c.detail)
    people, last = func.count(sessions.c.id.distinct()), func.max(sessions.c.id)
    return connection.execute(
        select(*alike, people.label("sessions"), last.label("session_id"))
        .join_from(events, sessions)
        .where(sessions.c.study_id == study_id, events.c.name.in_(PROBLEMS))
        .group_by(*alike)
        .order_by(
            sessions.c.kind != "real", sessions.c.version_id.desc(), people.desc(), *alike[2:]
        )
        .limit(_MOST_LISTED)
    ).all()


def count_early_ends(connection: Connection, *, study: Study, kind: str) -> int:
    if not study.version.task.open_ended:
        return 0
    flagged = cast(assessments.c.flags, Text).contains(f'"{ENDED_EARLY}"', autoescape=True)
    counted = select(func.count()).join_from(sessions, assessments).where(flagged)
    theirs = (sessions.c.study_id == study.id, sessions.c.kind == kind)
    return connection.execute(counted.where(*theirs)).scalar_one()


def sessions_with_problems(connection: Connection, *, study: Study, kind: str) -> int:
    if not study.version.task.open_ended:
        return 0
    counted = select(func.count(sessions.c.id.distinct())).join_from(events, sessions)
    theirs = (sessions.c.study_id == study.id, sessions.c.kind == kind)
    return connection.execute(counted.where(*theirs, events.c.name.in_(PROBLEMS))).scalar_one()
