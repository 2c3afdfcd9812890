"""The worker's part in adaptive blocks: it makes each choice that is due, and stores it."""

import logging
from time import monotonic
from typing import Any

from sqlalchemy import Connection, Engine, Row, exists, func, select, update

from yoked.analysis.failures import as_text
from yoked.analysis.steering import best_of, choose_block
from yoked.db.locks import try_lock
from yoked.db.queue import CHOOSE, wake
from yoked.db.tables.choices import choices
from yoked.db.tables.sessions import schedules, sessions
from yoked.errors import UnavailableError, YokedError
from yoked.sessions.life import UNBROKEN_TRIALS
from yoked.sessions.offers import stored_offers
from yoked.studies.adaptive import changed_code
from yoked.studies.versions import get_version
from yoked.tasks.records import Json
from yoked.twins.derive import RecentTrials, load_sessions

# One whose block has begun without it is never made. Someone who waits may have a block first.
_DUE = (
    select(
        *choices.c["first_trial", "due_after"],
        *sessions.c["id", "study_id", "version_id", "shortened", "arm"],
    )
    .join_from(sessions, choices)
    .where(
        sessions.c.status.in_(("running", "waiting")),
        choices.c.made_at.is_(None),
        choices.c.first_trial >= sessions.c.trials_reached,
        choices.c.due_after <= UNBROKEN_TRIALS,
    )
    .order_by(
        sessions.c.kind != "real",
        choices.c.first_trial - sessions.c.trials_reached,
        sessions.c.last_seen_at,
    )
)


def choices_are_due(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists(_DUE))))


def wake_choosers(connection: Connection) -> None:
    if choices_are_due(connection):
        wake(connection, CHOOSE)


def make_choice(engine: Engine, recent: RecentTrials | None = None) -> bool:
    """The most urgent of a study that no other thread has in hand, so that a policy which hangs
    holds up only its own. False if there is none."""
    with engine.begin() as connection:
        for study_id in dict.fromkeys(row.study_id for row in connection.execute(_DUE)):
            if try_lock(connection, f"choices {study_id}") and (
                row := connection.execute(_DUE.where(sessions.c.study_id == study_id)).first()
            ):
                began = monotonic()
                made = _choose(connection, row, recent)
                own = (choices.c.session_id == row.id, choices.c.first_trial == row.first_trial)
                timing = {
                    "made_at": func.clock_timestamp(),
                    "took_ms": 1000 * (monotonic() - began),
                }
                connection.execute(update(choices).where(*own).values(made | timing))
                return True
    return False


def _choose(
    connection: Connection, row: Row[*tuple[Any, ...]], recent: RecentTrials | None
) -> Json:
    """A failure is stored, and the person plays the default."""
    try:
        version = get_version(connection, row.version_id)
    except UnavailableError as error:
        return {"error": as_text(error)}
    task = version.task_for(shortened=row.shortened, arm=row.arm)
    session = load_sessions(connection, {row.id: task}, recent).get(row.id)
    fixed = connection.scalar(select(schedules.c.steps).where(schedules.c.session_id == row.id))
    offers = stored_offers(connection, row.id)
    if session is None or not offers:
        return {"error": "The session was erased."}
    made: Json = {"trials_seen": row.due_after}
    try:
        if changed := changed_code(version):
            raise YokedError(changed)
        offer, scores = choose_block(task, session, fixed, offers, row.first_trial, row.id)
    except Exception as error:
        logging.getLogger(__name__).error("No block for session %d:\n%s", row.id, as_text(error))
        return made | {"error": as_text(error)}
    return made | {
        "alternatives": offer.alternatives,
        "chosen": best_of(scores),
        "scores": scores.values,
        "beliefs": scores.beliefs,
    }
