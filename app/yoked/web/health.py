"""`/healthz`."""

from fastapi import APIRouter, HTTPException

from yoked.operations.storage import storage_failure
from yoked.web.access import open_to
from yoked.web.dependencies import Database, ServerConfig

router = APIRouter()


@router.get("/healthz", tags=["health"])
@open_to("anyone")
def health(config: ServerConfig, connection: Database) -> dict[str, str]:
    """200 while trials can be stored. Otherwise 503, with the cause."""
    if failure := storage_failure(config, connection):
        raise HTTPException(503, failure)
    return {"status": "ok"}
