"""`/healthz`."""

from fastapi import APIRouter
from sqlalchemy import select

from yoked.web.dependencies import Database

router = APIRouter()


@router.get("/healthz", tags=["health"])
def health(connection: Database) -> dict[str, str]:
    """200 when the database answers, 503 when it does not."""
    connection.execute(select(1))
    return {"status": "ok"}
