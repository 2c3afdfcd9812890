"""How each of a study's twins is getting on."""

from collections.abc import Iterator

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, select

from yoked.analysis.settings import MOST_LIVE_SECONDS, estimated_seconds
from yoked.db.queue import Lane
from yoked.db.tables.derived import fits, twins
from yoked.db.tables.sessions import sessions
from yoked.models.contract import Setting
from yoked.studies.store import Study
from yoked.twins.backlog import mark_overlooked, wanted_twins


class TwinStatus(BaseModel):
    name: str
    protocol: str
    model: str
    settings: dict[str, Setting] = Field(description="Those left out have the model's defaults.")
    added: bool = Field(description="By the study, rather than by its task.")
    follows: str = Field(description="`trial` or `phase`: what it keeps up with.")
    live: bool = Field(description="False if it is trained in the background.")
    seconds_per_trial: float | None = Field(description="As estimated or, for a lab's, measured.")
    trained: int = Field(description="Sessions that have it, of any kind, finished or not.")
    diverged: int
    failed: int
    error: str | None = Field(description="The latest failure.")


def twin_statuses(connection: Connection, study: Study) -> Iterator[TwinStatus]:
    failed = twins.c.error.is_not(None)
    query = (
        select(
            twins.c.key,
            twins.c.digest,
            func.count().filter(~failed, ~twins.c.diverged).label("trained"),
            func.count().filter(twins.c.diverged).label("diverged"),
            func.count().filter(failed).label("failed"),
            func.percentile_cont(0.5).within_group(twins.c.seconds_per_trial).label("seconds"),
        )
        .join(sessions)
        .where(sessions.c.study_id == study.id)
    )
    rows = connection.execute(query.group_by(twins.c.key, twins.c.digest))
    counts, task = {(row.key, row.digest): row._asdict() for row in rows}, study.version.task
    for twin, digest, lane in wanted_twins(task, study.version.twins):
        own = {"trained": 0, "diverged": 0, "failed": 0} | counts.get((twin.key, digest), {})
        seconds = estimated_seconds(task, twin) or own.get("seconds")
        errors = query.with_only_columns(twins.c.error).where(twins.c.digest == digest, failed)
        latest = errors.where(twins.c.key == twin.key).order_by(twins.c.trained_at.desc()).limit(1)
        yield TwinStatus(
            **{name: getattr(twin, name) for name in ("name", "protocol", "model", "added")},
            **{name: own[name] for name in ("trained", "diverged", "failed")},
            settings={} if twin.fitted else dict(twin.settings),
            follows=twin.pace,
            live=lane in (Lane.LIVE, Lane.LAB) and (seconds or 0) <= MOST_LIVE_SECONDS,
            seconds_per_trial=seconds if twin.pace == "trial" else None,
            error=connection.scalar(latest) if own["failed"] else None,
        )


def try_again(connection: Connection, *, study: Study) -> None:
    """Forgets the study's failed twins, so that they are trained anew."""
    own = (twins.c.session_id == sessions.c.id, sessions.c.study_id == study.id)
    connection.execute(delete(twins).where(*own, twins.c.error.is_not(None)))
    # A lab's model may have failed in the comparison for the same reason.
    theirs = (fits.c.session_id == sessions.c.id, sessions.c.study_id == study.id)
    connection.execute(delete(fits).where(*theirs, fits.c.model != ""))
    mark_overlooked(connection, study=study)
