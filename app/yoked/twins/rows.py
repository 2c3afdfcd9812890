"""Turns sessions into rows of the derived tables. A session that fails gets a row that says so."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from yoked.db.tables.sessions import events, sessions
from yoked.sessions.quality import Circumstances, LoggedEvent, quality_flags
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData, TrainedTwin, TwinSpec
from yoked.twins.backlog import Standing, Stored
from yoked.twins.derive import assess, first_trials, train, trials_due
from yoked.twins.packing import pack_answers

log = logging.getLogger(__name__)

Row = dict[str, Any]


class Case(NamedTuple):
    standing: Standing
    data: SessionData


def assessment_rows(connection: Connection, cases: Sequence[Case]) -> list[Row]:
    if not cases:
        return []
    ids = [case.standing.session_id for case in cases]
    query = select(sessions.c.id, sessions.c.device).where(sessions.c.id.in_(ids))
    devices = {row.id: row.device for row in connection.execute(query)}
    logged: dict[int, list[LoggedEvent]] = {id_: [] for id_ in ids}
    columns = events.c["session_id", *LoggedEvent._fields]
    for id_, *event in connection.execute(select(*columns).where(events.c.session_id.in_(ids))):
        logged[id_].append(LoggedEvent(*event))
    return [
        _assessment_row(case, devices[id_], logged[id_])
        for case, id_ in zip(cases, ids, strict=True)
    ]


def _assessment_row(case: Case, device: Row | None, logged: Sequence[LoggedEvent]) -> Row:
    standing, data = case
    task = standing.task
    seen = task.whole_phase_trials(standing.logged)
    row = _stamp(standing, seen) | {"final": standing.finished, "exclusion_reason": None}
    circumstances = Circumstances(
        max_gap_minutes=standing.version.spec.max_gap_minutes,
        events=logged,
        automated=bool(device and device["automated"]),
    )
    try:
        assessment = assess(task, data, finished=standing.finished)
        flags = quality_flags(task, first_trials(data, seen), circumstances)
    except Exception as error:
        empty: Row = {"flags": [], "measures": {}, "detail": {}}
        return row | empty | _failure(standing, standing.assessment, error)
    return row | {
        "exclusion_reason": assessment.exclusion_reason,
        "flags": [asdict(flag) for flag in flags],
        "measures": dict(assessment.summary.measures),
        "detail": assessment.summary.detail,
    }


def twin_rows(task: AnyTask, twin: TwinSpec, cases: Sequence[Case]) -> list[Row]:
    if not cases:
        return []
    try:
        trained = train(task, twin, [case.data for case in cases])
        return [_twin_row(twin, c.standing, t) for c, t in zip(cases, trained, strict=True)]
    except Exception as error:
        if len(cases) > 1:
            # One at a time, so that the session at fault holds up no other.
            return [row for case in cases for row in twin_rows(task, twin, [case])]
        standing = cases[0].standing
        failure = _failure(standing, standing.twins.get(twin.key), error)
        return [_twin_stamp(twin, standing) | pack_answers({}) | failure | {"measures": {}}]


def _twin_row(twin: TwinSpec, standing: Standing, trained: TrainedTwin) -> Row:
    row = _twin_stamp(twin, standing) | pack_answers(trained.answers)
    row["diverged"] = bool(trained.diverged)
    if standing.needs_summary(twin, row["trials_seen"]):
        summary = trained.summarise()
        row |= {"measures": dict(summary.measures), "detail": summary.detail}
    return row


def _twin_stamp(twin: TwinSpec, standing: Standing) -> Row:
    stamp = _stamp(standing, trials_due(standing.task, twin, standing.logged))
    return stamp | {"key": twin.key, "diverged": False, "measures": None, "detail": None}


def _stamp(standing: Standing, trials_seen: int) -> Row:
    return {
        "session_id": standing.session_id,
        "trials_seen": trials_seen,
        "engine_version": standing.task.engine_version,
        "failures": 0,
        "error": None,
    }


def _failure(standing: Standing, before: Stored | None, error: Exception) -> Row:
    log.error("Session %d could not be brought up to date", standing.session_id, exc_info=error)
    return {"failures": 1 + (before.failures if before else 0), "error": ascii(error)[:500]}
