"""Exports and imports, on the dashboard and by API token.

Both run in a child process: they are heavy, and an export may have to train twins.
"""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.datastructures import FormData, UploadFile

from yoked.accounts.roles import Account
from yoked.datasets.exporting import ExportOptions, check_format, export_formats
from yoked.datasets.holdings import count_holdings
from yoked.datasets.importing import Imported
from yoked.datasets.transfers import export_file, import_folder
from yoked.errors import FieldError, YokedError
from yoked.studies.store import get_study
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import render
from yoked.web.dependencies import Database, StudyInPath
from yoked.web.offload import run_apart

router = APIRouter(tags=["data"])

MAX_UPLOAD_MB = 256
_MAX_FILES = 5_000
_MEDIA_TYPES = {
    ".zip": "application/zip",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}
}
# Described by hand, because FastAPI would store a declared form before asking who sent it.
_UPLOAD_FIELDS = {
    "slug": {"type": "string", "description": "The short name to give the new study."},
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
}
_UPLOAD_FORM = {"type": "object", "properties": _UPLOAD_FIELDS, "required": list(_UPLOAD_FIELDS)}
_UPLOAD = {"required": True, "content": {"multipart/form-data": {"schema": _UPLOAD_FORM}}}


def _scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="yoked-transfer-") as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch_folder)]
"""Removed once the response has been sent, or has failed."""


def _turn(request: Request) -> asyncio.Lock:
    """One transfer at a time, so that a child is always left for results and figures."""
    if not hasattr(request.app.state, "transfer_turn"):
        request.app.state.transfer_turn = asyncio.Lock()
    turn: asyncio.Lock = request.app.state.transfer_turn
    return turn


@router.get("/admin/studies/{slug}/data", include_in_schema=False)
def data_page(_: Viewer, request: Request, study: StudyInPath, connection: Database) -> Response:
    return render(
        request,
        "dashboard/data.html",
        study=study,
        holdings=count_holdings(connection, study=study),
        formats=export_formats(study.version.task),
        public_url=request.app.state.config.public_url,
    )


@router.get("/admin/studies/{slug}/export", include_in_schema=False)
@router.get("/api/studies/{slug}/export", response_class=Response, responses=_DOWNLOAD)
async def download_export(
    account: Viewer,
    request: Request,
    slug: str,
    scratch: Scratch,
    format_name: Annotated[
        str, Query(alias="format", description="csv, parquet, xlsx, psych-ds, or a task's layout.")
    ] = "csv",
    include_simulated: bool = False,
    identifiers: Annotated[
        bool, Query(description="Add recruiters' identifiers and completion codes.")
    ] = False,
) -> Response:
    """The study at one moment, as a zip or a workbook. It is logged."""
    if identifiers and not account.may("researcher"):
        raise HTTPException(403, f"Identifiers need the researcher role. Yours is {account.role}.")
    await run_in_threadpool(_check_asked, request, slug, format_name)
    options = ExportOptions(
        format=format_name, include_simulated=include_simulated, identifiers=identifiers
    )
    file = scratch / ("export.xlsx" if format_name == "xlsx" else "export.zip")
    async with _turn(request):
        config = request.app.state.config
        exported = await run_apart(export_file, config, slug, file, options, account.actor)
    name = [slug, format_name]
    name += ["simulated"] if exported.simulated else []
    name += ["with-identifiers"] if identifiers else []
    return FileResponse(
        file, filename="-".join(name) + file.suffix, media_type=_MEDIA_TYPES[file.suffix]
    )


def _check_asked(request: Request, slug: str, format_name: str) -> None:
    """Before waiting for a turn."""
    with request.app.state.engine.connect() as connection:
        check_format(get_study(connection, slug).version.task, format_name)


@router.get("/admin/import", include_in_schema=False)
def import_page(_: Researcher, request: Request) -> Response:
    return _import_page(request)


@router.post("/admin/import", include_in_schema=False, max_body_size=MAX_UPLOAD_MB * 2**20)
async def import_from_page(account: Researcher, request: Request, scratch: Scratch) -> Response:
    async with request.form(max_files=_MAX_FILES) as form:
        try:
            return _import_page(request, imported=await _import(request, account, form, scratch))
        except YokedError as error:
            by_field = (
                isinstance(error, FieldError) and error.problems.keys() <= _UPLOAD_FIELDS.keys()
            )
            problems = getattr(error, "problems", {}) if by_field else {"files": str(error)}
            return _import_page(request, status=422, slug=form.get("slug"), problems=problems)


@router.post(
    "/api/imports",
    status_code=201,
    max_body_size=MAX_UPLOAD_MB * 2**20,
    openapi_extra={"requestBody": _UPLOAD},
)
async def import_study(account: Researcher, request: Request, scratch: Scratch) -> Imported:
    """Load files or zips as a new, closed study: all or nothing. A worker then trains its twins."""
    async with request.form(max_files=_MAX_FILES) as form:
        return await _import(request, account, form, scratch)


def _import_page(request: Request, **context: Any) -> Response:
    context = {"slug": "", "imported": None, "max_upload_mb": MAX_UPLOAD_MB} | context
    return render(request, "dashboard/import.html", **context)


async def _import(request: Request, account: Account, form: FormData, scratch: Path) -> Imported:
    slug = form.get("slug")
    uploads = [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]
    if not isinstance(slug, str) or not slug:
        raise FieldError({"slug": "Give the new study a short name."})
    if not uploads:
        raise FieldError({"files": "Choose at least one file."})
    await run_in_threadpool(_save, uploads, scratch)
    async with _turn(request):
        config = request.app.state.config
        return await run_apart(import_folder, config, slug, scratch, account.actor)


def _save(uploads: Sequence[UploadFile], folder: Path) -> None:
    """Under their own names, which say what they hold and appear in messages."""
    for number, upload in enumerate(uploads, start=1):
        name = Path(upload.filename or "").name
        # Two files of one name can come from different folders.
        file = folder / str(number) / name
        try:
            if not (folder / name).exists():
                file = folder / name
            file.parent.mkdir(exist_ok=True)
            with file.open("xb") as stream:
                shutil.copyfileobj(upload.file, stream)
        except (OSError, ValueError) as error:
            raise YokedError(f"{name!r} could not be stored. Rename it and try again.") from error
