"""The warning that every dashboard page shows while the worker is down or behind."""

from fastapi import APIRouter

from yoked.operations.worker_status import worker_problem
from yoked.web.access import Viewer
from yoked.web.dependencies import Database

router = APIRouter(tags=["health"])


@router.get("/api/worker")
def worker_health(_: Viewer, connection: Database) -> dict[str, str | None]:
    """`problem` is null while a worker runs and live twins are level."""
    return {"problem": worker_problem(connection)}
