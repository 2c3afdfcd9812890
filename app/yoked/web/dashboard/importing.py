"""Imports, on the dashboard and by API token. They are heavy, so they run in a child process."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from yoked.accounts.roles import Account
from yoked.datasets.held_uploads import HeldUpload, forget_old_uploads
from yoked.datasets.importing import Imported
from yoked.datasets.laid_out import UnknownLayoutError
from yoked.datasets.transfers import import_folder, preview_folder
from yoked.errors import FieldError, YokedError
from yoked.tasks.table.map import MAX_MAP_BYTES, TableMap, parse_map
from yoked.web.access import Researcher
from yoked.web.dashboard import mapping
from yoked.web.dashboard.map_form import values_of
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.transfers import Scratch, transfer_turn
from yoked.web.dashboard.uploads import FILES, multipart_body
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["data"])
router.include_router(mapping.router)

MAX_UPLOAD_MB = 256
_MAX_FILES = 5_000
_UPLOAD = multipart_body(
    {
        "slug": {"type": "string", "description": "The short name to give the new study."},
        "files": FILES,
    },
    {
        "map": {
            "type": "string",
            "description": "For your own table: its map, as TOML text or a file.",
        },
        "task": {
            "type": "string",
            "description": "For files whose layout could be of several tasks.",
        },
    },
)


@router.get("/admin/import", include_in_schema=False)
def import_page(_: Researcher, request: Request) -> Response:
    forget_old_uploads(request.app.state.config)
    return _import_page(request)


@router.post("/admin/import", include_in_schema=False, max_body_size=MAX_UPLOAD_MB * 2**20)
async def import_from_page(account: Researcher, request: Request, scratch: Scratch) -> Response:
    async with request.form(max_files=_MAX_FILES) as form:
        try:
            slug, source = await _receive(form, scratch)
            with suppress(UnknownLayoutError):
                if not (source or form.get("as_table")):
                    imported = await _import(request, account, slug, scratch, None, "")
                    return _import_page(request, imported=imported)
            return await _hold(request, account, slug, scratch, source)
        except YokedError as error:
            by_field = isinstance(error, FieldError) and error.problems.keys() <= {"slug", "files"}
            problems = getattr(error, "problems", {}) if by_field else {"files": str(error)}
            return _import_page(request, status=422, slug=form.get("slug"), problems=problems)


@router.post(
    "/api/imports",
    status_code=201,
    max_body_size=MAX_UPLOAD_MB * 2**20,
    openapi_extra=_UPLOAD,
)
async def import_study(account: Researcher, request: Request, scratch: Scratch) -> Imported:
    """Load files or zips as a new, closed study: all or nothing. A worker then trains its twins."""
    async with request.form(max_files=_MAX_FILES) as form:
        slug, source = await _receive(form, scratch)
        return await _import(request, account, slug, scratch, source, str(form.get("task", "")))


def _import_page(request: Request, **context: Any) -> Response:
    context = {"slug": "", "imported": None, "max_upload_mb": MAX_UPLOAD_MB} | context
    return render(request, "dashboard/import.html", **context)


async def _receive(form: FormData, scratch: Path) -> tuple[str, TableMap | None]:
    """Saves the data files. A map may come in a field of its own, or among them."""
    slug = form.get("slug")
    files = [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]
    uploads = [f for f in files if not str(f.filename).lower().endswith(".toml")]
    sent = [f for f in form.getlist("map") if (f if isinstance(f, str) else f.filename)]
    maps = [*sent, *(f for f in files if f not in uploads)]
    if not isinstance(slug, str) or not slug:
        raise FieldError({"slug": "Give the new study a short name."})
    if not uploads:
        raise FieldError({"files": "Choose at least one file of data."})
    if len(maps) > 1:
        raise FieldError({"files": "There are several maps. Give one."})
    await run_in_threadpool(_save, uploads, scratch)
    for each in maps:
        if isinstance(each, str):
            return slug, parse_map(each.encode(), "The map")
        return slug, parse_map(await each.read(MAX_MAP_BYTES + 1), str(each.filename))
    return slug, None


async def _import(
    request: Request, account: Account, slug: str, scratch: Path, source: TableMap | None, task: str
) -> Imported:
    async with transfer_turn(request):
        config = request.app.state.config
        return await run_in_child_process(
            import_folder, config, slug, scratch, account.actor, source, task
        )


async def _hold(
    request: Request, account: Account, slug: str, scratch: Path, source: TableMap | None
) -> Response:
    async with transfer_turn(request):
        preview = await run_in_child_process(preview_folder, scratch)
    held = await run_in_threadpool(HeldUpload.keep, request.app.state.config, account.id, scratch)
    values = values_of(dict(source) if source else preview.proposed, preview.columns)
    held.note(mapping.PREVIEW, preview)
    held.note(mapping.FIRST_DRAFT, {"values": values | {"slug": [slug]}})
    return redirect(request, mapping.page_of(held))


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
