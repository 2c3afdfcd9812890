"""The pages on which sweeps are started and seen."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import Connection

from yoked.analysis import grid as grids
from yoked.analysis.grid_view import choose_view
from yoked.errors import FieldError, YokedError
from yoked.reports.markup import panels_payload
from yoked.reports.scope import choose_scope
from yoked.studies.store import Study
from yoked.sweeps.files import stored_panel
from yoked.sweeps.store import (
    delete_sweep,
    list_sweeps,
    start_sweep,
    stop_sweep,
    sweepable_sessions,
)
from yoked.sweeps.wording import sample_in_words, sample_notices
from yoked.tasks.records import Json
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.sweep_api import SweepInPath
from yoked.web.dependencies import Database, ServerConfig, StudyInPath
from yoked.web.offload import run_in_child_process
from yoked.web.templating import templates

router = APIRouter(prefix="/admin/studies/{slug}/sweeps", include_in_schema=False)

templates.env.filters.update(
    level=grids.level_text, sample_in_words=sample_in_words, sample_notices=sample_notices
)


async def _typed(request: Request) -> dict[str, str]:
    """The form's fields depend on the twin."""
    return {name: text for name, text in (await request.form()).items() if isinstance(text, str)}


@router.get("")
def sweeps_page(
    _: Viewer,
    request: Request,
    study: StudyInPath,
    connection: Database,
    design: str = "",
    twin: str = "",
) -> Response:
    return _list_page(request, connection, study, design=design, twin=twin, typed=None)


@router.post("")
def start(
    account: Researcher,
    request: Request,
    typed: Annotated[dict[str, str], Depends(_typed)],
    study: StudyInPath,
    connection: Database,
) -> Response:
    design, twin = typed.get("design", ""), typed.get("twin", "")
    try:
        settings = grids.make_grid(
            study.version.task, study.version.twins, twin=twin or None, levels={}
        ).levels
        sweep = start_sweep(
            connection,
            study=study,
            design=design,
            twin=twin or None,
            levels={name: grids.split_levels(typed.get(name, "")) for name in settings},
            actor=account.actor,
        )
    except YokedError as error:
        problems = error.problems if isinstance(error, FieldError) else {"": str(error)}
        context = {"typed": typed, "problems": problems, "status": 422}
        return _list_page(request, connection, study, design=design, twin=twin, **context)
    return redirect(request, f"{study_url(study)}/sweeps/{sweep.id}")


def _list_page(
    request: Request,
    connection: Connection,
    study: Study,
    *,
    design: str,
    twin: str,
    **context: Any,
) -> Response:
    scope = choose_scope(connection, study=study, design=design, exclusions=True)
    task, twins = scope.design.versions[-1].task, study.version.twins
    task.require_lessons()
    choices = grids.sweepable(task, twins)
    chosen = next((each for each in choices if twin in (each.key, each.name)), choices[0])
    try:
        grid, unusable = grids.make_grid(task, twins, twin=chosen.key, levels=None), None
    except YokedError as error:
        grid, unusable = None, str(error)
    return render(
        request,
        "dashboard/sweeps.html",
        study=study,
        scope=scope,
        twins=choices,
        chosen=chosen,
        grid=grid,
        unusable=unusable,
        sessions=len(sweepable_sessions(connection, scope)),
        sweeps=list_sweeps(connection, study=study),
        limits=grids,
        **context,
    )


@router.get("/{sweep_id}")
def sweep_page(_: Viewer, request: Request, sweep: SweepInPath, study: StudyInPath) -> Response:
    view = choose_view(sweep.grid, request.query_params)
    return render(request, "dashboard/sweep.html", study=study, sweep=sweep, view=view)


@router.get("/{sweep_id}/panels")
async def sweep_panels(
    _: Viewer, request: Request, slug: str, sweep: SweepInPath, config: ServerConfig
) -> Json:
    panel = await run_in_child_process(stored_panel, config, sweep.id, dict(request.query_params))
    figures, query = f"/api/studies/{slug}/sweeps/{sweep.id}/figures", request.url.query
    return panels_payload(
        [panel], download_link=lambda name, suffix: f"{figures}/{name}.{suffix}?{query}"
    )


@router.post("/{sweep_id}/cancel")
def cancel(
    _: Researcher, request: Request, sweep: SweepInPath, study: StudyInPath, connection: Database
) -> Response:
    stop_sweep(connection, sweep.id)
    return redirect(request, f"{study_url(study)}/sweeps/{sweep.id}")


@router.post("/{sweep_id}/delete")
def delete(
    _: Researcher, request: Request, sweep: SweepInPath, study: StudyInPath, connection: Database
) -> Response:
    delete_sweep(connection, sweep.id)
    return redirect(request, f"{study_url(study)}/sweeps", notice=f"Deleted sweep {sweep.id}.")
