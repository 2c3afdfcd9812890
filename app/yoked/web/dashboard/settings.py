"""A study's settings, as a form and as a TOML file."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from sqlalchemy import Connection

from yoked.accounts.roles import Account
from yoked.errors import FieldError, NotFoundError, YokedError
from yoked.recruitment.launch import NewDesignError, StaleEditError, revise_study
from yoked.sessions.roster import has_real_sessions
from yoked.studies.editing import changed_paths, editable_spec, without_codes
from yoked.studies.files import read_toml, write_toml
from yoked.studies.store import Study, get_study_by_id
from yoked.studies.versions import Version, list_versions
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import attachment
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Ticked
from yoked.web.dashboard.study_form.fields import tidy
from yoked.web.dashboard.study_form.form import StudyForm, Values
from yoked.web.dashboard.study_form.sections import question_fields
from yoked.web.dependencies import Database, ServerConfig, StudyInPath
from yoked.web.repeats import MOST_FORM_PARTS
from yoked.web.templating import FORM_KEY

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)


async def _typed(request: Request) -> dict[str, str]:
    form = await request.form(max_fields=MOST_FORM_PARTS)
    names = (name for name in form if name != FORM_KEY)
    return {name: tidy("\n".join(map(str, form.getlist(name)))) for name in names}


@router.get("/settings")
def settings_page(
    account: Viewer,
    request: Request,
    study: StudyInPath,
    connection: Database,
    version: str | None = None,
) -> Response:
    form = StudyForm(_version(connection, study, version, account))
    return _page(request, connection, study, form)


@router.get("/study.toml")
def download_study(
    account: Viewer, study: StudyInPath, connection: Database, version: str | None = None
) -> Response:
    text = write_toml(editable_spec(_version(connection, study, version, account)))
    return attachment(text, name=f"{study.slug}.toml", media_type="application/toml")


@router.post("/settings")
def save_settings(
    account: Researcher,
    request: Request,
    typed: Annotated[dict[str, str], Depends(_typed)],
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
) -> Response:
    form = StudyForm(_version(connection, study, typed.pop("based_on", ""), account))
    new_design = bool(typed.pop("new_design", ""))
    try:
        saved = revise_study(
            connection,
            study=study,
            spec=form.read(typed),
            based_on=form.version.number,
            new_design=new_design,
            public_url=config.public_url,
            actor=account.actor,
        )
    except FieldError as error:
        problems = form.place(error.problems, form.stored | typed)
        return _page(request, connection, study, form, typed, status=422, problems=problems)
    except NewDesignError as error:
        return _page(request, connection, study, form, typed, status=409, design_warning=str(error))
    except StaleEditError:
        study = get_study_by_id(connection, study.id)
        latest = StudyForm(study.version)
        mine = form.changes(typed)
        theirs = changed_paths(editable_spec(form.version), editable_spec(study.version))
        return _page(request, connection, study, latest, mine, status=409, their_changes=theirs)
    return _saved(request, study, saved)


@router.post("/settings/upload")
def upload_settings(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
    file: UploadFile,
    based_on: Annotated[int, Form()],
    new_design: Ticked = False,
) -> Response:
    try:
        saved = revise_study(
            connection,
            study=study,
            spec=read_toml(file.file.read()),
            based_on=based_on,
            new_design=new_design,
            public_url=config.public_url,
            actor=account.actor,
        )
    except YokedError as error:
        form = StudyForm(study.version)
        return _page(request, connection, study, form, status=422, problems={"file": str(error)})
    return _saved(request, study, saved)


def _version(connection: Connection, study: Study, number: str | None, account: Account) -> Version:
    """As this account may see it; with no number, the latest."""
    versions = {str(each.number): each for each in list_versions(connection, study_id=study.id)}
    version = study.version if number is None else versions.get(number)
    if version is None:
        raise NotFoundError(f"This study has no version {number!r}. Reload its settings.")
    if account.may("researcher"):
        return version
    return replace(version, spec=without_codes(version.spec))


def _page(
    request: Request,
    connection: Connection,
    study: Study,
    form: StudyForm,
    typed: Values | None = None,
    **extra: Any,
) -> Response:
    return render(
        request,
        "dashboard/settings.html",
        study=study,
        form=form,
        values={**form.stored, **(typed or {})},
        unsaved=typed is not None,
        question_fields=question_fields,
        versions=list_versions(connection, study_id=study.id),
        has_data=has_real_sessions(connection, study=study),
        **extra,
    )


def _saved(request: Request, before: Study, after: Study) -> Response:
    notice = "Nothing changed, so there is no new version."
    if after.version.id != before.version.id:
        notice = f"Saved as version {after.version.number}. Anyone under way keeps their own."
    return redirect(request, f"{study_url(after)}/settings", notice=notice)
