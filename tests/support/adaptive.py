"""Adaptive studies, and people who ask for their blocks as a browser does."""

from tests.support.studies import make_study, query
from yoked.tasks.registry import task_class
from yoked.twins.choosing import make_choice

# Three plants a set and four blocks a phase: B's last three blocks begin at these trials.
SMALL = {"blocks_a": 4, "blocks_b": 4, "blocks_retest": 2, "onset_repeats": 0}
STARTS, BLOCK, LEAD = (30, 36, 42), 6, 2


def small_settings(**adaptive):
    usual = {"phases": ["b"], "policy": "random", "block_trials": BLOCK, "lead_trials": LEAD}
    return SMALL | {"adaptive": usual | adaptive}


def adaptive_study(engine, *, fields=None, **adaptive):
    return make_study(engine, settings=small_settings(**adaptive), **fields or {})


def task_with(name, **settings):
    kind = task_class(name)
    return kind(kind.settings_model.model_validate(settings))


def choose_all(engine):
    while make_choice(engine):
        pass


def stored_choices(engine):
    return query(engine, "SELECT * FROM choices ORDER BY session_id, first_trial")


def ask_for_block(person, start):
    """Takes up the choice, if it has been made. Gives the block."""
    reply = person.request("GET", f"/api/session/blocks/{start}")
    block = reply.raise_for_status().json()
    for response in person.responses[start : block["stop"]]:
        response["played_alternative"] = block["chosen"] or 0
    return block


def play_through(person, engine, *, late=()):
    """The worker is in time for every block but those that begin at the `late` trials."""
    sent = 0
    for block in person.start().state["blocks"]:
        person.play(sent, sent := block["due_after"])
        if block["start"] not in late:
            choose_all(engine)
        ask_for_block(person, block["start"])
    person.play(sent).finish().raise_for_status()
    return person
