"""People who take part in an uploaded experiment, over HTTP or in a browser."""

import json

from tests.support.browser_participant import Participant
from tests.support.studies import Person


class Guest(Person):
    """Does over HTTP what the page around an experiment's frame does."""

    def begin(self):
        """A page load, up to the leave to begin. `run_state` has the answer."""
        if not self.request("GET", "/api/session").is_success:
            self.consent().raise_for_status()
        self.post("runs").raise_for_status()
        self.answer_checks().raise_for_status()
        self.run = self.state["run"]
        self.run_state = self.post("experiment", {"run": self.run}).raise_for_status().json()
        self.next = self.run_state["next_trial"]
        return self

    def as_trials(self, rows):
        first, self.next = self.next, self.next + len(rows)
        return [
            {"trial_index": index, "run": self.run, "data": json.dumps(row)}
            for index, row in enumerate(rows, first)
        ]

    def record(self, *rows):
        assert self.send(*self.as_trials(rows)).json()["set_aside"] == 0
        return self

    def end(self):
        ended = {"run": self.run, "number": 0, "name": "ended", "at_ms": 1, "value": self.next}
        self.send(events=[ended]).raise_for_status()
        return self.post("finish", {"answers": {}})

    def go_through(self, rows):
        self.begin().record(*rows).end().raise_for_status()
        return self


class Visitor(Participant):
    @property
    def frame(self):
        return self.page.frame_locator("iframe")

    def enter(self):
        self.open().sees("consent").press("consent_agree")
        return self.start()

    def start(self):
        self.sees("ready").press("ready_start")
        return self

    def answer(self, words, key):
        """Once the experiment shows these words."""
        self.frame.get_by_text(words, exact=True).wait_for()
        self.page.keyboard.press(key)
        return self
