"""Exports, on the dashboard and by API token.

They run in a child process: they are heavy, and may have to train twins.
"""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from yoked.datasets.exporting import ExportOptions, export_formats, sessions_awaited
from yoked.datasets.holdings import count_holdings
from yoked.datasets.transfers import export_file, train_twins
from yoked.web.access import Viewer
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.transfers import Scratch, transfer_turn
from yoked.web.dependencies import Database, StudyInPath
from yoked.web.offload import run_in_child_process, run_while_wanted

router = APIRouter(tags=["data"])

_MEDIA_TYPES = {
    ".zip": "application/zip",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}
}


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
        str,
        Query(
            alias="format", description="csv, parquet, xlsx, psych-ds, bids, or a task's layout."
        ),
    ] = "csv",
    include_simulated: bool = False,
    identifiers: Annotated[
        bool, Query(description="Add recruiters' identifiers and completion codes.")
    ] = False,
    wait: Annotated[
        bool, Query(description="False takes the twins as they are stored, and trains none.")
    ] = True,
) -> Response:
    """The study at one moment, as a zip or a workbook. It is logged.

    A viewer's export holds no free text.
    """
    if identifiers and not account.may("researcher"):
        raise HTTPException(403, f"Identifiers need the researcher role. Yours is {account.role}.")
    options = ExportOptions(
        format=format_name,
        include_simulated=include_simulated,
        identifiers=identifiers,
        free_text=account.may("researcher"),
        wait=wait,
    )
    config, engine = request.app.state.config, request.app.state.engine
    # Before its turn, so that no other export waits for these twins.
    if awaited := await run_in_threadpool(sessions_awaited, engine, slug, options):
        await run_while_wanted(request, train_twins, config, awaited)
    file = scratch / ("export.xlsx" if format_name == "xlsx" else "export.zip")
    async with transfer_turn(request):
        exported = await run_in_child_process(
            export_file, config, slug, file, options, account.actor
        )
    name = [slug, format_name]
    name += ["simulated"] if exported.simulated else []
    name += ["with-identifiers"] if identifiers else []
    return FileResponse(
        file, filename="-".join(name) + file.suffix, media_type=_MEDIA_TYPES[file.suffix]
    )
