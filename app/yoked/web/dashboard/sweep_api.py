"""Sweeps, for scripts with an API token. The pages' downloads come from here too."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from yoked.models.contract import Setting
from yoked.reports.figures import FigureFormat, find_figure
from yoked.studies.store import get_study
from yoked.sweeps.files import stored_panel, write_table
from yoked.sweeps.store import (
    Status,
    Sweep,
    delete_sweep,
    get_sweep,
    list_sweeps,
    start_sweep,
    stop_sweep,
)
from yoked.sweeps.tables import TableName
from yoked.tasks.columns import Schema
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import PICTURE, JournalWidth, picture_response
from yoked.web.dashboard.parameters import Id
from yoked.web.dashboard.transfers import Scratch
from yoked.web.dependencies import Database, DatabaseEngine, ServerConfig, StudyInPath
from yoked.web.offload import run_in_child_process

router = APIRouter(prefix="/api/studies/{slug}/sweeps", tags=["sweeps"])


class NewSweep(Schema):
    grid: dict[str, list[Setting]] | None = Field(
        default=None, description="The values of each setting. Without it, the suggested grid."
    )
    twin: str | None = Field(
        default=None, description="The twin whose settings hold where the grid names none."
    )
    design: str | None = Field(default=None, description="By default, the newest with sessions.")


class SweepState(BaseModel):
    id: int
    status: Status
    queued: bool = Field(description="Its status is `running`, but no twin has been trained yet.")
    error: str | None
    simulated: bool
    design: str
    twin: str
    grid: Mapping[str, Sequence[Setting]]
    sessions: int = Field(description="Those that it covers and that are still in the results.")
    sessions_reached: int = Field(description="Of those, the ones with at least one twin.")
    sessions_left_out: int = Field(description="Excluded or marked as tests since it began.")
    twins: int
    twins_done: int
    started_at: datetime

    @classmethod
    def of(cls, sweep: Sweep) -> Self:
        own = {
            "design": sweep.version.design,
            "twin": sweep.grid.twin.key,
            "grid": sweep.grid.levels,
        }
        shared = {name: getattr(sweep, name) for name in cls.model_fields.keys() - own.keys()}
        return cls.model_validate(own | shared)


def _sweep(slug: str, sweep_id: Id, engine: DatabaseEngine) -> Sweep:
    """Gives its connection back at once, as the request may then wait for seconds."""
    with engine.connect() as connection:
        return get_sweep(connection, sweep_id, study=get_study(connection, slug))


SweepInPath = Annotated[Sweep, Depends(_sweep)]


@router.get("")
def read_sweeps(_: Viewer, study: StudyInPath, connection: Database) -> list[SweepState]:
    return list(map(SweepState.of, list_sweeps(connection, study=study)))


@router.post("", status_code=201)
def create_sweep(
    account: Researcher, new: NewSweep, study: StudyInPath, connection: Database
) -> SweepState:
    """Workers do the training. 413 if the sweep is past a limit."""
    sweep = start_sweep(
        connection,
        study=study,
        design=new.design,
        twin=new.twin,
        levels=new.grid,
        actor=account.actor,
    )
    return SweepState.of(sweep)


@router.get("/{sweep_id}")
def read_sweep(_: Viewer, sweep: SweepInPath) -> SweepState:
    return SweepState.of(sweep)


@router.post("/{sweep_id}/cancel")
def cancel_sweep(_: Researcher, sweep: SweepInPath, connection: Database) -> SweepState:
    """The twins that are trained stay."""
    stop_sweep(connection, sweep.id)
    return SweepState.of(get_sweep(connection, sweep.id))


@router.delete("/{sweep_id}", status_code=204)
def remove_sweep(_: Researcher, sweep: SweepInPath, connection: Database) -> None:
    delete_sweep(connection, sweep.id)


@router.get(
    "/{sweep_id}/tables/{name}.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
async def download_sweep_table(
    _: Viewer,
    slug: str,
    sweep: SweepInPath,
    name: TableName,
    config: ServerConfig,
    folder: Scratch,
) -> Response:
    file = folder / f"{_file_stem(slug, sweep, name)}.csv"
    await run_in_child_process(write_table, config, sweep.id, name, file)
    return FileResponse(file, media_type="text/csv", filename=file.name)


@router.get("/{sweep_id}/figures/{name}.{file_format}", response_class=Response, responses=PICTURE)
async def download_sweep_figure(
    _: Viewer,
    request: Request,
    slug: str,
    sweep: SweepInPath,
    name: str,
    file_format: FigureFormat,
    config: ServerConfig,
    width_mm: JournalWidth = None,
) -> Response:
    """The query may name the settings for `x` and `lines`, and a value for each other one."""
    panel = await run_in_child_process(stored_panel, config, sweep.id, dict(request.query_params))
    figure = find_figure([panel], name)
    return await picture_response(
        figure, file_format, width_mm, stem=_file_stem(slug, sweep, figure.name)
    )


def _file_stem(slug: str, sweep: Sweep, name: str) -> str:
    return f"{slug}{'-simulated' if sweep.simulated else ''}-sweep-{sweep.id}-{name}"
