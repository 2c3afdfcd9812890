"""Holds Prolific's account of a study against ours."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.recruitment import reconciliations, submissions
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.errors import ConflictError
from yoked.recruitment.ledger import Line, read_ledger
from yoked.recruitment.prolific_api import Submission
from yoked.studies.store import Study

_GAVE_UP = ("returned", "timed_out", "rejected", "screened_out")
_CLAIMS_COMPLETION = ("awaiting_review", "approved", "partially_approved")


def prolific_study_id(connection: Connection, study: Study) -> str:
    recruiter = study.version.spec.recruiter
    if recruiter.name != "prolific":
        raise ConflictError("This study does not recruit on Prolific.")
    commonest = select(func.mode().within_group(recruiter_identities.c.project_id)).where(
        recruiter_identities.c.study_id == study.id
    )
    if study_id := recruiter.prolific_study_id or connection.scalar(commonest):
        return study_id
    raise ConflictError("Prolific's ID of this study is unknown. Enter it in the study's settings.")


def store_report(connection: Connection, *, study: Study, report: Sequence[Submission]) -> None:
    """A session matches only by both IDs, since anyone can type either into a link."""
    ledger = read_ledger(connection, study)
    unmatched = {(submission.id, submission.participant_id): submission for submission in report}
    matched = {
        line.session_id: unmatched.pop((line.submission_id, line.payee))
        for line in ledger
        if line.submission_id and line.payee and (line.submission_id, line.payee) in unmatched
    }
    ours = select(sessions.c.id).where(sessions.c.study_id == study.id)
    connection.execute(delete(submissions).where(submissions.c.session_id.in_(ours)))
    if matched:
        rows = [
            {"session_id": id_, "status": found.status, "has_bonus": bool(found.bonus_payments)}
            for id_, found in matched.items()
        ]
        connection.execute(insert(submissions), rows)
    _free_places(connection, [id_ for id_, found in matched.items() if found.status in _GAVE_UP])
    claims = sum(submission.status in _CLAIMS_COMPLETION for submission in unmatched.values())
    summary = insert(reconciliations).values(study_id=study.id, claims_without_session=claims)
    connection.execute(
        summary.on_conflict_do_update(index_elements=["study_id"], set_=dict(summary.excluded))
    )


def _free_places(connection: Connection, session_ids: Sequence[int]) -> None:
    """They can still finish, as anyone who has timed out can."""
    running = select(sessions.c.id).where(
        sessions.c.id.in_(session_ids), sessions.c.status == "running"
    )
    idle = running.with_for_update(key_share=True, skip_locked=True)
    connection.execute(update(sessions).where(sessions.c.id.in_(idle)).values(status="timed_out"))


def last_reconciliation(connection: Connection, study: Study) -> Row[Any] | None:
    query = select(reconciliations).where(reconciliations.c.study_id == study.id)
    return connection.execute(query).first()


def mismatches(ledger: Sequence[Line], *, as_of: datetime) -> Iterator[tuple[Line, str]]:
    """Each disagreement that needs a person's decision, as of the last reconciliation."""
    for line in ledger:
        if line.finished_at and line.finished_at > as_of:
            continue
        said = (line.recruiter_status or "").replace("_", " ")
        if line.finished and line.recruiter_status in _GAVE_UP:
            yield line, f"Finished here, but {said} on Prolific. They may be owed the reward."
        elif line.finished and line.submission_id and not line.recruiter_status:
            yield line, "Finished here, but Prolific listed no such submission."
        elif not line.finished and line.recruiter_status in _CLAIMS_COMPLETION:
            yield line, f"Not finished here, but {said} on Prolific."
        elif line.is_owed and line.recruiter_has_bonus:
            yield line, "Prolific shows a bonus that is not recorded here, so none will be sent."
