"""Keeps a real participant from being marked as a test, which would cancel what they are owed."""

from sqlalchemy import Connection, Engine, exists, select

from yoked.config import Config
from yoked.db.tables.recruitment import payments, submissions
from yoked.db.tables.sessions import recruiter_identities
from yoked.errors import ConflictError
from yoked.recruitment.prolific_api import RefusedError, open_prolific
from yoked.studies.store import Study

_LISTED = (
    "Prolific lists this person as a real submission, so the session cannot be marked as a test. "
    "To keep it out of the results, exclude it."
)


def refuse_if_known_as_real(connection: Connection, *, session_id: int) -> None:
    """From what is stored. Call it with the session locked."""
    if connection.scalar(select(exists().where(submissions.c.session_id == session_id))):
        raise ConflictError(_LISTED)
    if connection.scalar(select(exists().where(payments.c.session_id == session_id))):
        raise ConflictError(
            "This session is in a batch of payments, so it cannot be marked as a test. "
            "To keep it out of the results, exclude it."
        )


def refuse_if_listed_now(config: Config, engine: Engine, *, study: Study, session_id: int) -> None:
    """Asks Prolific, since nobody may have compared yet. It holds no connection meanwhile."""
    with engine.connect() as connection:
        identity = connection.execute(
            select(recruiter_identities).filter_by(session_id=session_id, recruiter="prolific")
        ).first()
    if identity is None or config.prolific_token is None:
        return
    study_ids = {identity.project_id, study.version.spec.recruiter.prolific_study_id}
    with open_prolific(config, engine) as prolific:
        # This finds them in a child study too.
        own = identity.submission_id and prolific.submission(identity.submission_id)
        if own and own.participant_id == identity.person_id:
            raise ConflictError(_LISTED)
        for study_id in filter(None, study_ids):
            try:
                listed = prolific.submissions(study_id)
            except RefusedError as refusal:
                if refusal.status in (
                    400,
                    404,
                ):  # A tester's link may name a study that does not exist.
                    continue
                raise
            if any(submission.participant_id == identity.person_id for submission in listed):
                raise ConflictError(_LISTED)
