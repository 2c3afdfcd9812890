"""The inputs that several dashboard routes take."""

from typing import Annotated

from fastapi import Depends, Form, Path, Request

from yoked.sessions.store import Session, get_study_session
from yoked.web.dashboard.study_form.fields import tidy
from yoked.web.dependencies import Database, StudyInPath
from yoked.web.repeats import MOST_FORM_PARTS

LARGEST_ID = 2**63 - 1
WITHOUT_NUL = r"^[^\x00]*$"
"""For text that goes into a query, since Postgres has no such character."""

Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]


async def _whole_form(request: Request) -> dict[str, str]:
    form = await request.form(max_fields=MOST_FORM_PARTS)
    return {name: tidy("\n".join(map(str, form.getlist(name)))) for name in form}


WholeForm = Annotated[dict[str, str], Depends(_whole_form)]
"""For a form whose fields are not known in advance. Several values of one name are one a line."""


def _finder(*, lock: bool) -> object:
    def find(study: StudyInPath, session_id: Id, connection: Database) -> Session:
        return get_study_session(connection, study, session_id, lock=lock)

    return Depends(find)


SessionInPath = Annotated[Session, _finder(lock=False)]
LockedSession = Annotated[Session, _finder(lock=True)]
