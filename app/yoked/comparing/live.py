"""Keeps the evidence for each model up to date while people play.

The library follows those who are playing, unless they are a crowd. Those of a crowd, a lab's models
and sessions that have ended are followed once someone opens the session's page.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from time import monotonic
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    Connection,
    Engine,
    Row,
    Select,
    exists,
    func,
    literal,
    select,
    text,
    union,
)

from yoked.analysis.failures import as_text
from yoked.analysis.following import follow
from yoked.analysis.situations import steps_ahead
from yoked.comparing.rows import OURS, Bundle, bundles, request, write_rows
from yoked.db.locks import try_lock
from yoked.db.queue import FOLLOW_LAB, FOLLOW_LIBRARY, wake
from yoked.db.tables.derived import fits
from yoked.db.tables.sessions import schedules, sessions
from yoked.db.tables.studies import study_versions
from yoked.errors import YokedError
from yoked.sessions.life import UNBROKEN_TRIALS
from yoked.sessions.offers import stored_offers
from yoked.sessions.store import Session
from yoked.studies.versions import latest_version_id, usable_versions
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData
from yoked.tasks.twins import Twin
from yoked.twins.derive import RecentTrials, load_sessions

_BATCH, _BATCH_SECONDS = 40, 0.4
_MOST_UNASKED = 350
"""With more people playing, following them all would slow their uploads and their twins."""
_LIVE = fits.c.stage == "live"
_PLAYING_NOW = (
    select(func.count())
    .where(
        sessions.c.status == "running", func.now() - sessions.c.last_seen_at < timedelta(minutes=1)
    )
    .correlate(None)
    .scalar_subquery()
)


@cache
def _behind(*, lab: bool) -> Select[*tuple[Any, ...]]:
    """Those that have waited longest come first."""
    own = (
        (fits.c.session_id == sessions.c.id)
        & _LIVE
        & ((fits.c.model != OURS) if lab else (fits.c.model == OURS))
    )
    columns = (
        sessions.c.id,
        func.coalesce(fits.c.model, literal(OURS)).label("model"),
        fits.c.made_at,
        fits.c.watched,
    )
    playing = (sessions.c.status == "running") & (
        func.coalesce(fits.c.trials_seen, 0) < UNBROKEN_TRIALS
    )
    playing &= fits.c.watched | (_PLAYING_NOW <= _MOST_UNASKED)
    either = union(
        select(*columns).select_from(sessions.join(fits, own, isouter=not lab)).where(playing),
        select(*columns).select_from(sessions.join(fits, own)).where(fits.c.wanted),
    ).subquery()
    return (
        select(
            either.c.model,
            *sessions.c["id", "version_id", "shortened", "arm"],
            latest_version_id(sessions.c.study_id).label("latest_id"),
            UNBROKEN_TRIALS.label("logged"),
            (sessions.c.status == "running").label("playing"),
            select(schedules.c.steps.op("->", return_type=JSON)(UNBROKEN_TRIALS))
            .where(
                schedules.c.session_id == sessions.c.id,
                sessions.c.status == "running",
                either.c.watched,
            )
            .correlate(sessions, either)
            .scalar_subquery()
            .label("next_step"),
        )
        .join_from(either, sessions, sessions.c.id == either.c.id)
        .order_by(either.c.made_at.nulls_first())
        .limit(_BATCH)
    )


def wake_followers(connection: Connection) -> None:
    for job, lab in ((FOLLOW_LIBRARY, False), (FOLLOW_LAB, True)):
        if connection.scalar(select(exists(_behind(lab=lab)))):
            wake(connection, job)


def advance_evidence(engine: Engine, recent: RecentTrials, *, lab: bool) -> int:
    """One short batch, for the library or for the labs' models. It says how many rows it did."""
    with engine.begin() as connection:
        if not try_lock(connection, f"evidence {lab}"):
            return 0
        connection.execute(text("SET LOCAL synchronous_commit = off"))
        waiting = connection.execute(_behind(lab=lab)).all()
        ids = {row.version_id for row in waiting} | {row.latest_id for row in waiting}
        versions = usable_versions(connection, study_versions.c.id.in_(ids))
        current = cache(lambda task, latest_id: bundles(task, versions[latest_id].twins))
        tasks = {
            row.id: versions[row.version_id].task_for(shortened=row.shortened, arm=row.arm)
            for row in waiting
            if row.version_id in versions and row.latest_id in versions
        }
        loaded = load_sessions(connection, tasks, recent)
        deadline, done = monotonic() + _BATCH_SECONDS, []
        for row in waiting:
            made: Json = {"wanted": False, "trials_seen": row.logged, "result": None}
            if row.id in loaded and (
                bundle := current(tasks[row.id], row.latest_id).get(row.model)
            ):
                task, session = tasks[row.id], loaded[row.id].first(row.logged)
                step = _next_step(connection, task, session, row)
                result = _follow(task, bundle, _with_next(session, step), row)
                made |= {"digest": bundle.digest, "result": result}
            done.append(request(row.id, "live", row.model) | made)
            if monotonic() > deadline:
                break
        write_rows(connection, done)
    return len(done)


def _follow(
    task: AnyTask, bundle: Bundle, session: SessionData, row: Row[*tuple[Any, ...]]
) -> Json:
    try:
        return follow(
            task, bundle.models, session, row.logged, kept_as=row.id if row.playing else None
        )
    except YokedError as error:
        logging.getLogger(__name__).error("Models could not follow session %d:\n%s", row.id, error)
        return {"error": as_text(error)}


def _next_step(
    connection: Connection, task: AnyTask, session: SessionData, row: Row[*tuple[Any, ...]]
) -> Json | None:
    """None before an adaptive block, since only the browser knows yet what it is showing."""
    step: Json | None = row.next_step
    if not (step and task.adaptive.phases):
        return step
    offers = stored_offers(connection, row.id)
    fixed = connection.scalar(select(schedules.c.steps).where(schedules.c.session_id == row.id))
    unsettled = not fixed or any(offer.start == row.logged for offer in offers)
    return None if unsettled else steps_ahead(task, session, fixed, offers)[0]


def _with_next(session: SessionData, step: Json | None) -> SessionData:
    if not step:
        return session
    coming = pl.DataFrame(
        [step | {"trial_index": len(session.trials)}], schema=session.trials.schema
    )
    return replace(session, trials=session.trials.vstack(coming).rechunk())


def watch_evidence(
    connection: Connection, session: Session, twins: Sequence[Twin]
) -> dict[str, Json]:
    """What is stored for each bundle, with its `trials_seen`. It asks for what is out of date."""
    own = sessions.c.id == session.id
    status, logged = connection.execute(select(sessions.c.status, UNBROKEN_TRIALS).where(own)).one()
    rows = connection.execute(select(fits).where(fits.c.session_id == session.id, _LIVE))
    stored, found, asked = {row.model: row for row in rows}, {}, []
    for name, bundle in bundles(session.task, twins).items():
        row = stored.get(name)
        if row and row.digest == bundle.digest and row.result:
            found[name] = row.result | {
                "trials_seen": row.trials_seen,
                "playing": status == "running",
            }
        fresh = name in found and (status == "running" or found[name]["trials_seen"] == logged)
        if logged and not (row and row.watched and (fresh or row.wanted)):
            digest = row.digest if row else ""
            asked.append(request(session.id, "live", name) | {"digest": digest, "watched": True})
    write_rows(connection, asked)
    for each in asked:
        wake(connection, FOLLOW_LIBRARY if each["model"] == OURS else FOLLOW_LAB)
    return found
