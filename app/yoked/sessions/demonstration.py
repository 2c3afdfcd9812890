"""A first look: an ordinary draft study, filled by two ordinary simulations."""

from datetime import timedelta

from sqlalchemy import Connection, func, select

from yoked.db.locks import lock
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError, NotFoundError
from yoked.sessions.simulated import request_simulation
from yoked.studies.editing import add_study
from yoked.studies.store import Study, get_study
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.registry import task_classes

SLUG = "demonstration"
CONSENT = "This is a demonstration. It is for simulated people, and nobody else can take part."
"""The checklist opens no study that has this text, so no real person can get in."""
AT_FULL_SPEED, AT_A_HUMAN_PACE = 36, 3

_SILENCE = timedelta(seconds=20)


def is_demonstration(study: Study) -> bool:
    """A lab may have a study of its own under that name."""
    return study.slug == SLUG and CONSENT in study.version.spec.consent


def start_demonstration(connection: Connection, *, actor: str) -> Study:
    """If there is one already, it is given back as it is."""
    lock(connection, "demonstration")
    try:
        study = get_study(connection, SLUG)
    except NotFoundError:
        return _create(connection, actor)
    if not is_demonstration(study):
        raise ConflictError(
            f"A study of your own is called {SLUG}, so the demonstration cannot be made. Any "
            "study can be filled with simulated people under Design, on Preview and simulate."
        )
    return study


def _create(connection: Connection, actor: str) -> Study:
    # A lab's own task may be slow to fit, or have nothing for a twin to learn.
    shipped = (each for each in task_classes() if each.__module__.startswith("yoked."))
    document = {
        "slug": SLUG,
        "title": "Demonstration with simulated people",
        "task": next(shipped).name,
        "consent": CONSENT,
    }
    conditions = bind_task(parse_spec(document)).conditions()
    targets = dict.fromkeys(conditions, AT_FULL_SPEED // len(conditions))
    study = add_study(connection, spec=parse_spec(document | {"targets": targets}), actor=actor)
    request_simulation(connection, study=study, participants=AT_A_HUMAN_PACE, paced=True)
    request_simulation(connection, study=study, participants=AT_FULL_SPEED, paced=False)
    return study


def someone_to_watch(connection: Connection, study: Study) -> int | None:
    """The first simulated session that is being played now, at under one trial a second."""
    seconds_played = func.extract("epoch", sessions.c.last_seen_at - sessions.c.consented_at)
    playing = select(sessions.c.id).where(
        sessions.c.study_id == study.id,
        sessions.c.kind == "simulated",
        sessions.c.status == "running",
        sessions.c.last_seen_at > func.now() - _SILENCE,
        sessions.c.trials_stored.between(1, seconds_played),
    )
    first: int | None = connection.scalar(playing.order_by(sessions.c.id).limit(1))
    return first
