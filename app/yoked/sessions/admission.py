"""The checks before the task, and the condition and schedule that follow them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, insert, update

from yoked.db.locks import lock
from yoked.db.tables.sessions import schedules, sessions
from yoked.sessions.balance import has_room
from yoked.sessions.donors import donor_slug, lock_donors
from yoked.sessions.identities import forget_identities, read_identity
from yoked.sessions.life import move
from yoked.sessions.messages import CheckAttempt
from yoked.sessions.offers import with_adaptive_blocks
from yoked.sessions.placing import find_placement
from yoked.sessions.store import Session
from yoked.sessions.tokens import revoke_other_tokens
from yoked.studies.recruiting import Outcome
from yoked.studies.store import get_study_by_id
from yoked.tasks.records import Json


def grade_checks(
    connection: Connection, *, session: Session, attempt: CheckAttempt, token: str
) -> None:
    """Admit or screen out a locked session. A repeat of a graded attempt changes nothing."""
    if session.status != "started" or attempt.attempt <= session.check_attempts:
        return
    checks = session.task.checks
    wrong = [check.key for check in checks if attempt.answers.get(check.key) != check.correct]
    attempts = session.check_attempts + 1
    connection.execute(
        update(sessions)
        .where(sessions.c.id == session.id)
        .values(check_attempts=attempts, wrong_checks=wrong)
    )
    if not wrong:
        identity = read_identity(connection, session)
        if identity and not identity.submission_id:
            # Until now a guessed link could join. From here on there are answers to protect.
            revoke_other_tokens(connection, session_id=session.id, token=token)
        admit(connection, session=session)
    elif attempts >= session.version.spec.check_attempts:
        screen_out(connection, session=session, reason="failed_comprehension")


def screen_out(connection: Connection, *, session: Session, reason: Outcome) -> None:
    if session.status != "screened_out":
        move(connection, session, "screened_out", screen_out_reason=reason)


def admit(connection: Connection, *, session: Session) -> None:
    # One at a time across all web processes, so that each arrival sees the one before.
    lock(connection, f"balance {session.version.study_id} {session.kind}")
    study = get_study_by_id(connection, session.version.study_id)
    # Targets may have been edited since consent; they apply as long as the design is the same.
    version = study.version if study.version.design == session.version.design else session.version
    lock_donors(connection, version=version, kind=session.kind)
    # Someone in the lab was given their place when the experimenter started the session.
    full = (session.kind == "real" and not session.in_lab) and (
        study.status == "closed" or not has_room(connection, version=study.version)
    )
    place = None if full else find_placement(connection, session=session, version=version)
    if place is None:
        screen_out(connection, session=session, reason="study_full")
        forget_identities(connection, uids=[session.uid])
        return
    steps: Sequence[Json] = [step.model_dump(mode="json") for step in place.steps]
    if not place.yoked:
        placed = replace(session, arm=place.cell.arm or None)
        steps = with_adaptive_blocks(connection, placed, steps)
    connection.execute(insert(schedules).values(session_id=session.id, steps=steps))
    move(
        connection,
        session,
        "running",
        condition=place.cell.condition,
        arm=place.cell.arm or None,
        seed=place.seed,
        donor_study=donor_slug(version.spec) if place.yoked else None,
        yoked_to=place.donor and place.donor.participant,
        last_seen_at=func.now(),
    )
