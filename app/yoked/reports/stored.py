"""A study's results from the summaries that the worker has stored. No trial is read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Row, Text, cast, func, select

from yoked.config import Config
from yoked.db.engine import temporary_engine
from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import sessions
from yoked.reports.report import study_report
from yoked.reports.results import study_results
from yoked.reports.sample import NOT_YET_MEASURED, Member
from yoked.reports.scope import Selection
from yoked.sessions.life import EXCLUSION_REASON, INCOMPLETE, WITH_ASSESSMENTS
from yoked.studies.versions import Version, get_version
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Learner, Summary

_Row = Row[*tuple[Any, ...]]

_FINISHED = (sessions.c.status == "finished") & sessions.c.erased_at.is_(None)
_UNFINISHED = {"started": "at the checks", "running": "still taking part"}


def results_stamp(connection: Connection, selection: Selection) -> str:
    """Changes whenever the results would, at a hundredth of their cost."""
    person = func.concat_ws(
        " ",
        sessions.c.uid,
        sessions.c.status,
        sessions.c.condition,
        sessions.c.erased_at,
        sessions.c.override_included,
    )
    derived = [
        select(func.sum(func.extract("epoch", table.c[changed_at])))
        .select_from(table.join(sessions))
        .where(selection.sessions, _FINISHED)
        .scalar_subquery()
        for table, changed_at in ((assessments, "summarised_at"), (twins, "trained_at"))
    ]
    people = select(func.sum(func.hashtextextended(person, 0))).where(selection.sessions)
    return "/".join(map(str, connection.execute(select(people.scalar_subquery(), *derived)).one()))


def stored_results(config: Config, selection: Selection) -> list[Panel]:
    """Opens its own connection, so that it can run in another process."""
    version, members = _read(config, selection)
    return _results(version.task, members, selection)


def stored_report(config: Config, selection: Selection, show_p: bool, notices: list[str]) -> str:
    version, members = _read(config, selection)
    return study_report(
        version.task,
        members,
        _results(version.task, members, selection),
        title=version.spec.title,
        exclusions=selection.exclusions,
        simulated=selection.simulated,
        show_p=show_p,
        notices=notices,
    )


def _results(task: AnyTask, members: Sequence[Member], selection: Selection) -> list[Panel]:
    return study_results(
        task, members, exclusions=selection.exclusions, simulated=selection.simulated
    )


def _read(config: Config, selection: Selection) -> tuple[Version, list[Member]]:
    with temporary_engine(config) as engine, engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ")
        version = get_version(connection, selection.version_ids[-1])
        return version, _read_members(connection, version.task, selection)


def _read_members(connection: Connection, task: AnyTask, selection: Selection) -> list[Member]:
    twin_rows = connection.execute(
        select(
            *twins.c["session_id", "key", "trials_seen", "diverged", "failures"],
            *(cast(twins.c[name], Text).label(name) for name in ("measures", "detail")),
        )
        .join(sessions)
        .where(selection.sessions, _FINISHED, twins.c.engine_version == task.engine_version)
    )
    twins_of = defaultdict(list)
    for row in twin_rows:
        twins_of[row.session_id].append(row)
    people = connection.execute(
        select(
            *sessions.c["id", "participant", "condition", "status", "erased_by_researcher"],
            *assessments.c["final", "engine_version", "failures"],
            *(cast(assessments.c[name], Text).label(name) for name in ("measures", "detail")),
            EXCLUSION_REASON.label("reason"),
        )
        .select_from(WITH_ASSESSMENTS)
        .where(selection.sessions)
        .order_by(sessions.c.id)
    )
    return [_member(task, person, twins_of[person.id]) for person in people]


def _member(task: AnyTask, person: _Row, twin_rows: Sequence[_Row]) -> Member:
    who = {"participant": person.participant, "condition": person.condition}
    if obstacle := _why_unmeasured(task, person):
        return Member(**who, learner=None, reason=obstacle)
    trials = task.phase_ends()[-1]
    lost = {
        twin.key: "failed" if twin.failures else "diverged"
        for twin in twin_rows
        if twin.failures or twin.diverged
    }
    ready = {
        twin.key: _summary(twin)
        for twin in twin_rows
        if twin.key not in lost and twin.trials_seen == trials and twin.measures
    }
    learner = Learner(**who, summary=_summary(person), twins=ready)
    return Member(**who, learner=learner, reason=person.reason, lost_twins=lost)


def _why_unmeasured(task: AnyTask, person: _Row) -> str | None:
    if person.erased_by_researcher:
        return "erased by a researcher"
    if person.status != "finished":
        return _UNFINISHED.get(person.status) or str(person.status)
    if person.failures:
        return "could not be measured"
    if not person.final or person.engine_version != task.engine_version:
        return NOT_YET_MEASURED
    return INCOMPLETE if person.reason == INCOMPLETE else None


def _summary(row: _Row) -> Summary:
    return Summary(orjson.loads(row.measures), orjson.loads(row.detail))
