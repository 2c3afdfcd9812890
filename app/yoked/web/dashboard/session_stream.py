"""Sends an open session page each change. Between looks it holds no connection or thread."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy import Engine, Row

from yoked.accounts.roles import Account
from yoked.analysis.panels import session_panels
from yoked.comparing.live import watch_evidence
from yoked.db.engine import to_json
from yoked.errors import NotFoundError
from yoked.reports.markup import panels_payload
from yoked.reports.models.session_panel import evidence_panel
from yoked.sessions.store import get_session
from yoked.studies.store import Study
from yoked.tasks.records import Json
from yoked.tasks.terms import explained, glossary
from yoked.twins.changes import session_stamp
from yoked.web.access import Viewer, find_account
from yoked.web.dashboard.pages import study_url
from yoked.web.dashboard.parameters import SessionInPath
from yoked.web.dashboard.session_view import session_context
from yoked.web.dependencies import DatabaseEngine, StudyInPath
from yoked.web.templating import templates

router = APIRouter(include_in_schema=False)

_LOOK_SECONDS = 0.03
_EAGER_LOOK_SECONDS = 0.01
_IDLE_LOOK_SECONDS = 0.5
_ACCESS_CHECK_SECONDS = 2
# A trial and its twin's answer come close together, and are cheaper to draw as one change.
_WAIT_FOR_TWIN_SECONDS = 0.25
# After each change the stream rests for this many times the work, to leave room for uploads.
_REST_PER_WORK = 3


@dataclass
class _Watcher:
    engine: Engine
    study: Study
    session_id: int
    sent_specs: dict[str, Json] = field(default_factory=dict)

    def stamp(self) -> Row[*tuple[Any, ...]] | None:
        with self.engine.connect() as connection:
            return session_stamp(connection, self.session_id)

    def update(self, account: Account) -> str:
        with self.engine.connect() as connection:
            session = get_session(connection, self.session_id)
            context = session_context(connection, session)
            evidence = watch_evidence(connection, session, context["twins"])
            connection.commit()
        regions = templates.get_template("dashboard/session_regions.html").render(
            context, account=account, study=self.study, study_url=study_url(self.study), problems={}
        )
        data, person, twins = (context[name] for name in ("data", "person", "twins"))
        panels = session_panels(session.task, data, person, twins) if data else ()
        if data and twins:
            panels = [*panels[:1], evidence_panel(session.task, evidence), *panels[1:]]
            panels = explained(panels, glossary(session.task, twins))
        payload = panels_payload(panels)
        specs, sent = payload["specs"], self.sent_specs
        payload["specs"] = {name: spec for name, spec in specs.items() if spec != sent.get(name)}
        self.sent_specs = specs
        live = twins and person.twins.get(twins[0].key)
        twin_trials = live.trials_seen if live else 0
        return to_json({"regions": regions, "panels": payload, "twin_trials": twin_trials})


@router.get(
    "/admin/studies/{slug}/sessions/{session_id}/stream", response_class=EventSourceResponse
)
async def session_stream(
    viewer: Viewer,
    request: Request,
    study: StudyInPath,
    session: SessionInPath,
    engine: DatabaseEngine,
) -> AsyncIterator[ServerSentEvent]:
    watcher = _Watcher(engine, study, session.id)
    account: Account | None = viewer
    shown = None
    checked_at = level_at = monotonic()
    while account and (stamp := await run_in_threadpool(watcher.stamp)):
        started = monotonic()
        pause = _LOOK_SECONDS if stamp.status == "running" else _IDLE_LOOK_SECONDS
        twin_is_coming = shown and (stamp.twin_trials or 0) < stamp.trials_stored
        if stamp == shown:
            level_at = started
        elif twin_is_coming and started - level_at < _WAIT_FOR_TWIN_SECONDS:
            pause = _EAGER_LOOK_SECONDS
        else:
            try:
                update = await run_in_threadpool(watcher.update, account)
            except NotFoundError:
                return
            yield ServerSentEvent(raw_data=update)
            shown, level_at = stamp, monotonic()
            pause = min(_REST_PER_WORK * (level_at - started), _IDLE_LOOK_SECONDS)
        await asyncio.sleep(pause)
        if started - checked_at > _ACCESS_CHECK_SECONDS:
            account, checked_at = await run_in_threadpool(find_account, request), started
