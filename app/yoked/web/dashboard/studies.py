"""The list of studies, and the ways to make a new one."""

from fastapi import APIRouter, Request, Response, UploadFile
from sqlalchemy import Connection

from yoked.errors import FieldError, YokedError
from yoked.sessions.demonstration import is_demonstration
from yoked.sessions.roster import overview
from yoked.studies.attaching import attach_pictures
from yoked.studies.editing import add_study, copied_spec
from yoked.studies.experiments import without_folder
from yoked.studies.files import MAX_FILE_BYTES, read_toml
from yoked.studies.gallery import read_gallery
from yoked.studies.store import Study, get_study, list_studies, unusable_studies
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.hosted.task import HostedTask
from yoked.tasks.registry import task_classes
from yoked.web.access import Researcher, Viewer, open_to
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Text
from yoked.web.dashboard.sent_pictures import MAX_UPLOAD_BYTES, SentPictures
from yoked.web.dashboard.study_form.estimate import estimate_of
from yoked.web.dependencies import Database

router = APIRouter(include_in_schema=False)


@router.get("/")
@open_to("anyone")
def front_door(request: Request) -> Response:
    return redirect(request, "/admin")


@router.get("/admin")
def studies_page(
    _: Viewer, request: Request, connection: Database, archived: bool = False
) -> Response:
    every = sorted(list_studies(connection), key=lambda s: (s.status == "closed", -s.id))
    studies = [study for study in every if study.archived == archived]
    return render(
        request,
        "dashboard/studies.html",
        studies=studies,
        counts=overview(connection, studies),
        archived=archived,
        unusable=unusable_studies(connection),
        has_demonstration=any(map(is_demonstration, every)),
        in_archive=sum(study.archived for study in every),
    )


@router.get("/admin/new-study")
def new_study_page(
    _: Researcher, request: Request, connection: Database, original: str = ""
) -> Response:
    return _form(request, connection, original=original)


@router.post("/admin/new-study")
def create_from_form(
    account: Researcher,
    request: Request,
    connection: Database,
    slug: Text = "",
    title: Text = "",
    task: Text = "",
    original: Text = "",
) -> Response:
    """`task` is an installed task, or the file of an example."""
    names = {"slug": slug.strip(), "title": title.strip()}
    try:
        if original:
            spec = copied_spec(get_study(connection, original).version, **names)
        elif example := read_gallery().get(task):
            spec = parse_spec(example.spec.model_dump() | names)
        else:
            spec = parse_spec(names | {"task": task})
        study = add_study(connection, spec=spec, actor=account.actor)
    except FieldError as error:
        typed = names | {"task": task}
        return _form(request, connection, original=original, typed=typed, problems=error.problems)
    return _created(request, study)


@router.post("/admin/new-study/upload", max_body_size=MAX_UPLOAD_BYTES)
def create_from_file(
    account: Researcher,
    request: Request,
    pictures: SentPictures,
    connection: Database,
    file: UploadFile,
) -> Response:
    try:
        spec, files = attach_pictures(read_toml(file.file.read(MAX_FILE_BYTES + 1)), pictures.find)
        study = add_study(connection, spec=without_folder(spec), files=files, actor=account.actor)
    except YokedError as error:
        return _form(request, connection, problems={"file": str(error)})
    return _created(request, study)


def _form(
    request: Request,
    connection: Connection,
    *,
    original: str = "",
    typed: dict[str, str] | None = None,
    problems: dict[str, str] | None = None,
) -> Response:
    gallery = {} if original else read_gallery()
    return render(
        request,
        "dashboard/new_study.html",
        status=422 if problems else 200,
        gallery=gallery,
        estimates={name: estimate_of(e.spec, bind_task(e.spec)) for name, e in gallery.items()},
        tasks=[*task_classes(), HostedTask],
        original=get_study(connection, original) if original else None,
        typed=typed or {},
        problems=problems or {},
    )


def _created(request: Request, study: Study) -> Response:
    if study.version.task.open_ended and not study.version.spec.experiments:
        notice = "The study is a draft. Now upload its experiment."
        return redirect(request, f"{study_url(study)}/experiment", notice=notice)
    notice = "The study is a draft. Go through its settings, preview it, and then open it."
    return redirect(request, f"{study_url(study)}/settings", notice=notice)
