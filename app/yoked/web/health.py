"""`/healthz`."""

from fastapi import APIRouter
from sqlalchemy import select

from yoked.web.access import open_to
from yoked.web.dependencies import Database

router = APIRouter()


@router.get("/healthz", tags=["health"])
@open_to("anyone")
def health(connection: Database) -> dict[str, str]:
    """200 when the database answers, 503 when it does not."""
    connection.execute(select(1))
    return {"status": "ok"}
