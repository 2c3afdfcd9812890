"""A running server with a plant study, people to play it, and what the database then holds."""

from contextlib import closing

import httpx
import pytest

from tests.support.browser_plants import PlantPlayer
from tests.support.rig import TLS
from tests.support.studies import Person, make_study, query

OUTCOMES = ("no_consent", "failed_comprehension", "unsuitable_device", "study_full", "withdrawn")
CODES = {"finished": "DONE"} | {outcome: outcome.upper() for outcome in OUTCOMES}
SHORT_DIAL_TRIALS = 30
SHORT_TRIALS = 36


def prolific_link(person="5f1a", submission="9c2e"):
    return {"PROLIFIC_PID": person, "SESSION_ID": submission, "STUDY_ID": "77"}


class Lab:
    def __init__(self, engine, server, client, new_browser):
        self.engine, self.server, self.client = engine, server, client
        self.new_browser = new_browser

    def open_study(self, *, recruiter="open", settings=None, **fields):
        """Short unless `short=False`, and with no pause for feedback unless one is set."""
        self.study = make_study(
            self.engine,
            recruiter={"name": recruiter, "codes": CODES},
            settings={"feedback_ms": 0} | (settings or {}),
            **fields,
        )
        return self

    def visitor(self, browser=None, *, link=None, **device):
        """A new tab, in a new browser unless one is given. It has not opened the link yet."""
        browser = browser or self.new_browser(**device)
        return PlantPlayer(browser, self.server, self.study, link=link)

    def person(self, **options):
        """Someone who plays over HTTP."""
        return Person(self.client, self.study, **options)

    def player(self, *, at=0, link=None, **device):
        """Someone at a browser who has just been shown trial `at`."""
        person = self.person(link=link).start().play(0, at)
        return self.visitor(link=link, **device).take_over(person)

    def sessions(self):
        return query(self.engine, "SELECT * FROM sessions ORDER BY id")

    def session(self):
        (only,) = self.sessions()
        return only

    def trials(self):
        rows = query(self.engine, "SELECT data FROM trials ORDER BY session_id, trial_index")
        return [row.data for row in rows]

    def trial_indices(self):
        return [trial["trial_index"] for trial in self.trials()]

    def events(self, name):
        return query(self.engine, "SELECT * FROM events WHERE name = :name ORDER BY run", name=name)

    def set_aside(self):
        return query(self.engine, "SELECT * FROM set_aside ORDER BY trial_index")

    def answers(self):
        return [row.answers for row in query(self.engine, "SELECT answers FROM questionnaires")]


@pytest.fixture
def lab(engine, server, new_browser):
    with closing(httpx.Client(base_url=server, timeout=60, trust_env=False, verify=TLS)) as client:
        yield Lab(engine, server, client, new_browser)
