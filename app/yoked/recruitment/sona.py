"""Grants SONA credit from the server, which keeps the credit token from participants."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from xml.etree import ElementTree

import httpx
from sqlalchemy import Connection, Engine, Row, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.accounts.audit import audit
from yoked.db.queue import Job
from yoked.db.tables.recruitment import sona_credits
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.errors import NotFoundError
from yoked.sessions.life import PAID_FROM
from yoked.studies.store import Study, list_studies

GRANT_CREDITS = Job("grant_credits", "errands")
MAX_ATTEMPTS = 8
_FIRST_PAUSE = timedelta(minutes=1)
_TIMEOUT_SECONDS = 20

_attempts = func.coalesce(sona_credits.c.attempts, 0)
_WITHOUT_CREDIT = (
    select(
        sessions.c.id,
        sessions.c.participant,
        recruiter_identities.c.person_id,
        _attempts.label("attempts"),
        sona_credits.c.error,
    )
    .select_from(recruiter_identities.join(sessions).outerjoin(sona_credits))
    .where(recruiter_identities.c.recruiter == "sona", PAID_FROM.is_not(None))
    .where(sessions.c.kind == "real", sona_credits.c.granted_at.is_(None))
    .order_by(sessions.c.id)
)
_pause_is_over = sona_credits.c.tried_at + func.power(2, _attempts - 1) * _FIRST_PAUSE < func.now()
_DUE = _WITHOUT_CREDIT.where(_attempts < MAX_ATTEMPTS, or_(_attempts == 0, _pause_is_over))


def without_credit(connection: Connection, study: Study) -> Sequence[Row[*tuple[Any, ...]]]:
    """Finishers whose credit this server has still to grant."""
    if not study.version.spec.recruiter.sona_credit_url:
        return []
    return connection.execute(_WITHOUT_CREDIT.where(sessions.c.study_id == study.id)).all()


def next_credit(connection: Connection) -> tuple[Row[Any], str] | None:
    """By the latest version's URL, so that putting a wrong one right helps earlier finishers."""
    urls = {
        study.id: url
        for study in list_studies(connection)
        if (url := study.version.spec.recruiter.sona_credit_url)
    }
    query = _DUE.add_columns(sessions.c.study_id).where(sessions.c.study_id.in_(urls)).limit(1)
    locked = query.with_for_update(of=recruiter_identities, skip_locked=True)
    row = connection.execute(locked).first()
    return (row, urls[row.study_id]) if row else None


def grant_due_credits(engine: Engine) -> None:
    """Each try is stored before it is made, so that no lock is held while SONA is waited for."""
    while True:
        with engine.begin() as connection:
            if (due := next_credit(connection)) is None:
                return
            row, url = due
            trying = {"attempts": row.attempts + 1, "tried_at": func.now()}
            _note(connection, row.id, **trying, error="SONA has been asked, and has not answered.")
        error = _ask_sona(url, survey_code=row.person_id)
        with engine.begin() as connection:
            _note(connection, row.id, error=error, granted_at=None if error else func.now())


def mark_granted(connection: Connection, *, study: Study, session_id: int, actor: str) -> str:
    """For credit that the researcher has seen on SONA, or has granted there by hand."""
    ours = select(sessions.c.participant).filter_by(id=session_id, study_id=study.id)
    participant = connection.scalar(ours.where(PAID_FROM.is_not(None)))
    if participant is None:
        raise NotFoundError("This study has no such finisher.")
    detail = f"Marked the credit of {participant} as granted."
    if any(row.id == session_id for row in without_credit(connection, study)):
        _note(connection, session_id, error=None, granted_at=func.now())
        audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
    return detail


def _note(connection: Connection, session_id: int, **values: Any) -> None:
    """Credit that is granted stays so."""
    row = insert(sona_credits).values({"session_id": session_id, "attempts": 0} | values)
    pending = sona_credits.c.granted_at.is_(None)
    connection.execute(
        row.on_conflict_do_update(index_elements=["session_id"], set_=values, where=pending)
    )


def _ask_sona(url: str, *, survey_code: str) -> str | None:
    """Why the credit was not granted, if it was not. Never the URL, which holds the token."""
    try:
        reply = httpx.get(
            httpx.URL(url).copy_set_param("survey_code", survey_code), timeout=_TIMEOUT_SECONDS
        )
        answer = ElementTree.fromstring(reply.content)
    except (httpx.HTTPError, httpx.InvalidURL, ElementTree.ParseError) as error:
        return f"SONA gave no usable answer ({type(error).__name__}), and may have granted it."
    if answer.findtext(".//{*}Result/{*}credit_status") == "G":
        return None
    reasons = " ".join(text for part in answer.iterfind(".//{*}Errors") for text in part.itertext())
    return " ".join(reasons.replace(survey_code, "…").split())[:300] or "SONA gave no reason."


def try_credits_again(connection: Connection, study: Study) -> None:
    ours = select(sessions.c.id).where(sessions.c.study_id == study.id)
    connection.execute(
        update(sona_credits).where(sona_credits.c.session_id.in_(ours)).values(attempts=0)
    )
