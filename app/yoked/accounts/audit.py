"""Who did what. Entries are only ever added."""

import os
import pwd
from collections.abc import Sequence
from typing import Any, Literal, get_args

from sqlalchemy import Connection, Row, insert, select

from yoked.db.tables.accounts import audit_log

Action = Literal[
    "export",
    "import",
    "erasure",
    "deletion",
    "payment",
    "edit",
    "status",
    "override",
    "session",
    "account",
    "p_values",
    "restore",
]
ACTIONS: tuple[Action, ...] = get_args(Action)


def audit(
    connection: Connection, *, actor: str, action: Action, detail: str, study: str | None = None
) -> None:
    """`study` is a slug. Erasure does not reach the log, so keep identifiers out of `detail`."""
    detail = detail.replace("\0", "")
    connection.execute(
        insert(audit_log).values(actor=actor, action=action, study=study, detail=detail)
    )


def command_line_actor() -> str:
    try:
        return f"command line ({pwd.getpwuid(os.getuid()).pw_name})"
    except KeyError:  # A container may run as a user who has no name.
        return "command line"


def read_audit_log(
    connection: Connection,
    *,
    limit: int,
    action: Action | None = None,
    study: str | None = None,
    before_id: int | None = None,
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Newest first."""
    query = select(audit_log).order_by(audit_log.c.id.desc()).limit(limit)
    if action:
        query = query.where(audit_log.c.action == action)
    if study:
        query = query.where(audit_log.c.study == study)
    if before_id:
        query = query.where(audit_log.c.id < before_id)
    return connection.execute(query).all()
