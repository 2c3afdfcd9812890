"""How long a session may go unheard before it gives up its place."""

from datetime import timedelta

from sqlalchemy import ColumnElement, func

from yoked.db.tables.sessions import sessions
from yoked.sessions.life import DUE, EARLY
from yoked.studies.versions import Version


def is_silent(version: Version) -> ColumnElement[bool]:
    return func.now() - sessions.c.last_seen_at > timedelta(minutes=version.spec.timeout_minutes)


def is_under_way(version: Version) -> ColumnElement[bool]:
    """Not by status alone, so that places are freed while no worker runs. A wait is no silence."""
    return (sessions.c.status == "running") & ~is_silent(version) | EARLY | DUE
