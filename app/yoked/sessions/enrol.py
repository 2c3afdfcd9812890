"""Starts sessions, and lets people back into them."""

from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from yoked.db.locks import lock
from yoked.db.tables.sessions import events, sessions
from yoked.db.tables.studies import study_versions
from yoked.errors import ConflictError, NotFoundError
from yoked.sessions.balance import draw_arm, has_room
from yoked.sessions.chance import chance_for
from yoked.sessions.identities import (
    Identity,
    find_by_link,
    has_taken_part,
    is_coming_back,
    store_identity,
)
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.messages import Consent, Kind
from yoked.sessions.quality import RETURN_EVENT, SAME_BROWSER_EVENT
from yoked.sessions.store import Session, get_session
from yoked.sessions.tokens import attach_token, find_by_token
from yoked.studies.store import Study
from yoked.studies.versions import Version, select_versions

# No vowels, and nothing that is misread aloud or that a spreadsheet takes for a number.
_CODE_LETTERS = "23456789bcdfghjkmnpqrstvwxz"


class AlreadyTookPartError(ConflictError):
    """The problem is named, so that the page can offer a way back in place of a reload."""

    def __init__(self, words: str) -> None:
        super().__init__(words)
        self.problems = {"link": words}


def create_session(connection: Connection, *, version: Version, kind: Kind, **values: Any) -> int:
    version.task.require_playable()
    next_id = func.nextval(func.pg_get_serial_sequence(sessions.name, "id"))
    session_id: int = connection.execute(select(next_id)).scalar_one()
    chance = chance_for("enrolment", session_id)
    row = {
        "id": session_id,
        "study_id": version.study_id,
        "version_id": version.id,
        "participant": "p-" + "".join(chance.choice(_CODE_LETTERS) for _ in range(10)),
        "kind": kind,
        "status": "started",
        "consented_at": func.now(),
    }
    if not values.keys() & {"arm", "screen_out_reason"}:
        row["arm"] = draw_arm(connection, version=version, kind=kind, chance=chance)
    connection.execute(insert(sessions).values(row | values))
    return session_id


def resume(
    connection: Connection, *, study: Study, token: str, identity: Identity | None
) -> Session | None:
    """The session that the token, or else the link, already has."""
    if session := find_by_token(connection, token):
        if session.version.study_id != study.id:
            raise ConflictError("This token belongs to a session of another study.")
        return session
    if identity and (session := find_by_link(connection, study=study, identity=identity)):
        attach_token(connection, session_id=session.id, token=token)
    return session


def enrol(
    connection: Connection, *, study: Study, consent: Consent, identity: Identity | None
) -> Session:
    """Record a real person's consent. A repeat gives the same session."""
    lock(connection, f"enrol {identity.person_id if identity else consent.token}")
    if session := resume(connection, study=study, token=consent.token, identity=identity):
        return session
    latest = study.version
    # Not as one who has taken part, who is given the code with which to return their submission.
    if identity and is_coming_back(connection, identity=identity, study_id=study.id):
        raise ConflictError(latest.texts["error_between_visits"])
    if study.status != "open":
        raise ConflictError(latest.texts["error_not_open"])
    scopes = [study.id, None] if latest.spec.once_across_studies else [study.id]
    if identity and any(has_taken_part(connection, identity=identity, study_id=s) for s in scopes):
        raise AlreadyTookPartError(latest.texts["error_already_took_part"])

    _check_consent_is_current(connection, study, consent.version)
    values: dict[str, Any] = {"device": consent.device.model_dump()}
    if consent.device.kind not in latest.spec.devices:
        values |= {"status": "screened_out", "screen_out_reason": "unsuitable_device"}
    elif not has_room(connection, version=latest):
        values |= {"status": "screened_out", "screen_out_reason": "study_full"}
    session_id = create_session(connection, version=latest, kind="real", **values)
    attach_token(connection, session_id=session_id, token=consent.token)
    # Someone turned away at the door has not had their one run.
    if identity and "status" not in values:
        store_identity(connection, session_id=session_id, study_id=study.id, identity=identity)
    earlier = (find_by_token(connection, token) for token in consent.earlier_tokens)
    if any(_was_a_run(each, study) for each in earlier):
        note = {"run": 1, "number": -2, "name": SAME_BROWSER_EVENT, "at_ms": 0}
        connection.execute(insert(events).values(session_id=session_id, **note))
    return get_session(connection, session_id)


def _was_a_run(session: Session | None, study: Study) -> bool:
    return (
        session is not None
        and (session.version.study_id, session.kind) == (study.id, "real")
        and session.screen_out_reason != "study_full"
    )


def _check_consent_is_current(connection: Connection, study: Study, number: int) -> None:
    """A session gets the latest version, so that must hold the words that the person read."""
    wanted = (study_versions.c.study_id == study.id, study_versions.c.number == number)
    shown = select_versions(connection, *wanted)
    if not shown:
        raise NotFoundError(f"This study has no version {number}. Reload the page.")
    if shown[0].texts["consent_page"] != study.version.texts["consent_page"]:
        raise ConflictError(study.version.texts["error_consent_changed"])


def start_run(connection: Connection, *, session: Session) -> None:
    """Number a page load of a locked session, and note the gap before it."""
    if session.outcome:
        return
    changes: dict[str, Any] = {"runs": session.runs + 1, "last_seen_at": func.now()}
    if session.status in TAKES_NEW_TRIALS:
        changes["status"] = "running"
        connection.execute(
            insert(events).values(
                session_id=session.id,
                run=session.runs + 1,
                number=-1,
                name=RETURN_EVENT,
                at_ms=0,
                value=1000 * func.extract("epoch", func.now() - session.last_seen_at),
            )
        )
    connection.execute(update(sessions).where(sessions.c.id == session.id).values(changes))
