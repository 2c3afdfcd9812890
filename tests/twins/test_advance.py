import pytest

from tests.support.rig import wait_until
from tests.support.studies import Person, catch_up, make_study, query
from yoked.analysis import training
from yoked.db.queue import Lane
from yoked.jobs.upkeep import search_for_overlooked
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.registry import task_classes
from yoked.twins.advance import advance_lane
from yoked.twins.backlog import MAX_FAILURES
from yoked.twins.derive import RecentTrials


def trials_seen(engine):
    return dict(query(engine, "SELECT key, trials_seen FROM twins WHERE key NOT LIKE 'fitted%'"))


def everything(engine):
    return [
        query(engine, "SELECT key, trials_seen, measures, detail FROM twins ORDER BY 1"),
        query(engine, "SELECT key, answers, later_answers FROM twins ORDER BY 1"),
        query(engine, "SELECT trials_seen, final, flags, measures, detail FROM assessments"),
    ]


def rebuild(engine):
    search_for_overlooked(engine)
    catch_up(engine, fitted=True)


def test_live_follows_each_trial_and_the_others_each_phase(engine, client):
    person = Person(client, make_study(engine, short=False)).start().play(0, 119)
    catch_up(engine)
    assert trials_seen(engine) == {"live/as_seen": 119}
    person.play(119, 125)
    catch_up(engine)
    many_passes = ("rich/as_seen", "rich/published", "lazy/as_seen", "lazy/published")
    assert trials_seen(engine) == {"live/as_seen": 125} | dict.fromkeys(many_passes, 120)


def test_the_live_lane_leaves_slow_twins_to_the_others(engine, client):
    Person(client, make_study(engine)).complete()
    advance_lane(engine, Lane.LIVE)
    assert list(trials_seen(engine)) == ["live/as_seen"]


def test_a_twin_waits_at_a_gap(engine, client):
    person = Person(client, make_study(engine)).start().play(0, 3).play(5, 9)
    recent = RecentTrials()
    advance_lane(engine, Lane.LIVE, recent)
    assert trials_seen(engine) == {"live/as_seen": 3}
    person.play(3, 5)
    advance_lane(engine, Lane.LIVE, recent)
    assert trials_seen(engine) == {"live/as_seen": 9}


@pytest.mark.parametrize("task", [task.name for task in task_classes()])
@pytest.mark.parametrize("unplayed", [0, 3])
def test_twins_grown_bit_by_bit_equal_twins_rebuilt(engine, client, task, unplayed):
    person = Person(client, make_study(engine, task=task)).start()
    stop, recent = len(person.responses) - unplayed, RecentTrials()
    for start in range(0, stop, 7):
        person.play(start, min(start + 7, stop))
        advance_lane(engine, Lane.LIVE, recent)
        catch_up(engine, fitted=True)
    grown = everything(engine)
    assert grown[0]
    assert query(engine, "SELECT error FROM twins WHERE failures > 0") == []
    query(engine, "TRUNCATE twins, assessments")
    rebuild(engine)
    assert everything(engine) == grown


def test_a_new_engine_version_rebuilds_what_is_stored(engine, client, monkeypatch):
    Person(client, make_study(engine)).complete()
    catch_up(engine, fitted=True)
    digests = set(query(engine, "SELECT digest FROM twins"))
    monkeypatch.setattr(PlantsTask, "engine_version", 99)
    rebuild(engine)
    assert query(engine, "SELECT engine_version FROM assessments") == [(99,)]
    rebuilt = set(query(engine, "SELECT digest FROM twins"))
    assert len(rebuilt) == len(digests) > 0
    assert rebuilt.isdisjoint(digests)


def test_a_twin_that_keeps_failing_is_marked_and_holds_up_no_other(engine, client, monkeypatch):
    study = make_study(engine)
    cursed, sound = (Person(client, study).complete().session(engine) for _ in range(2))
    start = training.Setup.start

    def fail_for_one(setup, session, *arguments):
        assert session.participant != cursed.participant
        return start(setup, session, *arguments)

    monkeypatch.setattr(training.Setup, "start", fail_for_one)
    for _ in range(MAX_FAILURES + 2):
        rebuild(engine)
    failures = query(engine, "SELECT DISTINCT session_id, failures FROM twins ORDER BY 1")
    assert failures == [(cursed.id, MAX_FAILURES), (sound.id, 0)]


def test_the_worker_keeps_twins_level_unaided(engine, client, worker):
    person = Person(client, make_study(engine)).start().play(0, 4)
    wait_until(lambda: trials_seen(engine) == {"live/as_seen": 4})
    person.play(4).finish()
    wait_until(lambda: list(trials_seen(engine).values()) == [len(person.responses)] * 5)
    curves = person.request("GET", "/api/session/twin").json()
    assert len(curves["twin"]) == len(curves["person"]) == len(person.responses)
