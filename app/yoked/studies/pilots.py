"""The studies that a new server starts with."""

from sqlalchemy import Connection

from yoked.accounts.audit import read_audit_log
from yoked.db.locks import lock
from yoked.studies.store import create_study, list_studies, unusable_studies
from yoked.studies.validation import parse_spec
from yoked.tasks.registry import task_classes

PILOT_CONSENT = """\
This is a **pilot**, for trying out the software. It is not research, and it is not paid.

Your responses and their timing are stored on this server, where its researchers can see them.
You can stop at any time, and withdraw to have your responses erased.
"""


def pilot_slug(task_name: str) -> str:
    return f"{task_name}-pilot"


def add_pilots(connection: Connection, *, local: bool) -> None:
    """One for each task, if there never was a study. Anyone could guess a public server's."""
    lock(connection, "pilots")
    if (
        list_studies(connection)
        or unusable_studies(connection)
        or read_audit_log(connection, limit=1, action="deletion")
    ):
        return
    for task in task_classes():
        document = {
            "slug": pilot_slug(task.name),
            "title": task.title,
            "task": task.name,
            "consent": PILOT_CONSENT,
        }
        create_study(connection, spec=parse_spec(document), status="open" if local else "draft")
