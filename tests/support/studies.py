"""Studies, and people who take part in them over HTTP."""

import secrets
from itertools import count

import numpy as np
from sqlalchemy import text

from yoked.analysis.players import simulate
from yoked.db.queue import Lane
from yoked.sessions.messages import MAX_BATCH
from yoked.sessions.simulated import start_simulated
from yoked.sessions.tokens import get_by_token
from yoked.studies.store import create_study
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.factors import arms_of
from yoked.twins.advance import advance_lane


def make_study(engine, *, task="plants", short=True, status="open", settings=None, **fields):
    """An open study called `study`, with the task's shortened settings unless `short` is off."""
    document = {"slug": "study", "title": "A study", "task": task, "consent": "I agree.", **fields}
    base = (
        bind_task(parse_spec(document | {"factors": {}, "targets": {}}))
        .shortened()
        .settings.model_dump(mode="json")
    )
    document["settings"] = (base if short else {}) | (settings or {})
    with engine.begin() as connection:
        return create_study(connection, spec=parse_spec(document), status=status)


def catch_up(engine, *, fitted=False):
    """Do the worker's part, here and now."""
    lanes = [lane for lane in Lane if fitted or lane is not Lane.FIT]
    while sum(advance_lane(engine, lane) for lane in lanes):
        pass


def query(engine, sql, **parameters):
    with engine.begin() as connection:
        result = connection.execute(text(sql), parameters)
        return result.all() if result.returns_rows else []


class Person:
    """Does what a browser does. `client` is any httpx client for the server."""

    def __init__(self, client, study, *, link=None, token=None, seed=0):
        self.client, self.study, self.link, self.seed = client, study, link or {}, seed
        self.task = study.version.task
        self.token = token or secrets.token_urlsafe(32)
        self.state = None

    @classmethod
    def simulated(cls, engine, client, study, **options):
        with engine.begin() as connection:
            ticket = start_simulated(connection, study=study)
        return cls(client, study, token=ticket.token, **options)

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        reply = self.client.request(method, path, json=body, headers=headers)
        if reply.is_success and "status" in reply.json():
            self.state = reply.json()
        return reply

    def post(self, path, body=None):
        return self.request("POST", f"/api/session/{path}", body)

    def consent(self, **changes):
        body = {"token": self.token, "link": self.link, "version": self.study.version.number}
        return self.request("POST", f"/api/studies/{self.study.slug}/sessions", body | changes)

    def answer_checks(self, *, attempt=1, rightly=True):
        answers = {check.key: check.correct if rightly else None for check in self.task.checks}
        return self.post("checks", {"attempt": attempt, "answers": answers})

    def start(self):
        """Consent, pass the checks, and think of an answer to every trial."""
        if not self.request("GET", "/api/session").is_success:
            self.consent().raise_for_status()
        if self.state["status"] == "started":
            self.post("runs").raise_for_status()
            self.answer_checks().raise_for_status()
        if steps := self.state["steps"]:
            self.task = self.arm_shown()
            plays = (
                simulate(self.task, steps, np.random.default_rng([self.seed, n])) for n in count()
            )
            whole = next(play for play in plays if len(play.responses) == len(steps))
            self.responses = [response.model_dump(mode="json") for response in whole.responses]
            self.answers = dict(whole.answers)
        return self

    def arm_shown(self):
        """With factors, one of the arms that the browser could be in."""
        arms = list(arms_of(self.study.version.task).values())
        if self.state["kind"] == "preview":
            arms += [arm.shortened() for arm in arms]
        briefed = [arm for arm in arms if arm.briefing() == self.state["script"]["briefing"]]
        return next((a for a in briefed if a.phase_ends()[-1] == len(self.state["steps"])), arms[0])

    def send(self, *trials, events=()):
        return self.post("trials", {"trials": list(trials), "events": list(events)})

    def play(self, start=0, stop=None):
        responses = self.responses[start:stop]
        for first in range(0, len(responses), MAX_BATCH):
            self.send(*responses[first : first + MAX_BATCH]).raise_for_status()
        return self

    def finish(self, **answers):
        return self.post("finish", {"answers": self.answers | answers})

    def complete(self, **answers):
        self.start().play().finish(**answers).raise_for_status()
        return self

    def session(self, engine):
        with engine.connect() as connection:
            return get_by_token(connection, self.token)
