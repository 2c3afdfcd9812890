"""The worker's ways of saving work in a crowd must change no result."""

import numpy as np
import polars as pl
import pytest
from sqlalchemy import text

from tests.models.support import TASKS, session_of
from tests.support.studies import Person, make_study, query
from yoked.analysis import training
from yoked.analysis.kept import Kept
from yoked.analysis.training import Excerpt, follow_together, train
from yoked.db.queue import Lane
from yoked.models.registry import LIBRARY
from yoked.twins import derive
from yoked.twins.advance import advance_lane
from yoked.twins.derive import RecentTrials
from yoked.twins.read import read_session


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setattr(training, "_kept", Kept(most=9, most_mb=99))


def same_answers(one, other):
    assert (one.trials_seen, list(one.answers)) == (other.trials_seen, list(other.answers))
    np.testing.assert_array_equal(list(one.answers.values()), list(other.answers.values()))


def together(task, twin, sessions, spans):
    table = pl.concat(sessions[n].trials[span.start : span.stop] for n, span in spans.items())
    rows = np.cumsum([0, *map(len, spans.values())]).tolist()
    excerpts = {
        n: Excerpt(sessions[n].participant, sessions[n].seed, span, row)
        for (n, span), row in zip(spans.items(), rows, strict=False)
    }
    return follow_together(task, twin, table, excerpts)


@pytest.mark.parametrize("model", LIBRARY)
@pytest.mark.parametrize("name", TASKS)
def test_twins_that_go_on_together_answer_exactly_as_they_would_alone(name, model):
    task, random = TASKS[name], np.random.default_rng(0)
    twin, last = task.twins({"own": {"model": model}})[-1], task.phase_ends()[-1] - 1
    sessions = {n: session_of(name, seed=n) for n in (1, 2, 3)}
    # The last ones are no lessons, or teach nothing.
    seen = {1: 1, 2: 110, 3: last - 30}
    for n, session in sessions.items():
        assert train(task, twin, session.first(seen[n]), summarise=False, kept_as=n).is_sound
    for _ in range(10):
        spans = {n: range(at - 1, at + int(random.integers(1, 4))) for n, at in seen.items()}
        records, seen = together(task, twin, sessions, spans), {n: spans[n].stop for n in spans}
        assert records.keys() == sessions.keys()
    for n, session in sessions.items():
        same_answers(records[n], train(task, twin, session.first(seen[n]), summarise=False))


def test_a_twin_that_lacks_earlier_trials_or_runs_away_is_left_to_be_trained_alone():
    task, sessions = TASKS["plants"], {n: session_of("plants", seed=n) for n in (1, 2, 3)}
    twin = task.twins({})[0]
    for n, seen in ((1, 11), (2, 10)):
        train(task, twin, sessions[n].first(seen), summarise=False, kept_as=n)
    assert list(together(task, twin, sessions, dict.fromkeys(sessions, range(10, 15)))) == [1]
    wild = task.twins({"live": {"learning_rate": 1, "init_scale": 10}})[0]
    assert train(task, wild, sessions[1].first(1), summarise=False, kept_as=1).is_sound
    assert together(task, wild, sessions, {1: range(99)}) == {}
    assert train(task, wild, sessions[1].first(99), summarise=False, kept_as=1).diverged


def assert_live_twin_is_as_if_trained_afresh(engine, person):
    session = person.session(engine)
    with engine.connect() as connection:
        data, stored, [live, *_] = read_session(connection, session)
    same_answers(stored.twins[live.key], train(session.task, live, data, summarise=False))


@pytest.mark.parametrize("task", TASKS)
def test_a_crowd_is_followed_from_its_latest_trials_alone(engine, client, monkeypatch, task):
    study, recent = make_study(engine, task=task, short=False), RecentTrials()
    people = {at: Person(client, study, seed=at).start().play(0, at) for at in (1, 29, 62)}
    advance_lane(engine, Lane.LIVE, recent)
    monkeypatch.delattr(derive, "load_session_data")
    for step in range(0, 6, 2):
        for at, person in people.items():
            # The last of these lies beyond a gap until the next step.
            person.send(
                *person.responses[at + step : at + step + 2], person.responses[at + step + 3]
            )
        assert advance_lane(engine, Lane.LIVE, recent) == len(people)
        for person in people.values():
            assert_live_twin_is_as_if_trained_afresh(engine, person)


def test_a_twin_that_is_ahead_of_its_trials_gives_no_other_the_wrong_ones(engine, client):
    study, recent = make_study(engine, task="seeds", short=False), RecentTrials()
    people = [Person(client, study, seed=seed).start().play(0, 40) for seed in range(3)]
    advance_lane(engine, Lane.LIVE, recent)
    lost = people[0].session(engine).id
    query(engine, "DELETE FROM trials WHERE session_id = :id AND trial_index = 30", id=lost)
    query(engine, "UPDATE sessions SET trials_stored = 39 WHERE id = :id", id=lost)
    for person in people:
        person.play(40, 43)
    advance_lane(engine, Lane.LIVE, recent)
    for person in people[1:]:
        assert_live_twin_is_as_if_trained_afresh(engine, person)


def test_two_workers_can_take_turns_with_one_session(engine, client, monkeypatch):
    person = Person(client, make_study(engine, short=False)).start()
    workers = [(Kept(most=9, most_mb=99), RecentTrials()) for _ in range(2)]
    for trial, turn in enumerate([0, 0, 1, 0, 1, 1, 1, 0, 0]):
        monkeypatch.setattr(training, "_kept", workers[turn][0])
        person.play(trial, trial + 1)
        advance_lane(engine, Lane.LIVE, workers[turn][1])
        assert_live_twin_is_as_if_trained_afresh(engine, person)


def test_trials_add_no_marks_to_one_that_waits_but_do_to_one_that_is_in_hand(engine, client):
    person = Person(client, make_study(engine, short=False)).start().play(0, 120)

    def marks_after(trial):
        person.play(trial, trial + 1)
        advance_lane(engine, Lane.LIVE)
        return len(query(engine, "SELECT 1 FROM due WHERE lane = 'PHASE'"))

    assert [marks_after(trial) for trial in (120, 121, 122)] == [1, 1, 1]
    with engine.begin() as background:
        background.execute(text("SELECT FROM due WHERE lane = 'PHASE' FOR UPDATE"))
        assert marks_after(123) == 2
