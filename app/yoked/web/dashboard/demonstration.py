"""Starts the demonstration, and tells a newcomer what there is to see in it so far."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.comparing.read import Progress, ask_for_comparison
from yoked.db.queue import is_wanted
from yoked.operations.worker_status import running_roles
from yoked.reports.scope import choose_scope
from yoked.sessions.demonstration import someone_to_watch, start_demonstration
from yoked.sessions.simulated import SIMULATE
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, study_url
from yoked.web.dependencies import Database

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True, kw_only=True)
class Tour:
    has_worker: bool
    playing: int | None
    """The session to watch."""
    on_their_way: bool
    comparison: Progress


@router.post("/admin/demonstration")
def start(account: Researcher, request: Request, connection: Database) -> Response:
    return redirect(request, study_url(start_demonstration(connection, actor=account.actor)))


def tour_of(connection: Connection, study: Study) -> Tour:
    """It asks for the comparison, so that the fits are made while the newcomer looks elsewhere."""
    scope = choose_scope(connection, study=study, design=None, exclusions=True)
    return Tour(
        has_worker="background" in running_roles(connection),
        playing=someone_to_watch(connection, study),
        on_their_way=is_wanted(connection, SIMULATE, slug=study.slug),
        comparison=ask_for_comparison(connection, scope.selection),
    )
