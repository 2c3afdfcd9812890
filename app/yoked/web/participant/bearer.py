"""A participant's requests carry their session's token."""

from typing import Annotated

from fastapi import Depends, Request

from yoked.errors import UnknownTokenError
from yoked.sessions.store import Session
from yoked.sessions.tokens import get_by_token
from yoked.web.access import bearer_token
from yoked.web.dependencies import Database


async def session_token(request: Request) -> str:
    if not (token := bearer_token(request)):
        raise UnknownTokenError("Send the session's token as `Authorization: Bearer TOKEN`.")
    return token


def _locked_session(token: Annotated[str, Depends(session_token)], connection: Database) -> Session:
    return get_by_token(connection, token, lock=True)


OwnSession = Annotated[Session, Depends(_locked_session)]
