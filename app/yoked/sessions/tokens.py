"""The secret by which a browser holds a session. Only its digest is stored."""

import hashlib
import secrets

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.sessions import session_tokens, sessions
from yoked.errors import UnknownTokenError
from yoked.sessions.store import Session, find_session


def token_digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def attach_token(connection: Connection, *, session_id: int, token: str) -> None:
    connection.execute(
        insert(session_tokens)
        .values(digest=token_digest(token), session_id=session_id)
        .on_conflict_do_nothing()
    )


def issue_token(connection: Connection, *, session_id: int) -> str:
    """A further token, for a link that a researcher hands out."""
    token = secrets.token_urlsafe(32)
    attach_token(connection, session_id=session_id, token=token)
    return token


def revoke_other_tokens(connection: Connection, *, session_id: int, token: str) -> None:
    others = session_tokens.c.digest != token_digest(token)
    connection.execute(
        delete(session_tokens).where(session_tokens.c.session_id == session_id, others)
    )


def session_link(public_url: str, *, slug: str, token: str) -> str:
    # In the fragment, the token reaches no proxy's log.
    return f"{public_url}/s/{slug}#token={token}"


def find_by_token(connection: Connection, token: str, *, lock: bool = False) -> Session | None:
    owner = select(session_tokens.c.session_id).where(
        session_tokens.c.digest == token_digest(token)
    )
    return find_session(connection, sessions.c.id == owner.scalar_subquery(), lock=lock)


def get_by_token(connection: Connection, token: str, *, lock: bool = False) -> Session:
    if session := find_by_token(connection, token, lock=lock):
        return session
    raise UnknownTokenError("No session has this token.")
