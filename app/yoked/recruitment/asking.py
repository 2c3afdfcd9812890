"""Remembers what Prolific has been asked to do, since it shows the result only later, or never."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, Engine, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.recruitment import prolific_requests, reconciliations
from yoked.recruitment.prolific_api import RefusedError
from yoked.studies.store import Study

Wish = Literal["approve", "return", "draft"]

_requests = prolific_requests.c


class PastRequests:
    """How long before the last comparison with Prolific each thing was asked for."""

    def __init__(self, connection: Connection, study: Study) -> None:
        compared = select(reconciliations.c.reconciled_at).filter_by(study_id=study.id)
        then = func.coalesce(compared.scalar_subquery(), _requests.asked_at)
        query = select(_requests.digest, (then - _requests.asked_at).label("age"))
        rows = connection.execute(query.where(_requests.study_id == study.id))
        self._ages: dict[bytes, timedelta] = {row.digest: row.age for row in rows}

    def age(self, wish: Wish, subject: str | None = "") -> timedelta | None:
        return self._ages.get(_digest(wish, subject or ""))


@contextmanager
def asking(
    engine: Engine, study: Study, wish: Wish, subjects: Iterable[str] = ("",)
) -> Iterator[None]:
    """The request is on disk before it is sent, and is forgotten only if Prolific refuses it."""
    digests = [_digest(wish, subject) for subject in subjects]
    new = insert(prolific_requests).values([{"study_id": study.id, "digest": d} for d in digests])
    with engine.begin() as connection:
        again = {"asked_at": func.now()}
        connection.execute(new.on_conflict_do_update(prolific_requests.primary_key, set_=again))
    try:
        yield
    except RefusedError:
        with engine.begin() as connection:
            refused = (_requests.study_id == study.id, _requests.digest.in_(digests))
            connection.execute(delete(prolific_requests).where(*refused))
        raise


def forget_requests(connection: Connection, study: Study) -> None:
    connection.execute(delete(prolific_requests).where(_requests.study_id == study.id))


def _digest(wish: Wish, subject: str) -> bytes:
    """No submission's ID is stored, as it may be that of someone who did not consent."""
    return hashlib.sha256(f"{wish} {subject}".encode()).digest()
