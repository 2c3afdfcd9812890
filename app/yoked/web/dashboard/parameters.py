"""The inputs that several dashboard routes take."""

from typing import Annotated

from fastapi import Depends, Form, Path

from yoked.db.tables.sessions import sessions
from yoked.errors import NotFoundError
from yoked.sessions.store import Session, find_session
from yoked.web.dependencies import Database, StudyInPath

LARGEST_ID = 2**63 - 1
WITHOUT_NUL = r"^[^\x00]*$"
"""For text that goes into a query, since Postgres has no such character."""

Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]


def _finder(*, lock: bool) -> object:
    def find(study: StudyInPath, session_id: Id, connection: Database) -> Session:
        wanted = (sessions.c.id == session_id, sessions.c.study_id == study.id)
        if session := find_session(connection, *wanted, lock=lock):
            return session
        raise NotFoundError("This study has no such session. It may have been deleted.")

    return Depends(find)


SessionInPath = Annotated[Session, _finder(lock=False)]
LockedSession = Annotated[Session, _finder(lock=True)]
