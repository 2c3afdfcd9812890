"""A study's uploaded experiment: its files, the hosts that it may reach, its problems, its map."""

from functools import partial
from io import BytesIO
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import Connection
from starlette.datastructures import UploadFile

from yoked.datasets.hosted_map import (
    NO_TRIALS,
    preview_trials,
    reading_state,
    refresh_reading,
    survey,
)
from yoked.errors import ConflictError, YokedError
from yoked.recruitment.hosting import hosting_checks
from yoked.recruitment.launch import NewDesignError, revise_study
from yoked.sessions.open_ended import PROBLEMS, reported_problems
from yoked.sessions.roster import has_real_sessions
from yoked.studies.experiment_files import (
    MEDIA_TYPE,
    MOST_EXPERIMENT_FILES,
    MOST_EXPERIMENT_MB,
    Member,
    pack,
    pack_zip,
)
from yoked.studies.experiments import read_experiment, with_settings
from yoked.studies.file_store import File, read_file, store_files
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, lock_for_editing
from yoked.studies.validation import parse_spec
from yoked.studies.versions import list_versions
from yoked.tasks.hosted.settings import STORED, stored_digest_of
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import attachment
from yoked.web.dashboard.map_form import ALWAYS, NEVER, SentValues, Values, map_of, values_of
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import WholeForm
from yoked.web.dashboard.sent_pictures import MAX_UPLOAD_BYTES
from yoked.web.dashboard.uploads import FILES, multipart_body
from yoked.web.dependencies import Database, StudyInPath
from yoked.web.repeats import MOST_FORM_PARTS

router = APIRouter(tags=["experiments"])

_PAGE, _API = "/admin/studies/{slug}/experiment", "/api/studies/{slug}/experiment"
_UPLOAD = multipart_body({"files": FILES})


class Uploaded(BaseModel):
    version: int
    sha256: str
    files: list[str]
    hosts: list[str] = Field(description="The others that it names, allowed or not.")
    missing: list[str] = Field(description="Files that it loads, but does not have.")


def _hosted(study: StudyInPath) -> Study:
    if not study.version.task.open_ended:
        raise ConflictError("Only a study of the task jspsych has an uploaded experiment.")
    return study


def _pack_uploads(uploads: list[UploadFile]) -> File:
    if not uploads:
        raise YokedError("Choose the experiment's folder, or its zip.")
    if len(uploads) == 1 and not str(uploads[0].filename).lower().endswith((".html", ".htm")):
        return pack_zip(uploads[0].file, str(uploads[0].filename))
    loose = [name for each in uploads if "/" not in (name := str(each.filename))]
    if len(loose) == 1 and loose[0].lower().endswith(".zip"):
        raise YokedError(f"Both a folder and {loose[0]} were chosen. Choose one of them.")
    return pack(Member(str(each.filename), partial(_rewound, each)) for each in uploads)


def _rewound(upload: UploadFile) -> BytesIO:
    upload.file.seek(0)
    return BytesIO(upload.file.read(MOST_EXPERIMENT_MB * 2**20 + 1))


async def _sent(_: Researcher, request: Request) -> File | YokedError:
    form = await request.form(max_fields=MOST_FORM_PARTS, max_files=MOST_FORM_PARTS)
    uploads = [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]
    try:
        return await run_in_threadpool(_pack_uploads, uploads)
    except YokedError as error:
        return error


Hosted = Annotated[Study, Depends(_hosted)]
Sent = Annotated[File | YokedError, Depends(_sent)]
"""Ask for it before a connection, which would be held meanwhile."""


@router.get(_PAGE, include_in_schema=False)
def experiment_page(_: Viewer, request: Request, study: Hosted, connection: Database) -> Response:
    return _page(request, connection, study)


@router.post(_PAGE, include_in_schema=False, max_body_size=MAX_UPLOAD_BYTES)
def upload_experiment(
    _: Researcher,
    request: Request,
    sent: Sent,
    typed: WholeForm,
    study: Hosted,
    connection: Database,
) -> Response:
    try:
        saved = _store(request, connection, study, sent, new_design="new_design" in typed)
    except YokedError as error:
        return _page(request, connection, study, status=422, problems={"files": _in_words(error)})
    return _saved(request, study, saved)


@router.post(_API, max_body_size=MAX_UPLOAD_BYTES, openapi_extra=_UPLOAD)
def replace_experiment(
    _: Researcher,
    request: Request,
    sent: Sent,
    study: Hosted,
    connection: Database,
    new_design: Annotated[bool, Query(description="Needed once real people have begun.")] = False,
) -> Uploaded:
    """Store a new version with one zip, or with files whose names are their paths."""
    version = _store(request, connection, study, sent, new_design=new_design).version
    digest = str(stored_digest_of(version.task.settings.files))
    experiment = read_experiment(connection, version.spec, digest)
    return Uploaded(
        version=version.number,
        sha256=digest,
        files=list(experiment.files),
        hosts=[*experiment.scan.hosts, *experiment.scan.possible_hosts],
        missing=list(experiment.scan.missing),
    )


@router.get(f"{_PAGE}.zip", include_in_schema=False)
def download_experiment(_: Viewer, study: Hosted, connection: Database) -> Response:
    digest = stored_digest_of(study.version.task.settings.files) or ""
    content = read_file(connection, study.slug, digest).content
    return attachment(content, name=f"{study.slug}-experiment.zip", media_type=MEDIA_TYPE)


@router.post(f"{_PAGE}/hosts", include_in_schema=False)
def allow_hosts(
    _: Researcher, request: Request, typed: WholeForm, study: Hosted, connection: Database
) -> Response:
    study, hosts = lock_for_editing(connection, study), typed.get("hosts", "").split()
    try:
        spec = with_settings(study.version.spec, hosts=sorted(set(hosts)))
        saved = _revise(request, connection, study, spec, new_design="new_design" in typed)
    except YokedError as error:
        return _page(request, connection, study, status=422, problems={"hosts": _in_words(error)})
    return _saved(request, study, saved)


@router.get(f"{_PAGE}/map", include_in_schema=False)
def experiment_map_page(
    _: Researcher, request: Request, study: Hosted, connection: Database
) -> Response:
    return _map_page(request, connection, study)


@router.post(f"{_PAGE}/map", include_in_schema=False)
def save_map(
    _: Researcher, request: Request, values: SentValues, study: Hosted, connection: Database
) -> Response:
    action = "".join(values.get("action", ()))
    try:
        source = None if action == "remove" else map_of(values)
        notes = survey(connection, study, source).notes if source else ()
        if action == "check":
            return _map_page(request, connection, study, values, checked=notes)
        study = lock_for_editing(connection, study)
        spec = parse_spec(study.version.spec.model_dump() | {"map": source})
        refresh_reading(connection, _revise(request, connection, study, spec), anew=True)
    except YokedError as error:
        return _map_page(request, connection, study, values, status=422, problem=str(error))
    notice = "The map is saved. Every session gets its twins." if source else "The map is removed."
    return redirect(request, f"{study_url(study)}/experiment", notice=notice)


def _store(
    request: Request,
    connection: Connection,
    study: Study,
    sent: File | YokedError,
    *,
    new_design: bool,
) -> Study:
    if isinstance(sent, YokedError):
        raise sent
    # A page that shows a refusal still commits, and refused files must not use up the room.
    with connection.begin_nested():
        study = lock_for_editing(connection, study)
        store_files(connection, study.id, [sent])
        spec = with_settings(study.version.spec, files=STORED + sent.digest)
        return _revise(request, connection, study, spec, new_design=new_design)


def _revise(
    request: Request,
    connection: Connection,
    study: Study,
    spec: StudySpec,
    *,
    new_design: bool = False,
) -> Study:
    return revise_study(
        connection,
        study=study,
        spec=spec,
        based_on=study.version.number,
        new_design=new_design,
        public_url=request.app.state.config.public_url,
        actor=request.state.account.actor,
    )


def _in_words(error: YokedError) -> str:
    advice = " To go ahead, tick the box and send it again." * isinstance(error, NewDesignError)
    return " ".join(getattr(error, "problems", {}).values()) or f"{error}{advice}"


def _saved(request: Request, before: Study, after: Study) -> Response:
    notice = f"Saved as version {after.version.number}. Preview it to see that it runs."
    if after.version.id == before.version.id:
        notice = "Nothing changed, so there is no new version."
    return redirect(request, f"{study_url(after)}/experiment", notice=notice)


def _page(request: Request, connection: Connection, study: Study, **more: Any) -> Response:
    spec, settings = study.version.spec, study.version.task.settings
    digest = stored_digest_of(settings.files)
    return render(
        request,
        "dashboard/experiment.html",
        study=study,
        settings=settings,
        experiment=digest and read_experiment(connection, spec, digest),
        checks=[each for each in hosting_checks(connection, spec) if each.level != "passes"],
        reported=reported_problems(connection, study_id=study.id),
        kinds_of_problem=PROBLEMS,
        numbers={each.id: each.number for each in list_versions(connection, study_id=study.id)},
        state=reading_state(connection, study),
        has_data=has_real_sessions(connection, study=study),
        most_files=MOST_EXPERIMENT_FILES,
        most_mb=MOST_EXPERIMENT_MB,
        **more,
    )


def _map_page(
    request: Request,
    connection: Connection,
    study: Study,
    values: Values | None = None,
    **more: Any,
) -> Response:
    if not (preview := preview_trials(connection, study)):
        return redirect(request, f"{study_url(study)}/experiment", notice=NO_TRIALS)
    saved, more = study.version.spec.map, {"checked": (), "problem": ""} | more
    return render(
        request,
        "dashboard/experiment_map.html",
        study=study,
        preview=preview,
        values=values or values_of(vars(saved) if saved else preview.proposed, preview.columns),
        always=ALWAYS,
        never=NEVER,
        **more,
    )
