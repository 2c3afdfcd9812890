"""The page on which a researcher says what the columns of an uploaded table mean.

Each sending of its form is kept beside the upload and has an address of its own, so that a
reload, Back or a second tab loses nothing.
"""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from yoked.datasets.held_uploads import KEPT_HOURS, HeldUpload
from yoked.datasets.importing import Imported
from yoked.datasets.transfers import check_folder, import_folder
from yoked.errors import FieldError, YokedError
from yoked.web.access import Researcher
from yoked.web.dashboard.downloads import attachment
from yoked.web.dashboard.map_form import ALWAYS, NEVER, map_of, sent_values
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.transfers import transfer_turn
from yoked.web.dependencies import ServerConfig
from yoked.web.offload import run_in_child_process

router = APIRouter(prefix="/admin/import/{key}", include_in_schema=False)

PREVIEW, FIRST_DRAFT, _OUTCOME = "preview", "proposed", "outcome"


def _held(account: Researcher, config: ServerConfig, key: str) -> HeldUpload:
    return HeldUpload.find(config, account.id, key)


Held = Annotated[HeldUpload, Depends(_held)]


def page_of(held: HeldUpload) -> str:
    return f"/admin/import/{held.key}"


@router.get("")
def map_page(_: Researcher, request: Request, held: Held, draft: str = "") -> Response:
    if outcome := held.noted(_OUTCOME):
        imported, link = Imported(**outcome["imported"]), f"{page_of(held)}/map.toml"
        return render(request, "dashboard/import.html", imported=imported, map_link=link)
    state = held.noted(f"draft{draft}") or held.noted(FIRST_DRAFT)
    return render(
        request,
        "dashboard/import_map.html",
        url=page_of(held),
        preview=held.noted(PREVIEW),
        kept_hours=KEPT_HOURS,
        always=ALWAYS,
        never=NEVER,
        **{"checked": None} | state,
    )


@router.post("")
async def try_map(account: Researcher, request: Request, held: Held) -> Response:
    values = await sent_values(request)
    state: dict[str, Any] = {"values": values}
    async with transfer_turn(request):
        if not held.files.exists():
            notice = "These files had been imported already, so this form changed nothing."
            return redirect(request, page_of(held), notice=notice)
        try:
            source, slug = map_of(values), "".join(values.get("slug", ()))
            if values.get("action") == ["import"]:
                arguments = (request.app.state.config, slug, held.files, account.actor, source)
                imported = await run_in_child_process(import_folder, *arguments)
                held.note(_OUTCOME, {"imported": imported, "map": source.as_toml()})
                await run_in_threadpool(held.keep_only, _OUTCOME)
                return redirect(request, page_of(held))
            state["checked"] = await run_in_child_process(check_folder, held.files, source)
        except YokedError as error:
            of_slug = error.problems.get("slug") if isinstance(error, FieldError) else None
            state["problems"] = {"slug": of_slug} if of_slug else {"map": str(error)}
        held.note(f"draft{(draft := secrets.token_hex(6))}", state)
    return redirect(request, f"{page_of(held)}?draft={draft}")


@router.post("/map.toml")
async def download_form(_: Researcher, request: Request, key: str) -> Response:
    return _as_file(map_of(await sent_values(request)).as_toml())


@router.get("/map.toml")
def download_used_map(_: Researcher, request: Request, held: Held) -> Response:
    outcome = held.noted(_OUTCOME)
    return _as_file(outcome["map"]) if outcome else redirect(request, page_of(held))


@router.post("/discard")
async def discard(_: Researcher, request: Request, held: Held) -> Response:
    async with transfer_turn(request):
        await run_in_threadpool(held.discard)
    return redirect(request, "/admin/import", notice="The uploaded files were deleted.")


def _as_file(toml: str) -> Response:
    return attachment(toml, name="map.toml", media_type="application/toml")
