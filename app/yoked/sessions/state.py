"""Tells a browser where its session stands, and nothing that it must not know."""

from sqlalchemy import Connection, select

from yoked.db.tables.sessions import set_aside, trials
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.messages import Exit, SessionState, Wait
from yoked.sessions.offers import adaptive_blocks
from yoked.sessions.script import build_script
from yoked.sessions.store import Session, stored_steps
from yoked.tasks.records import Json

TRYING_OUT = ("preview", "simulated")
"""The kinds of session that no participant plays."""


def session_state(
    connection: Connection, *, session: Session, exit: Exit | None, wait: Wait | None
) -> SessionState:
    under_way = session.status in TAKES_NEW_TRIALS
    task, steps = session.task, stored_steps(connection, session) if under_way else []
    trying_out = session.kind in TRYING_OUT
    has_done_a_visit = session.first_visit_ended_at is not None
    return SessionState(
        participant=session.participant,
        # A mark as a test can be taken back, so it changes nothing that the person sees.
        kind=session.kind if trying_out else "real",
        trying_out=session.cell if trying_out else None,
        status=session.status,
        consented_at=session.consented_at,
        run=session.runs,
        script=build_script(
            session.version, shortened=session.shortened, arm=session.arm, in_lab=session.in_lab
        ),
        check_attempts=session.check_attempts,
        check_attempts_left=session.version.spec.check_attempts - session.check_attempts,
        wrong_checks=session.wrong_checks or [],
        steps=[task.reveal(task.step_model.model_validate(step)) for step in steps],
        blocks=adaptive_blocks(connection, session, steps),
        responses=received_responses(connection, session) if under_way else {},
        points=session.points if session.finished_at else None,
        earned="study" if session.finished_at else "visit" if has_done_a_visit else None,
        visit=session.visit,
        visits=len(session.visits),
        wait=wait,
        exit=exit,
    )


def received_responses(connection: Connection, session: Session) -> dict[int, Json | None]:
    """Without their scores, which would give away the answers. None marks one set aside."""
    refused = select(set_aside.c.trial_index).where(
        set_aside.c.session_id == session.id, set_aside.c.trial_index.is_not(None)
    )
    responses: dict[int, Json | None] = dict.fromkeys(connection.scalars(refused))
    names = session.task.response_model.model_fields
    for data in connection.scalars(select(trials.c.data).where(trials.c.session_id == session.id)):
        responses[data["trial_index"]] = {name: data.get(name) for name in names}
    return responses
