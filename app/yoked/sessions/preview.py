"""Sessions in which a researcher tries a study, from any phase."""

import numpy as np
from sqlalchemy import Connection, update

from yoked.analysis.players import simulate
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError, FieldError
from yoked.sessions.admission import admit
from yoked.sessions.chance import chance_for
from yoked.sessions.enrol import create_session
from yoked.sessions.record import record_upload
from yoked.sessions.store import get_session, load_schedule
from yoked.sessions.tokens import issue_token
from yoked.studies.store import Study
from yoked.tasks.columns import Response
from yoked.tasks.factors import cells_of
from yoked.tasks.visits import visits_of


def start_preview(
    connection: Connection,
    *,
    study: Study,
    condition: str,
    phase: str | None,
    shortened: bool,
    in_lab: bool = False,
) -> str:
    """The token of a new preview. With no phase it begins at the consent page."""
    if not (cell := cells_of(study.version.task).get(condition)):
        raise FieldError(
            {"condition": f"Choose one of {', '.join(study.version.task.conditions())}."}
        )
    task = study.version.task_for(shortened=shortened, arm=cell.arm)
    if task.open_ended and not study.version.spec.experiments:
        raise ConflictError("This study has no experiment yet. Upload it under Experiment.")
    if phase is not None:
        task.require_schedule()
    starts = dict(zip((each.name for each in task.phases()), [0, *task.phase_ends()], strict=False))
    if phase is not None and phase not in starts:
        raise FieldError({"phase": f"Choose one of {', '.join(starts)}."})
    session_id = create_session(
        connection,
        version=study.version,
        kind="preview",
        condition=cell.condition,
        arm=cell.arm or None,
        shortened=shortened,
        in_lab=in_lab,
    )
    if phase is not None:
        admit(connection, session=get_session(connection, session_id))
        visit = sum(each.start <= starts[phase] for each in visits_of(task))
        connection.execute(update(sessions).filter_by(id=session_id).values(visit=visit))
        _play_until(connection, session_id, starts[phase])
    return issue_token(connection, session_id=session_id)


def _play_until(connection: Connection, session_id: int, trials: int) -> None:
    """A simulated learner does the earlier phases, so that the twins have a history."""
    session = get_session(connection, session_id)
    shown = [session.task.reveal(step) for step in load_schedule(connection, session)]
    random = np.random.default_rng(chance_for("answers", session_id).getrandbits(128))
    responses: list[Response] = []
    while len(responses) < trials:  # Some simulated learners drop out.
        responses = list(simulate(session.task, shown, random).responses)
    items = [response.model_dump() for response in responses[:trials]]
    record_upload(connection, session=session, trial_items=items)
