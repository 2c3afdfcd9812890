"""Simulated sessions. Only a researcher may start them."""

from sqlalchemy import Connection

from yoked.db.locks import lock
from yoked.db.queue import Job, cancel, enqueue, is_wanted
from yoked.errors import ConflictError, FieldError
from yoked.sessions.balance import count_places
from yoked.sessions.enrol import create_session
from yoked.sessions.messages import Ticket
from yoked.sessions.store import get_session
from yoked.sessions.tokens import issue_token
from yoked.studies.store import Study

MAX_SIMULATED = 5_000
SIMULATE = Job("simulate", "errands")


def start_simulated(connection: Connection, *, study: Study) -> Ticket:
    study.version.task.require_schedule()
    session_id = create_session(connection, version=study.version, kind="simulated")
    task = get_session(connection, session_id).task
    return Ticket(
        token=issue_token(connection, session_id=session_id),
        task=task.name,
        settings=task.settings.model_dump(mode="json"),
    )


def request_simulation(
    connection: Connection, *, study: Study, participants: int, paced: bool
) -> None:
    """Have the worker send simulated participants through the study."""
    study.version.task.require_schedule()
    if not 1 <= participants <= MAX_SIMULATED:
        raise FieldError({"participants": f"Choose from 1 to {MAX_SIMULATED:,}."})
    balance = count_places(connection, version=study.version, kind="simulated")
    if not any(map(balance.can_begin, balance.places)):
        problem = "No donor is free. Simulate people in the donors' study first."
        raise FieldError({"participants": problem})
    enqueue(connection, SIMULATE, slug=study.slug, participants=participants, paced=paced)


def start_requested(connection: Connection, *, study: Study) -> Ticket:
    """For the worker, which hears of a stop too late to be trusted not to start one more."""
    lock(connection, f"simulate study {study.id}")
    if not is_wanted(connection, SIMULATE, slug=study.slug):
        raise ConflictError(f"The simulation of {study.slug} was stopped.")
    return start_simulated(connection, study=study)


def stop_simulations(connection: Connection, *, study: Study) -> None:
    lock(connection, f"simulate study {study.id}")
    cancel(connection, SIMULATE, slug=study.slug)
