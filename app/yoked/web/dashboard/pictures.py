"""A study's own pictures, on the dashboard and by API token."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from yoked.errors import FieldError, TooLargeError
from yoked.recruitment.launch import NewDesignError, revise_study
from yoked.studies.attaching import name_among, store_pictures
from yoked.studies.file_store import File, address_of
from yoked.studies.history import numbered, read_history
from yoked.studies.picture_files import LONGEST_SIDE_PX, MOST_PICTURE_MB
from yoked.studies.pictures import uses_of
from yoked.studies.store import Study, lock_for_editing
from yoked.studies.texts import markdown_for
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import WholeForm
from yoked.web.dashboard.picture_form import PictureForm
from yoked.web.dashboard.sent_pictures import MAX_UPLOAD_BYTES, SentPictures
from yoked.web.dashboard.uploads import FILES, multipart_body
from yoked.web.dependencies import Database, StudyInPath

router = APIRouter(tags=["pictures"])

_PAGE, _API = "/admin/studies/{slug}/pictures", "/api/studies/{slug}/pictures"
_UPLOAD = multipart_body({"pictures": FILES})


class PictureState(BaseModel):
    name: str
    sha256: str
    description: str
    address: str = Field(description="The path at which this server gives it to anyone.")
    markdown: str = Field(description="What shows it in a page.")
    used_in: list[str] = Field(description="The paths of the pages and settings that name it.")


@router.get(_PAGE, include_in_schema=False)
def pictures_page(_: Viewer, request: Request, study: StudyInPath) -> Response:
    return _page(request, study, PictureForm(study.version))


@router.post(_PAGE, include_in_schema=False, max_body_size=MAX_UPLOAD_BYTES)
def save_pictures(
    _: Researcher,
    request: Request,
    sent: SentPictures,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
) -> Response:
    study = lock_for_editing(connection, study)
    base = numbered(read_history(connection, study), typed.get("based_on")).version
    form = PictureForm(study.version)
    form.read(typed, base=base)
    try:
        digests = _store(connection, study, form, sent.files)
        replaced = [n for n, d in digests.items() if n in form.cards and form.cards[n].sha256 != d]
        form.add(digests, in_trials="new_in_trials" in typed)
        sent.checked()
        saved = _save(request, connection, study, form, new_design="new_design" in typed)
    except NewDesignError as error:
        return _page(request, study, form, status=409, design_warning=str(error))
    except (FieldError, TooLargeError) as error:
        problems = getattr(error, "problems", {"pictures": str(error)})
        return _page(request, study, form, status=422, problems=problems)
    notice = "Nothing changed, so there is no new version."
    if saved.version.id != study.version.id:
        notice = f"Saved as version {saved.version.number}. Anyone under way keeps their own."
        notice += f" Replaced {', '.join(replaced)}." * bool(replaced)
    return redirect(request, f"{study_url(study)}/pictures", notice=notice)


@router.get(_API)
def read_pictures(_: Viewer, study: StudyInPath) -> list[PictureState]:
    """Those of the latest version. To describe, use or remove one, revise the study."""
    return _states(study)


@router.post(_API, max_body_size=MAX_UPLOAD_BYTES, openapi_extra=_UPLOAD)
def add_pictures(
    _: Researcher,
    request: Request,
    sent: SentPictures,
    study: StudyInPath,
    connection: Database,
    new_design: Annotated[
        bool, Query(description="Needed to replace a picture that real people's trials showed.")
    ] = False,
) -> list[PictureState]:
    """Store a new version with these, all or none. Each replaces any of the same name."""
    if not sent.checked():
        raise FieldError({"pictures": "Send at least one file in this field."})
    study = lock_for_editing(connection, study)
    form = PictureForm(study.version)
    form.add(_store(connection, study, form, sent.files))
    return _states(_save(request, connection, study, form, new_design=new_design))


def _store(
    connection: Connection, study: Study, form: PictureForm, files: Mapping[str, File]
) -> dict[str, str]:
    named = {name_among(name, form.cards) or name: file for name, file in files.items()}
    return store_pictures(connection, study, named)


def _save(
    request: Request, connection: Connection, study: Study, form: PictureForm, *, new_design: bool
) -> Study:
    return revise_study(
        connection,
        study=study,
        spec=form.spec(),
        based_on=study.version.number,
        new_design=new_design,
        public_url=request.app.state.config.public_url,
        actor=request.state.account.actor,
    )


def _states(study: Study) -> list[PictureState]:
    uses = list(uses_of(study.version.spec, study.version.task))
    return [
        PictureState(
            name=name,
            **entry.model_dump(),
            address=address_of(study.slug, str(entry.sha256)),
            markdown=markdown_for(name),
            used_in=list(dict.fromkeys(use.path for use in uses if use.name == name)),
        )
        for name, entry in study.version.spec.files.items()
    ]


def _page(request: Request, study: Study, form: PictureForm, **more: Any) -> Response:
    more.setdefault("design_warning", "")
    return render(
        request,
        "dashboard/pictures.html",
        study=study,
        form=form,
        address_of=address_of,
        markdown_for=markdown_for,
        most_mb=MOST_PICTURE_MB,
        longest_px=LONGEST_SIDE_PX,
        **more,
    )
