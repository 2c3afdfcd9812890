"""What the session page shows, whether it is being loaded or brought up to date."""

import math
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
from yoked.sessions.visits import standing_of
from yoked.stats.forecasts import Estimate
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar, SessionData, Summary
from yoked.tasks.terms import glossary, passes_in_words, terms_in
from yoked.tasks.twins import Twin
from yoked.twins.read import read_session


@dataclass(frozen=True)
class MeasureRow:
    name: str
    description: str
    values: list[Scalar]
    """The person's, then each twin's."""
    interval: Estimate | None
    """The person's."""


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
    intervals = _intervals(task, data, person.summary) if data else {}
    rows = [
        MeasureRow(name, field.description or "", values, intervals.get(name))
        for name, field in fields.items()
        for values in [[each.measures.get(name) for each in summaries]]
        if any(value is not None for value in values)
    ]
    labels, shown = _twin_labels(study_twins), [t for t in study_twins if t.key in measured]
    words = [*(labels[key] for key in measured), *(f"{r.name} {r.description}" for r in rows)]
    return {
        "session": session,
        "stage": standing_of(connection, session),
        "data": data,
        "person": person,
        "twins": study_twins,
        "linked": linked_sessions(connection, session),
        "blocks": played_blocks(connection, sessions.c.id == session.id),
        "history": read_history(connection, session),
        "exclusion_reasons": {**EXCLUSION_REASONS, **task.exclusion_reasons},
        "twin_labels": labels,
        "measured_twins": {twin.key: passes_in_words(twin) for twin in shown},
        "measures": rows,
        "measure_terms": terms_in(words, glossary(task, study_twins)),
        "answers": [
            (question, answer, is_free_text([question], question.key, answer))
            for question in closing_questions(session.version)
            if question.key in answers
            for answer in [answers[question.key]]
        ],
    }


def _intervals(task: AnyTask, data: SessionData, stored: Summary) -> dict[str, Estimate]:
    """Only round the very value that is shown, which the worker may be about to replace."""
    found = task.intervals(data.first(task.whole_phase_trials(len(data.trials))))
    return {
        name: estimate
        for name, estimate in found.items()
        if isinstance(value := stored.measures.get(name), float | int)
        and math.isclose(value, estimate.value, abs_tol=1e-3)
    }


def _twin_labels(twins: Sequence[Twin]) -> dict[str, str]:
    """A twin that is trained under several protocols is named with each."""
    protocols = Counter(twin.name for twin in twins)
    return {
        twin.key: twin.label
        + (f", {twin.protocol.replace('_', ' ')}" if protocols[twin.name] > 1 else "")
        for twin in twins
    }
