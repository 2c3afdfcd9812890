"""Archiving and deleting a study."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.recruitment.identifiers import loose_ends
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.retiring import delete_study, reasons_to_keep, set_archived
from yoked.sessions.roster import tally
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Text, Ticked
from yoked.web.dependencies import Database, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)


@router.get("/put-away")
def put_away_page(
    _: Researcher, request: Request, study: StudyInPath, connection: Database
) -> Response:
    return _page(request, connection, study)


@router.post("/archive")
def archive(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    archived: Ticked = False,
) -> Response:
    set_archived(connection, study=study, archived=archived, actor=account.actor)
    if archived:
        return redirect(request, "/admin", notice=f"{study.slug} is archived.")
    return redirect(request, study_url(study), notice="The study is back on the list.")


@router.post("/delete")
def delete(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    confirmation: Text = "",
) -> Response:
    if reasons_to_keep(connection, study):
        return _page(request, connection, study, status=409, refused=True)
    if confirmation.strip() != study.slug:
        problems = {"confirmation": f"Nothing was deleted. Type {study.slug} to confirm."}
        return _page(request, connection, study, status=422, problems=problems)
    delete_study(connection, study=study, actor=account.actor)
    return redirect(request, "/admin", notice=f"{study.slug} is deleted.")


def _page(request: Request, connection: Connection, study: Study, **extra: Any) -> Response:
    return render(
        request,
        "dashboard/put_away.html",
        study=study,
        reasons_to_keep=reasons_to_keep(connection, study),
        loose_ends=loose_ends(connection, study, read_ledger(connection, study)),
        sessions=sum(each["all"] for each in tally(connection, study=study).values()),
        **extra,
    )
