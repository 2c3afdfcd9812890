"""Reads people back, with their stored measures and twins."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import orjson
from sqlalchemy import ColumnElement, Connection, Row, Text, cast, null, select

from yoked.analysis.settings import twin_digest
from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import CELL, sessions
from yoked.errors import ConflictError
from yoked.sessions.data import load_session_data, parse_trials
from yoked.sessions.life import EXCLUSION_REASON, INCOMPLETE, WITH_ASSESSMENTS
from yoked.sessions.messages import TwinCurves
from yoked.sessions.store import Session
from yoked.studies.store import get_study_by_id
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Flag, PackedDetail, Person, SessionData, Summary, TwinRecord
from yoked.tasks.twins import Twin
from yoked.twins.write import PACKED_ANSWERS, unpack_answers

NOT_YET_MEASURED = "not yet measured"

_UNFINISHED = {
    "started": "at the checks",
    "running": "still taking part",
    "waiting": "has not come back",
}


def read_people(
    connection: Connection,
    chosen: ColumnElement[bool],
    task: AnyTask,
    study_twins: Sequence[Twin],
    *,
    detail: bool = True,
    answers: bool = False,
    twins_where: Sequence[ColumnElement[bool]] = (),
) -> dict[int, Person]:
    """By session id, in order of arrival. A twin that was made by another recipe is left out."""

    def summary_of(table: Any) -> list[Any]:
        return [cast(table.c.measures, Text), cast(table.c.detail, Text) if detail else null()]

    digests = {twin.key: twin_digest(task, twin) for twin in study_twins}
    records: dict[int, dict[str, TwinRecord]] = defaultdict(dict)
    state = twins.c["session_id", "key", "digest", "trials_seen", "diverged", "error"]
    packed = PACKED_ANSWERS if answers else ()
    query = select(*state, *summary_of(twins), *packed).join(sessions).where(chosen, *twins_where)
    for session_id, key, digest, seen, diverged, error, *rest in connection.execute(query):
        if digests.get(key) == digest:
            records[session_id][key] = TwinRecord(
                trials_seen=seen,
                summary=_summary(*rest[:2]),
                answers=unpack_answers(*rest[2:]) if answers else {},
                diverged=diverged,
                error=error,
            )
    people = select(
        *summary_of(assessments),
        *sessions.c["id", "participant", "status", "erased_by_researcher"],
        CELL,
        *assessments.c["final", "engine_version", "error", "flags"],
        EXCLUSION_REASON.label("exclusion"),
    )
    rows = connection.execute(
        people.select_from(WITH_ASSESSMENTS).where(chosen).order_by(sessions.c.id)
    )
    return {
        row.id: Person(
            participant=row.participant,
            condition=row.cell,
            summary=_summary(*row[:2]),
            flags=[Flag(**flag) for flag in row.flags or ()],
            error=row.error,
            obstacle=_obstacle(task, row),
            exclusion=row.exclusion,
            twins={key: own[key] for own in [records[row.id]] for key in digests if key in own},
        )
        for row in rows
    }


def _summary(measures: str | None, detail: str | None) -> Summary:
    return Summary(orjson.loads(measures or "{}"), PackedDetail(detail or "{}"))


def _obstacle(task: AnyTask, person: Row[*tuple[Any, ...]]) -> str | None:
    if person.erased_by_researcher:
        return "erased by a researcher"
    if person.status != "finished":
        return _UNFINISHED.get(person.status) or str(person.status)
    if person.error:
        return "could not be measured"
    if not person.final or person.engine_version != task.engine_version:
        return NOT_YET_MEASURED
    return INCOMPLETE if person.exclusion == INCOMPLETE else None


def read_session(
    connection: Connection, session: Session
) -> tuple[SessionData | None, Person, Sequence[Twin]]:
    """With the twins' answers. There are no trials before the checks, or after erasure."""
    study_twins = get_study_by_id(connection, session.version.study_id).version.twins
    # Twins first: trials only grow, so those read afterwards cover all that the twins have seen.
    people = read_people(
        connection, sessions.c.id == session.id, session.task, study_twins, answers=True
    )
    data = load_session_data(connection, task=session.task, session_ids=[session.id])
    return data.get(session.id), people[session.id], study_twins


def twin_curves(connection: Connection, session: Session) -> TwinCurves:
    """Only for a finisher: earlier, the accuracies would give away the answers."""
    meets = session.version.spec.meet_twin and session.task.has_lessons
    if session.status != "finished" or not meets:
        raise ConflictError("This session cannot meet its twin.")
    data, person, study_twins = read_session(connection, session)
    trials = session.task.analysed(data.trials if data else parse_trials(session.task, []))
    logged, stretches = len(data.trials) if data else 0, trials["phase"].rle().struct.unnest()
    twin = person.twins.get(study_twins[0].key)
    answers = twin.answers.get("accuracy") if twin and twin.trials_seen == logged else None
    answers = None if answers is None else answers[trials["trial_index"].to_numpy()]
    phases = [(each.trials, each.name) for each in session.task.phases()]
    phases = phases if session.task.scheduled else stretches.rows()
    return TwinCurves(
        ready=answers is not None,
        phase_names=[name for _, name in phases],
        phase_ends=list(accumulate(length for length, _ in phases)),
        person=trials["accuracy"].to_list(),
        twin=[] if answers is None else [None if np.isnan(a) else a for a in answers.tolist()],
    )
