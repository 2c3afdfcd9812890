"""The warning that every dashboard page shows while storage or the worker has a problem."""

from fastapi import APIRouter

from yoked.operations.storage import storage_problem
from yoked.operations.worker_status import worker_problem
from yoked.web.access import Viewer
from yoked.web.dependencies import Database, ServerConfig

router = APIRouter(tags=["health"])


@router.get("/api/worker")
def worker_health(_: Viewer, config: ServerConfig, connection: Database) -> dict[str, str | None]:
    """`problem` is null while there is room for trials, and a worker runs and keeps up."""
    return {"problem": storage_problem(config, connection) or worker_problem(connection)}
