"""Makes the fits that have been asked for, a short piece at a time."""

from collections.abc import Sequence
from time import monotonic

from sqlalchemy import Connection, Engine, select

from yoked.analysis.fits import ModelFit, fit_models, simulated_answers
from yoked.analysis.subjects import compared_models, fit_digest
from yoked.comparing.rows import bundles, packed, unpacked, write_rows
from yoked.db.locks import try_lock
from yoked.db.tables.derived import fits
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.data import load_session_data
from yoked.studies.store import get_study_by_id
from yoked.studies.versions import usable_versions
from yoked.tasks.records import Json

_PIECE_SECONDS, _MOST_IN_A_PIECE = 1, 16
_WANTED = fits.c.wanted & (fits.c.stage != "live")


def fitting_studies(connection: Connection) -> Sequence[int]:
    return connection.scalars(
        select(sessions.c.study_id).join(fits).where(_WANTED).distinct()
    ).all()


def advance_fits(engine: Engine, *, study_id: int) -> int:
    """How many rows it did. People are fitted before any simulation of them is."""
    with engine.begin() as connection:
        query = select(*fits.c["session_id", "stage", "model"], sessions.c.version_id).join(
            sessions
        )
        query = query.where(_WANTED, sessions.c.study_id == study_id)
        waiting = connection.execute(
            query.order_by(fits.c.stage, fits.c.session_id).limit(_MOST_IN_A_PIECE)
        ).all()
        deadline, done = monotonic() + _PIECE_SECONDS, []
        for session_id, stage, model, version_id, *_ in waiting:
            if stage != waiting[0].stage or monotonic() > deadline:
                break
            if try_lock(connection, f"fit {session_id} {stage} {model}"):
                done.append(
                    {"session_id": session_id, "stage": stage, "model": model, "wanted": False}
                    | _make(connection, session_id, stage, model, version_id)
                )
        write_rows(connection, done)
    return len(done)


def _make(connection: Connection, session_id: int, stage: str, model: str, version_id: int) -> Json:
    """One that is no longer needed, or cannot be made yet, gets no digest, and so is not read."""
    nothing = {"digest": ""} | packed({})
    if not (
        version := usable_versions(connection, study_versions.c.id == version_id).get(version_id)
    ):
        return nothing
    task, twins = version.task, get_study_by_id(connection, version.study_id).version.twins
    session = load_session_data(connection, task=task, session_ids=[session_id]).get(session_id)
    current, models = bundles(task, twins), compared_models(task, twins)
    if session is None or model not in (current if stage == "fit" else models):
        return nothing
    if stage == "fit":
        found = fit_models(task, current[model].models, session)
        return {"digest": current[model].digest} | packed(found)
    own = (fits.c.session_id == session_id, fits.c.stage == "fit")
    fitted: dict[str, ModelFit] = {}
    for row in connection.execute(select(fits).where(*own)):
        if row.model in current and row.digest == current[row.model].digest:
            fitted |= unpacked(row.result, row.trials)
    if fitted.keys() != set(models):
        return nothing
    sound = [each for each in models if not fitted[each].error]
    answers = simulated_answers(task, model, session, fitted[model])
    found = {} if answers is None else fit_models(task, sound, session, answers)
    return {"digest": fit_digest(task, models)} | packed(found)
