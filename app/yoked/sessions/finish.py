"""Ends a session, once everything is stored."""

from collections.abc import Mapping

from sqlalchemy import Connection, func, insert

from yoked.db.queue import Lane, mark_due
from yoked.db.tables.sessions import questionnaires
from yoked.errors import ConflictError, FieldError, GoneError
from yoked.sessions.life import TAKES_NEW_TRIALS, move
from yoked.sessions.messages import Question
from yoked.sessions.open_ended import require_ended
from yoked.sessions.script import closing_questions
from yoked.sessions.store import Session
from yoked.sessions.visits import end_visit_if_done, missing_trials

Answer = str | int | None


def finish(
    connection: Connection,
    *,
    session: Session,
    answers: Mapping[str, Answer],
    visit: int | None = None,
) -> bool:
    """Ends a locked session's visit, and with its last the session. A repeat gives False."""
    if session.status in ("finished", "waiting"):
        return False
    if session.status == "withdrawn":
        raise GoneError("This session was withdrawn, and its data were erased.")
    if visit is not None and visit < session.visit:
        return False
    if session.status not in TAKES_NEW_TRIALS:
        raise ConflictError(f"A session that is {session.status} cannot finish.")
    if end_visit_if_done(connection, session):
        return True
    if session.task.open_ended:
        require_ended(connection, session)
    elif missing := missing_trials(connection, session):
        raise ConflictError(f"{missing} trials have not arrived yet. Send them first.")
    checked = _checked_answers(session, answers)
    connection.execute(insert(questionnaires).values(session_id=session.id, answers=checked))
    move(connection, session, "finished", finished_at=func.now(), last_seen_at=func.now())
    mark_due(connection, Lane.MEASURES, [session.id])
    return True


def _checked_answers(session: Session, answers: Mapping[str, Answer]) -> dict[str, Answer]:
    questions = closing_questions(session.version)
    checked = {q.key: None if answers.get(q.key) == "" else answers.get(q.key) for q in questions}
    problems = dict.fromkeys(answers.keys() - checked.keys(), "There is no such question.")
    for question in questions:
        if problem := _problem(question, checked[question.key]):
            problems[question.key] = problem
    if problems:
        raise FieldError(problems)
    return checked


def _problem(question: Question, answer: Answer) -> str | None:
    if answer is None:
        return "An answer is needed." if question.required else None
    if question.type == "choice":
        return None if answer in question.options else "This is not one of the options."
    if question.type == "text":
        return None if isinstance(answer, str) else "Text is needed."
    lowest = -(10**9) if question.minimum is None else question.minimum
    highest = 10**9 if question.maximum is None else question.maximum
    if isinstance(answer, int) and lowest <= answer <= highest:
        return None
    return f"A whole number from {lowest} to {highest} is needed."
