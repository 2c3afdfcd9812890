"""What the session page shows, whether it is being loaded or brought up to date."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from yoked.db.tables.sessions import sessions
from yoked.sessions.donors import linked_sessions
from yoked.sessions.free_text import is_free_text
from yoked.sessions.history import read_history
from yoked.sessions.life import EXCLUSION_REASONS
from yoked.sessions.played_blocks import played_blocks
from yoked.sessions.script import closing_questions
from yoked.sessions.store import Session
from yoked.sessions.visits import run_state_of
from yoked.tasks.records import Scalar
from yoked.tasks.twins import Twin
from yoked.twins.read import read_session


@dataclass(frozen=True)
class MeasureRow:
    name: str
    description: str
    values: list[Scalar]
    """The person's, then each twin's."""


def session_context(connection: Connection, session: Session) -> dict[str, Any]:
    task, (data, person, study_twins) = session.task, read_session(connection, session)
    answers = data.answers if data else {}
    records = {twin.key: person.twins.get(twin.key) for twin in study_twins if not twin.fitted}
    measured = {
        key: each.summary for key, each in records.items() if each and each.summary.measures
    }
    summaries = [person.summary, *measured.values()]
    fields = {
        name: field
        for model in (task.measures_model, task.twin_measures_model)
        for name, field in model.model_fields.items()
    }
    rows = [
        MeasureRow(name, field.description or "", [each.measures.get(name) for each in summaries])
        for name, field in fields.items()
    ]
    return {
        "session": session,
        "stage": run_state_of(connection, session),
        "data": data,
        "person": person,
        "twins": study_twins,
        "linked": linked_sessions(connection, session),
        "blocks": played_blocks(connection, sessions.c.id == session.id),
        "history": read_history(connection, session),
        "exclusion_reasons": {**EXCLUSION_REASONS, **task.exclusion_reasons},
        "twin_labels": _twin_labels(study_twins),
        "measured_twins": list(measured),
        "measures": [row for row in rows if any(value is not None for value in row.values)],
        "answers": [
            (question, answer, is_free_text([question], question.key, answer))
            for question in closing_questions(session.version)
            if question.key in answers
            for answer in [answers[question.key]]
        ],
    }


def _twin_labels(twins: Sequence[Twin]) -> dict[str, str]:
    """A twin that is trained under several protocols is named with each."""
    protocols = Counter(twin.name for twin in twins)
    return {
        twin.key: twin.label
        + (f", {twin.protocol.replace('_', ' ')}" if protocols[twin.name] > 1 else "")
        for twin in twins
    }
