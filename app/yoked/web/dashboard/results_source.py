"""Finds the results that a request asks for, and keeps them until their data change."""

import asyncio
import hashlib
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Query
from fastapi.concurrency import run_in_threadpool

from yoked.reports.scope import Scope, Selection, choose_scope, withholds_p
from yoked.reports.stored import results_stamp, stored_results
from yoked.sessions.marking import notes_on_tests
from yoked.studies.store import Study, get_study
from yoked.tasks.panels import Panel
from yoked.web.dependencies import DatabaseEngine
from yoked.web.offload import run_in_child_process

_MOST_KEPT = 32
# Up to this size, results take less time than starting another process would.
_SMALL_STUDY_SESSIONS = 400


@dataclass(frozen=True, kw_only=True)
class ResultsRequest:
    study: Study
    scope: Scope
    p_withheld: bool

    def query(self, *, design: str | None = None, exclusions: bool | None = None) -> str:
        """The query string of these results, or of their neighbour."""
        applied = self.scope.selection.exclusions if exclusions is None else exclusions
        chosen = design or self.scope.design.key
        query = {"design": chosen, "exclusions": str(applied).lower()}
        if self.scope.has_both_kinds and self.scope.selection.simulated:
            query["simulated"] = "true"
        return urlencode(query)

    def report_notices(self) -> list[str]:
        other = f"{self.scope.design.label} only: the study's other versions differ in design."
        return [*notes_on_tests(self.scope.tests), *[other] * (len(self.scope.designs) > 1)]

    def file_stem(self, name: str) -> str:
        selection = self.scope.selection
        parts = [
            self.study.slug,
            *(["simulated"] if selection.simulated else []),
            *([] if selection.exclusions else ["without-exclusions"]),
            name,
        ]
        return "-".join(parts)


def _asked(
    slug: str,
    engine: DatabaseEngine,
    design: Annotated[
        str | None, Query(description="A design's key. By default, the newest with sessions.")
    ] = None,
    exclusions: Annotated[bool, Query(description="False analyses every finisher.")] = True,
    simulated: Annotated[
        bool, Query(description="Simulated sessions, if there are any, in place of real ones.")
    ] = False,
) -> ResultsRequest:
    """Gives its connection back at once, as the request may then wait for seconds."""
    with engine.connect() as connection:
        study = get_study(connection, slug)
        scope = choose_scope(
            connection, study=study, design=design, exclusions=exclusions, simulated=simulated
        )
        withheld = withholds_p(connection, study=study, selection=scope.selection)
    return ResultsRequest(study=study, scope=scope, p_withheld=withheld)


AskedResults = Annotated[ResultsRequest, Depends(_asked)]


@dataclass(frozen=True)
class StampedPanels:
    stamp: str
    panels: list[Panel]


@dataclass
class _Slot:
    latest: StampedPanels | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


async def find_results(
    app: FastAPI, asked: ResultsRequest, *, accept_older: bool = False
) -> StampedPanels:
    """Current results or, with `accept_older`, the last that were worked out, if there are any."""
    selection = asked.scope.selection
    slots: dict[tuple[Selection, int, int], _Slot] = app.state.results
    # So that a session that was erased, or marked as a test, is never served in older results.
    key = (selection, asked.scope.erased, asked.scope.tests)
    # Taken out and put back, so that the least recently used comes first.
    slot = slots.pop(key, _Slot())
    slots[key] = slot
    if len(slots) > _MOST_KEPT:
        del slots[next(iter(slots))]
    if accept_older and slot.latest:
        return slot.latest
    async with slot.turn:
        stamp = await run_in_threadpool(_stamp, app, selection)
        if not slot.latest or slot.latest.stamp != stamp:
            quick = not slot.latest and asked.scope.design.sessions <= _SMALL_STUDY_SESSIONS
            arguments = (app.state.config, selection)
            work = (
                run_in_threadpool(stored_results, *arguments)
                if quick
                else run_in_child_process(stored_results, *arguments)
            )
            slot.latest = StampedPanels(stamp, await work)
        return slot.latest


def _stamp(app: FastAPI, selection: Selection) -> str:
    with app.state.engine.connect() as connection:
        stamp = f"{selection} {results_stamp(connection, selection)}"
    return hashlib.sha256(stamp.encode()).hexdigest()[:16]
