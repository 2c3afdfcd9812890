"""An experimenter who starts sessions, and what a lab's page logs."""

from tests.support.dashboard import STUDY
from tests.support.studies import Person
from yoked.sessions.lab import start_lab_session
from yoked.sessions.tokens import issue_token

LAB = f"{STUDY}/lab"


def start_in_lab(engine, client, study, code="S01", condition=None):
    """Someone whose session has been started, and who has not consented yet."""
    with engine.begin() as connection:
        session = start_lab_session(connection, study=study, subject_code=code, condition=condition)
        return Person(client, study, token=issue_token(connection, session_id=session.id))


def admitted(person):
    person.post("consent", {"agreed": True}).raise_for_status()
    return person.start()


def logged(run, origin_ms, *marks):
    """The events of one page load. Each mark is a name, a trial and a time."""
    clock = {"name": "clock_origin", "at_ms": 0, "value": origin_ms}
    rows = [{"name": f"mark_{name}", "trial_index": i, "at_ms": ms} for name, i, ms in marks]
    return [row | {"run": run, "number": number} for number, row in enumerate([clock, *rows])]
