"""One piece of a sweep of designs: one person, as each model plays them on one design."""

from typing import Any

from sqlalchemy import Connection, Row, select, update

from yoked.analysis.failures import as_text
from yoked.analysis.model_people import Original, simulate_person, simulated_original
from yoked.db.locks import try_lock
from yoked.db.tables.sessions import sessions
from yoked.db.tables.sweeps import sweep_steps
from yoked.errors import YokedError
from yoked.sessions.data import load_session_data
from yoked.sessions.store import lock_living
from yoked.studies.versions import Version, get_version
from yoked.sweeps.designs.store import Definition
from yoked.sweeps.store import UPDATED, is_still_running
from yoked.tasks.factors import arm_of

UNDONE_STEPS = sweep_steps.c.results.is_(None)

_MOST_WORKERS = 256

Step = Row[*tuple[Any, ...]]


def claim_step(connection: Connection, sweep_id: int) -> Step | None:
    """The designs take turns, so that a cancelled sweep has as many people on each."""
    undone = select(sweep_steps).where(sweep_steps.c.sweep_id == sweep_id, UNDONE_STEPS)
    in_turn = undone.order_by(*sweep_steps.c["person", "design"]).limit(_MOST_WORKERS)
    for step in connection.execute(in_turn).all():
        # Another worker may have finished it between the look and the lock.
        free = try_lock(connection, f"sweep {sweep_id} step {step.person} {step.design}")
        if free and connection.execute(undone.filter_by(**_key(step))).first():
            return step
    return None


def take_step(connection: Connection, version: Version, definition: Definition, step: Step) -> None:
    """Raises YokedError."""
    if definition.changed_code(version):
        raise YokedError(UPDATED)
    design = definition.designs(version)[step.design]
    original = _from_pilot(connection, step.session_id) if step.session_id else None
    if step.session_id and not original:
        return
    try:
        original = original or simulated_original(version.task, list(version.targets), step.person)
        found = simulate_person(design.task, design.cells, definition.models, original, step.person)
    except Exception as error:  # A fault of the task's would also come again.
        raise YokedError(as_text(error)) from error
    # The person before the sweep, in the order in which a deletion locks them.
    lock_living(connection, filter(None, [step.session_id]))
    if is_still_running(connection, step.sweep_id):
        connection.execute(update(sweep_steps).filter_by(**_key(step)).values(results=found))


def _key(step: Step) -> dict[str, int]:
    return {name: getattr(step, name) for name in ("sweep_id", "person", "design")}


def _from_pilot(connection: Connection, session_id: int) -> Original | None:
    """None if they have just been erased, and their steps with them."""
    own = select(sessions.c.version_id).where(sessions.c.id == session_id)
    if not (version_id := connection.scalar(own)):
        return None
    task = get_version(connection, version_id).task
    session = load_session_data(connection, task=task, session_ids=[session_id]).get(session_id)
    return Original(arm_of(task, session.arm), session) if session else None
