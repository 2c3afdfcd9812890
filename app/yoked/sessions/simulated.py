"""Simulated sessions. Only a researcher may start them."""

from sqlalchemy import Connection

from yoked.db.queue import Job, enqueue
from yoked.errors import FieldError
from yoked.sessions.enrol import create_session
from yoked.sessions.messages import Ticket
from yoked.sessions.tokens import issue_token
from yoked.studies.store import Study

MAX_SIMULATED = 5_000
SIMULATE = Job("simulate", "errands")


def start_simulated(connection: Connection, *, study: Study) -> Ticket:
    version = study.version
    session_id = create_session(connection, version=version, kind="simulated")
    return Ticket(
        token=issue_token(connection, session_id=session_id),
        task=version.task.name,
        settings=version.task.settings.model_dump(mode="json"),
    )


def request_simulation(
    connection: Connection, *, study: Study, participants: int, paced: bool
) -> None:
    """Have the worker send simulated participants through the study."""
    if not 1 <= participants <= MAX_SIMULATED:
        raise FieldError({"participants": f"Choose from 1 to {MAX_SIMULATED:,}."})
    enqueue(connection, SIMULATE, slug=study.slug, participants=participants, paced=paced)
