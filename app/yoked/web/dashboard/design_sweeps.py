"""Sweeps of designs, as pages and through the API."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection

from yoked.errors import FieldError, YokedError
from yoked.models.registry import model_names
from yoked.reports.figures import FigureFormat, find_figure
from yoked.reports.markup import panels_payload
from yoked.reports.results import panels_as_data
from yoked.studies.advice import in_plain_words
from yoked.studies.store import Study, get_study, list_studies
from yoked.sweeps.designs import grid
from yoked.sweeps.designs.files import TableName, stored_panels, write_table
from yoked.sweeps.designs.store import (
    DesignSweep,
    get_design_sweep,
    list_design_sweeps,
    possible_pilots,
    start_design_sweep,
)
from yoked.sweeps.designs.wording import notices_of
from yoked.sweeps.store import Status, delete_sweep, stop_sweep
from yoked.tasks.panels import Panel
from yoked.tasks.records import Json
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import PICTURE, JournalWidth, json_response, picture_response
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Id, WholeForm
from yoked.web.dashboard.transfers import Scratch
from yoked.web.dependencies import Database, DatabaseEngine, ServerConfig, StudyInPath
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["sweeps"])

_PAGE = "/admin/studies/{slug}/design-sweeps"
_API = "/api/studies/{slug}/design-sweeps"
_ROWS = ("1", "2", "3")


class DesignSweepState(BaseModel):
    id: int
    status: Status
    queued: bool = Field(description="Its status is `running`, but nobody is simulated yet.")
    error: str | None
    designs: Sequence[Json] = Field(description="What each changes. They are numbered from 1.")
    models: Sequence[str]
    people: int
    pilot: str | None
    steps: int
    steps_done: int
    started_at: datetime

    @classmethod
    def of(cls, sweep: DesignSweep) -> Self:
        own = vars(sweep.definition) | {"designs": sweep.definition.changes}
        return cls.model_validate(vars(sweep) | own | {"queued": sweep.queued})


def _sweep(slug: str, sweep_id: Id, engine: DatabaseEngine) -> DesignSweep:
    """Gives its connection back at once, as the request may then wait for seconds."""
    with engine.connect() as connection:
        return get_design_sweep(connection, sweep_id, study=get_study(connection, slug))


SweepInPath = Annotated[DesignSweep, Depends(_sweep)]


async def _panels(slug: str, sweep: SweepInPath, config: ServerConfig) -> list[Panel]:
    return await run_in_child_process(stored_panels, config, slug, sweep.id)


SweepPanels = Annotated[list[Panel], Depends(_panels)]


def people_form(connection: Connection, study: Study, typed: Mapping[str, str] | None) -> Json:
    """What the fields for the models and their people need. `typed` is a form that was refused."""
    alike = [s for s in list_studies(connection) if s.version.spec.task == study.version.spec.task]
    pilots = possible_pilots(connection, alike).items()
    usual = grid.usual_models(study.version)
    return {
        "typed": typed or {},
        "models": model_names(),
        "ticked_models": typed.get("models", "").splitlines() if typed else usual,
        "pilots": {"": "The task's simulated players"}
        | {slug: f"{slug}: {count:,} real people" for slug, count in pilots},
        "limits": grid,
    }


def start_from_form(
    connection: Connection, study: Study, typed: Mapping[str, str], actor: str
) -> DesignSweep:
    """Raises FieldError, by the names of the form's fields. The empty name is for the whole."""
    rows: dict[str, str] = {}
    for row in _ROWS:
        if (path := typed.get(f"setting-{row}")) in rows:
            raise FieldError(
                {f"setting-{row}": "Another row varies this. Give all its values there."}
            )
        if path:
            rows[path] = f"values-{row}"
        elif typed.get(f"values-{row}"):
            raise FieldError({f"setting-{row}": "Choose the setting that these values are for."})
    if not (models := typed.get("models", "").splitlines()):
        raise FieldError({"models": "Tick at least one model."})
    vary = {path: grid.read_values(typed.get(name, "")) for path, name in rows.items()}
    given = {
        "vary": vary,
        "models": models,
        "people": typed.get("people"),
        "pilot": typed.get("pilot"),
    }
    try:
        try:
            new = grid.NewDesignSweep.model_validate(given)
        except ValidationError as error:
            raise in_plain_words(error) from None
        return start_design_sweep(connection, study=study, new=new, actor=actor)
    except FieldError as error:
        fields = rows | {name: name for name in ("models", "people", "pilot")}
        raise FieldError(
            {fields.get(path, ""): words for path, words in error.problems.items()}
        ) from None
    except YokedError as error:
        raise FieldError({"": str(error)}) from None


def _list_page(
    request: Request,
    connection: Connection,
    study: Study,
    typed: Mapping[str, str] | None = None,
    **context: Any,
) -> Response:
    settings = grid.variable_settings(study.version.task).items()
    return render(
        request,
        "dashboard/design_sweeps.html",
        study=study,
        sweeps=list_design_sweeps(connection, study=study),
        rows=_ROWS,
        settings={"": "Nothing"} | {p: f"{p} (now {grid.value_text(v):.24})" for p, v in settings},
        **people_form(connection, study, typed),
        **context,
    )


@router.get(_PAGE, include_in_schema=False)
def design_sweeps_page(
    _: Viewer, request: Request, study: StudyInPath, connection: Database
) -> Response:
    return _list_page(request, connection, study)


@router.post(_PAGE, include_in_schema=False)
def submit_design_sweep(
    account: Researcher,
    request: Request,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
) -> Response:
    try:
        sweep = start_from_form(connection, study, typed, account.actor)
    except FieldError as error:
        return _list_page(request, connection, study, typed, problems=error.problems, status=422)
    return redirect(request, f"{study_url(study)}/design-sweeps/{sweep.id}")


@router.get(_PAGE + "/{sweep_id}", include_in_schema=False)
def design_sweep_page(
    _: Viewer, request: Request, sweep: SweepInPath, study: StudyInPath
) -> Response:
    return render(
        request,
        "dashboard/design_sweep.html",
        study=study,
        sweep=sweep,
        notices=notices_of(sweep),
        outdated=sweep.outdated_for(study.version),
    )


@router.get(_PAGE + "/{sweep_id}/panels", include_in_schema=False)
def design_sweep_panels(_: Viewer, slug: str, sweep_id: Id, panels: SweepPanels) -> Response:
    figures = f"{_API.format(slug=slug)}/{sweep_id}/figures"
    return json_response(
        panels_payload(panels, download_link=lambda name, suffix: f"{figures}/{name}.{suffix}")
    )


@router.post(_PAGE + "/{sweep_id}/cancel", include_in_schema=False)
def cancel_from_form(
    _: Researcher, request: Request, sweep: SweepInPath, study: StudyInPath, connection: Database
) -> Response:
    stop_sweep(connection, sweep.id)
    return redirect(request, f"{study_url(study)}/design-sweeps/{sweep.id}")


@router.post(_PAGE + "/{sweep_id}/delete", include_in_schema=False)
def delete_from_form(
    _: Researcher, request: Request, sweep: SweepInPath, study: StudyInPath, connection: Database
) -> Response:
    delete_sweep(connection, sweep.id)
    notice = f"Deleted sweep {sweep.id}."
    return redirect(request, f"{study_url(study)}/design-sweeps", notice=notice)


@router.get(_API)
def read_design_sweeps(
    _: Viewer, study: StudyInPath, connection: Database
) -> list[DesignSweepState]:
    return list(map(DesignSweepState.of, list_design_sweeps(connection, study=study)))


@router.post(_API, status_code=201)
def create_design_sweep(
    account: Researcher, new: grid.NewDesignSweep, study: StudyInPath, connection: Database
) -> DesignSweepState:
    """Workers do the simulating. 413 if the sweep is past a limit."""
    sweep = start_design_sweep(connection, study=study, new=new, actor=account.actor)
    return DesignSweepState.of(sweep)


@router.get(_API + "/{sweep_id}")
def read_design_sweep(_: Viewer, sweep: SweepInPath) -> DesignSweepState:
    return DesignSweepState.of(sweep)


@router.get(_API + "/{sweep_id}/panels")
def read_design_panels(_: Viewer, panels: SweepPanels) -> Response:
    """The figures and tables, of the people who have been simulated so far."""
    return json_response(panels_as_data(panels, show_p=True))


@router.post(_API + "/{sweep_id}/cancel")
def cancel_design_sweep(
    _: Researcher, sweep: SweepInPath, study: StudyInPath, connection: Database
) -> DesignSweepState:
    """The people who are simulated stay."""
    stop_sweep(connection, sweep.id)
    return DesignSweepState.of(get_design_sweep(connection, sweep.id, study=study))


@router.delete(_API + "/{sweep_id}", status_code=204)
def remove_design_sweep(_: Researcher, sweep: SweepInPath, connection: Database) -> None:
    delete_sweep(connection, sweep.id)


@router.get(
    _API + "/{sweep_id}/tables/{name}.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
async def download_design_table(
    _: Viewer, slug: str, sweep: SweepInPath, name: TableName, config: ServerConfig, folder: Scratch
) -> Response:
    file = folder / f"{slug}-simulated-sweep-{sweep.id}-{name}.csv"
    await run_in_child_process(write_table, config, slug, sweep.id, name, file)
    return FileResponse(file, media_type="text/csv", filename=file.name)


@router.get(
    _API + "/{sweep_id}/figures/{name}.{file_format}", response_class=Response, responses=PICTURE
)
async def download_design_figure(
    _: Viewer,
    slug: str,
    sweep_id: Id,
    panels: SweepPanels,
    name: str,
    file_format: FigureFormat,
    width_mm: JournalWidth = None,
) -> Response:
    figure, stem = find_figure(panels, name), f"{slug}-simulated-sweep-{sweep_id}"
    return await picture_response(figure, file_format, width_mm, stem=f"{stem}-{figure.name}")
