"""Imports, on the dashboard and by API token. They are heavy, so they run in a child process."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from yoked.accounts.roles import Account
from yoked.datasets.importing import Imported
from yoked.datasets.transfers import import_folder
from yoked.errors import FieldError, YokedError
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.transfers import Scratch, transfer_turn
from yoked.web.offload import run_apart

router = APIRouter(tags=["data"])

MAX_UPLOAD_MB = 256
_MAX_FILES = 5_000
# Described by hand, because FastAPI would store a declared form before asking who sent it.
_UPLOAD_FIELDS = {
    "slug": {"type": "string", "description": "The short name to give the new study."},
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
}
_UPLOAD_FORM = {"type": "object", "properties": _UPLOAD_FIELDS, "required": list(_UPLOAD_FIELDS)}
_UPLOAD = {"required": True, "content": {"multipart/form-data": {"schema": _UPLOAD_FORM}}}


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
    async with transfer_turn(request):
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
