"""Sessions that an experimenter starts. A subject code is kept as a recruiter's identifier is."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, func, select, update

from yoked.db.locks import lock
from yoked.db.tables.sessions import CELL, recruiter_identities, sessions
from yoked.errors import ConflictError, FieldError
from yoked.sessions.admission import screen_out
from yoked.sessions.balance import count_places
from yoked.sessions.enrol import create_session
from yoked.sessions.identities import Identity, forget_identities, has_taken_part, store_identity
from yoked.sessions.messages import Device
from yoked.sessions.store import Session, find_session, get_session
from yoked.studies.store import Study
from yoked.tasks.columns import Schema
from yoked.tasks.factors import cells_of

RECRUITER = "lab"

_SUBJECT_CODE = re.compile(r"\w[\w.-]{0,63}")
_identity = recruiter_identities.c


class LabConsent(Schema):
    agreed: bool
    device: Device = Device()


def why_none_can_start(connection: Connection, study: Study) -> str | None:
    if study.version.spec.recruiter.name != "open":
        # Its payments would send subject codes to the recruiter.
        return "This study has a recruiter. For the lab, use a copy of it that has none."
    if study.status != "open":
        return f"This study is {study.status.replace('draft', 'a draft')}. Open it first."
    balance = count_places(connection, version=study.version)
    if balance.enrolled >= balance.max_enrolments:
        return f"The cap of {balance.max_enrolments:,} enrolments is reached. Raise it in Settings."
    return None if balance.has_room(recruited=True) else "No donor is free for a partner."


def start_lab_session(
    connection: Connection, *, study: Study, subject_code: str, condition: str | None
) -> Session:
    """A real session that has yet to consent. With no condition, balance chooses one."""
    if reason := why_none_can_start(connection, study):
        raise ConflictError(reason)
    if not _SUBJECT_CODE.fullmatch(code := subject_code.strip()):
        problem = "Use up to 64 letters and digits, with - _ or . between them and no spaces."
        raise FieldError({"subject_code": problem})
    chosen = _chosen_cell(connection, study, condition) if condition else {}
    # In capitals, so that s01 and S01 are one person.
    identity = Identity(recruiter=RECRUITER, person_id=code.upper())
    _claim_code(connection, study, identity)
    session_id = create_session(
        connection, version=study.version, kind="real", in_lab=True, consented_at=None, **chosen
    )
    store_identity(connection, session_id=session_id, study_id=study.id, identity=identity)
    return get_session(connection, session_id)


def _chosen_cell(connection: Connection, study: Study, name: str) -> dict[str, str | None]:
    cells = cells_of(study.version.task)
    if name not in cells:
        raise FieldError({"condition": f"Choose one of {', '.join(cells)}."})
    if not count_places(connection, version=study.version).can_begin(name):
        raise FieldError({"condition": "No donor is free for a partner in this condition."})
    return {"condition": cells[name].condition, "arm": cells[name].arm or None}


def _claim_code(connection: Connection, study: Study, identity: Identity) -> None:
    """A session that was screened out, or was marked as a test, gives its code up."""
    code = identity.person_id
    lock(connection, f"enrol {code}")
    holder = select(_identity.session_id).filter_by(
        study_id=study.id, recruiter=RECRUITER, person_id=code
    )
    if earlier := find_session(connection, sessions.c.id.in_(holder), lock=True):
        if earlier.kind != "test" and earlier.status != "screened_out":
            problem = (
                f"{code} already has a session. Continue it from the list or, if it was a "
                "mistake, mark it as a test on its page, which frees the code."
            )
            raise FieldError({"subject_code": problem})
        forget_identities(connection, uids=[earlier.uid])
    once = study.version.spec.once_across_studies
    if once and has_taken_part(connection, identity=identity, study_id=None):
        raise FieldError({"subject_code": f"{code} has taken part in another study here."})


def answer_consent(connection: Connection, *, session: Session, consent: LabConsent) -> None:
    """For a locked session. Only the first answer counts."""
    if session.status != "started" or session.consented_at:
        return
    if consent.agreed:
        given = {"consented_at": func.now(), "device": consent.device.model_dump()}
        connection.execute(update(sessions).filter_by(id=session.id).values(given))
    else:
        screen_out(connection, session=session, reason="no_consent")


def list_lab_sessions(connection: Connection, study: Study) -> Sequence[Row[*tuple[Any, ...]]]:
    """People's, the newest first, with their subject codes."""
    coded = and_(_identity.session_id == sessions.c.id, _identity.recruiter == RECRUITER)
    return connection.execute(
        select(sessions, CELL, _identity.person_id.label("subject_code"))
        .outerjoin(recruiter_identities, coded)
        .where(sessions.c.study_id == study.id, sessions.c.in_lab, ~sessions.c.imported)
        .where(sessions.c.kind.in_(["real", "test"]))
        .order_by(sessions.c.id.desc())
    ).all()
