"""Reads one session's stored measures and twins."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError
from yoked.sessions.data import load_session_data
from yoked.sessions.life import EXCLUSION_REASON, INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.messages import TwinCurves
from yoked.sessions.store import Session
from yoked.tasks.records import Flag, SessionData, Summary, TwinRecord
from yoked.twins.packing import unpack_answers


@dataclass(frozen=True, kw_only=True)
class SessionView:
    data: SessionData | None
    """None before the checks are passed, and after erasure."""
    summary: Summary
    included: bool
    exclusion_reason: str | None
    flags: list[Flag]
    twins: dict[str, TwinRecord]
    """By key. None of them has seen more trials than `data` holds."""
    errors: dict[str, str]
    """Why a twin, or the person's `measures`, could not be computed."""


def view_session(connection: Connection, session: Session) -> SessionView:
    # Twins first: trials only grow, so those read afterwards cover all that the twins have seen.
    stored = connection.execute(
        select(twins).where(
            twins.c.session_id == session.id, twins.c.engine_version == session.task.engine_version
        )
    ).all()
    rows = {row.key: row for row in stored}
    person = connection.execute(
        select(assessments, INCLUDED.label("included"), EXCLUSION_REASON.label("reason"))
        .select_from(WITH_ASSESSMENTS)
        .where(sessions.c.id == session.id)
    ).one()
    data = load_session_data(connection, task=session.task, session_ids=[session.id])
    errors = {row.key: row.error for row in stored} | {"measures": person.error}
    return SessionView(
        data=data.get(session.id),
        summary=Summary(person.measures or {}, person.detail or {}),
        included=person.included,
        exclusion_reason=person.reason,
        flags=[Flag(**flag) for flag in person.flags or ()],
        twins={
            twin.key: TwinRecord(
                spec=twin,
                trials_seen=row.trials_seen,
                answers=unpack_answers(row.answer_columns, row.answers),
                summary=Summary(row.measures or {}, row.detail or {}),
                diverged=row.diverged,
            )
            for twin in session.task.twins()
            if (row := rows.get(twin.key)) and not row.failures
        },
        errors={key: error for key, error in errors.items() if error},
    )


def twin_curves(connection: Connection, session: Session) -> TwinCurves:
    """Only for a finisher: earlier, the accuracies would give away the answers."""
    if session.status != "finished" or not session.version.spec.meet_twin:
        raise ConflictError("This session cannot meet its twin.")
    view = view_session(connection, session)
    person = view.data.trials["accuracy"].to_list() if view.data else []
    twin = view.twins.get(session.task.twins()[0].key)
    answers = twin.answers["accuracy"] if twin and twin.trials_seen == len(person) else None
    return TwinCurves(
        ready=answers is not None,
        phase_names=[phase.name for phase in session.task.phases()],
        phase_ends=session.task.phase_ends(),
        person=person,
        twin=[] if answers is None else [None if np.isnan(a) else a for a in answers.tolist()],
    )
