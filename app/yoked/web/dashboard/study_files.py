"""A study's settings as a TOML file, down and up."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from yoked.decoding import decode_text
from yoked.errors import YokedError
from yoked.recruitment.launch import NewDesignError, revise_study
from yoked.studies.files import read_document, version_as_toml, write_toml
from yoked.studies.history import numbered, read_history
from yoked.studies.merging import keep_theirs, overwritten_by_file
from yoked.studies.revisions import as_revision
from yoked.studies.validation import parse_shape
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import attachment
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.parameters import Text, Ticked, WholeForm
from yoked.web.dashboard.settings import SettingsPage, after_saving
from yoked.web.dashboard.study_form.clashes import Choices, marked
from yoked.web.dashboard.study_form.names import Names
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)


@router.get("/study.toml")
def download_study(
    account: Viewer, study: StudyInPath, connection: Database, version: str | None = None
) -> Response:
    whole = account.may("researcher")
    wanted = numbered(read_history(connection, study, with_codes=whole), version).version
    # A viewer's file lacks the codes, so it must not pass for the version itself.
    text = version_as_toml(wanted) if whole else write_toml(wanted.spec)
    return attachment(text, name=f"{study.slug}.toml", media_type="application/toml")


@router.post("/settings/upload")
def upload_settings(
    account: Researcher,
    request: Request,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
    file: UploadFile | None = None,
    text: Text = "",
    based_on: Annotated[int, Form()] = 0,
    new_design: Ticked = False,
) -> Response:
    """A page that asks about the file sends it back as `text`, so it need not be chosen again."""
    content = file.file.read() if file else text.encode()
    page = SettingsPage(request, connection, study)
    warning = ""
    try:
        spec = as_revision(connection, study, parse_shape(read_document(content)))
        clashes = overwritten_by_file(page.history, spec, content=content, author=account.actor)
        # Choices that were made about an earlier version do not count.
        choices = Choices(clashes, typed if based_on == study.version.number else {})
        if choices.are_made:
            saved = revise_study(
                connection,
                study=study,
                spec=keep_theirs(spec, page.edit, choices.for_theirs) if clashes else spec,
                based_on=study.version.number,
                new_design=new_design,
                public_url=config.public_url,
                actor=account.actor,
                from_file=not choices.for_theirs,
            )
            return after_saving(request, study, saved)
    except NewDesignError as error:
        warning = str(error)
    except YokedError as error:
        return page.show(status=422, problems={"file": str(error)})
    return render(
        request,
        "dashboard/upload_review.html",
        status=409,
        study=study,
        text=decode_text(content),
        choices=choices,
        design_warning=warning,
        names=Names(page.form.sections, page.form.stored),
        marked=marked,
    )
