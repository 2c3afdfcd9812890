"""A study's twins: how they are getting on, and adding, changing and removing them."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.analysis.failures import gist
from yoked.analysis.settings import description_of
from yoked.config import models_dir
from yoked.errors import FieldError
from yoked.models.registry import LIBRARY, find_model, model_names
from yoked.recruitment.launch import revise_study
from yoked.studies.store import Study
from yoked.studies.validation import parse_spec
from yoked.twins.backlog import mark_overlooked
from yoked.twins.status import TwinStatus, try_again, twin_statuses
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Text, WholeForm
from yoked.web.dashboard.twin_form import TwinForm
from yoked.web.dependencies import Database, DetachedStudy, StudyInPath

router = APIRouter(tags=["twins"])

_PAGE = "/admin/studies/{slug}/twins"


@router.get("/api/studies/{slug}/twins")
def read_twins(account: Viewer, study: StudyInPath, connection: Database) -> list[TwinStatus]:
    """To change them, edit the study's `twins`. A viewer gets errors without their tracebacks."""
    statuses = list(twin_statuses(connection, study))
    for each in () if account.may("researcher") else statuses:
        each.error = each.error and gist(each.error)
    return statuses


@router.get(_PAGE, include_in_schema=False)
def twins_page(_: Viewer, request: Request, study: StudyInPath, connection: Database) -> Response:
    study.version.task.require_lessons()
    return render(
        request,
        "dashboard/twins.html",
        study=study,
        twins=list(zip(study.version.twins, twin_statuses(connection, study), strict=True)),
        library={name: description_of(find_model(name)).about for name in LIBRARY},
        own_models=[name for name in model_names() if name not in LIBRARY],
        folder=models_dir(),
    )


@router.get(f"{_PAGE}/edit", include_in_schema=False)
def edit_twin(
    _: Researcher, request: Request, study: DetachedStudy, twin: str = "", model: str = ""
) -> Response:
    """With `twin`, one that the study has. With `model` alone, a new one."""
    return _form_page(request, study, TwinForm(study.version, twin, model))


@router.post(f"{_PAGE}/edit", include_in_schema=False)
def save_twin(
    _: Researcher, request: Request, typed: WholeForm, study: StudyInPath, connection: Database
) -> Response:
    form = TwinForm(study.version, typed.get("twin", ""), typed.get("model", ""))
    try:
        name, table = form.read(typed)
        _save(request, connection, study, name, table)
    except FieldError as error:
        return _form_page(request, study, form, typed, status=422, problems=form.place(error))
    notice = f"Saved the twin {name}. It is trained for everyone, past and present."
    return redirect(request, f"{study_url(study)}/twins", notice=notice)


@router.post(f"{_PAGE}/remove", include_in_schema=False)
def remove_twin(
    _: Researcher, request: Request, study: StudyInPath, connection: Database, twin: Text = ""
) -> Response:
    _save(request, connection, study, twin, {})
    own = any(each.name == twin for each in study.version.task.default_twins)
    notice = (
        f"The twin {twin} has its usual settings again." if own else f"Removed the twin {twin}."
    )
    return redirect(request, f"{study_url(study)}/twins", notice=notice)


@router.post(f"{_PAGE}/retry", include_in_schema=False)
def retry(_: Researcher, request: Request, study: StudyInPath, connection: Database) -> Response:
    try_again(connection, study=study)
    return redirect(request, f"{study_url(study)}/twins", notice="They will be trained again.")


def _save(
    request: Request, connection: Connection, study: Study, name: str, table: Mapping[str, Any]
) -> None:
    spec = study.version.spec
    named = {each: own for each, own in (spec.twins | {name: dict(table)}).items() if own}
    saved = revise_study(
        connection,
        study=study,
        spec=parse_spec(spec.model_dump() | {"twins": named}),
        based_on=study.version.number,
        new_design=False,
        public_url=request.app.state.config.public_url,
        actor=request.state.account.actor,
    )
    mark_overlooked(connection, study=saved)


def _form_page(
    request: Request,
    study: Study,
    form: TwinForm,
    typed: Mapping[str, str] | None = None,
    **more: Any,
) -> Response:
    values = {**form.stored, **(typed or {}), "was": form.stored["was"]}
    return render(
        request,
        "dashboard/twin.html",
        study=study,
        form=form,
        values=values,
        models={name: name for name in model_names()},
        **more,
    )
