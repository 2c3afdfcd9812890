"""Nothing starves: live twins are cheap, studies take turns, and waiting work can be stopped."""

import io
import socket
from threading import Event, Thread
from urllib.parse import urlsplit
from zipfile import ZipFile

import httpx
import pytest

from tests.support.accounts import api_token
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from tests.twins.lab import FEW_PLANNED, TWINS, add_twin, hang_and_say_so, statuses, work
from yoked.db.queue import Lane
from yoked.jobs import background
from yoked.jobs.background import Background
from yoked.jobs.upkeep import search_for_overlooked
from yoked.twins.advance import advance_lane

PLAN = "/api/studies/study/plan"


def test_a_costly_live_twin_goes_to_the_background_and_exclusions_do_not_wait(
    engine, client, signed_in
):
    costly = {"live": {"architecture": "relu", "width": 1000, "passes": 1000}}
    study, researcher = make_study(engine, short=False, twins=costly), signed_in()
    assert not statuses(researcher)["live"]["live"]
    assert "too long to follow people live" in researcher.get(TWINS).text
    Person(client, study).complete()
    for lane in (Lane.LIVE, Lane.MEASURES):
        while advance_lane(engine, lane):
            pass
    assert query(engine, "SELECT final FROM assessments") == [(True,)]
    assert query(engine, "SELECT key FROM twins") == []


def test_a_stored_twin_that_would_take_hours_fails_with_its_estimate(engine, client, signed_in):
    huge = {"model": "mlp", "width": 1000, "hidden_layers": 3, "passes": 1000}
    Person(client, make_study(engine, task="seeds", short=False, twins={"huge": huge})).complete()
    work(engine)
    found = statuses(signed_in())
    assert "would take about" in found.pop("huge")["error"]
    assert [each["trained"] for each in found.values()] == [1] * 3


def test_a_new_twin_for_past_people_does_not_queue_ahead_of_exclusions(engine, client, signed_in):
    Person(client, make_study(engine)).complete()
    work(engine)
    add_twin(signed_in(), "mine", "delta")
    assert query(engine, "SELECT DISTINCT lane FROM due") == [("PHASE",)]


def test_a_study_with_a_long_queue_lets_another_go_first(engine, client):
    crowded, quiet = make_study(engine), make_study(engine, slug="quiet")
    early = Person(client, crowded).start().play(0, 1).session(engine)
    query(
        engine, f"INSERT INTO due SELECT n + 99, 'LIVE', {early.id} FROM generate_series(1, 999) n"
    )
    query(engine, "SELECT setval(pg_get_serial_sequence('due', 'id'), 5000)")
    late = Person(client, quiet).start().play(0, 1).session(engine)
    advance_lane(engine, Lane.LIVE)
    assert (late.id,) in query(engine, "SELECT session_id FROM twins")


def test_studies_share_the_background_by_time_even_if_one_keeps_failing(engine, monkeypatch):
    costs, spent = {1: 10, 2: 1, 3: 0}, {1: 0, 2: 0, 3: 0}

    def piece(_engine, *, study_id):
        spent[study_id] += costs[study_id]
        return 1 / costs[study_id]

    monkeypatch.setattr(background, "_KINDS", [piece])
    monkeypatch.setattr(background, "waiting_studies", lambda _: set(costs))
    monkeypatch.setattr(background, "monotonic", lambda: sum(spent.values()))
    worker = Background(engine)
    assert all(worker.take_turn() for _ in range(33))
    assert spent == {1: 30, 2: 30, 3: 0}


def test_a_study_that_is_stuck_holds_only_one_thread_of_the_background(engine, monkeypatch):
    stuck, released, served = Event(), Event(), []

    def piece(_engine, *, study_id):
        served.append(study_id)
        if study_id == 1:
            stuck.set()
            released.wait()
        return True

    waiting = {1}
    monkeypatch.setattr(background, "_KINDS", [piece])
    monkeypatch.setattr(background, "waiting_studies", lambda _: set(waiting))
    worker = Background(engine)
    Thread(target=worker.take_turn, daemon=True).start()
    stuck.wait()
    waiting.add(2)
    for _ in range(3):
        worker.take_turn()
    released.set()
    assert served == [1, 2, 2, 2]


def test_a_job_goes_on_while_there_is_work_and_invites_other_workers(engine, monkeypatch):
    served = []
    monkeypatch.setattr(background, "_KINDS", [lambda _, study_id: not served.append(study_id)])
    monkeypatch.setattr(background, "waiting_studies", lambda _: {1} if len(served) < 3 else set())
    Background(engine).work()
    assert served == [1, 1, 1]
    assert query(engine, "SELECT task_name FROM procrastinate_jobs") == [("background",)]


def test_a_cancelled_plan_stays_cancelled(install, engine, signed_in):
    install(FEW_PLANNED)
    make_study(engine, task="doors")
    researcher = signed_in()
    researcher.post(PLAN)
    assert Background(engine).take_turn()
    assert 0 < researcher.get(PLAN).json()["share_done"] < 1
    assert researcher.post(f"{PLAN}/cancel").json()["status"] == "absent"
    search_for_overlooked(engine)
    assert not Background(engine).take_turn()
    assert researcher.get(PLAN).json()["status"] == "absent"


@pytest.mark.slow
def test_an_export_that_waits_blocks_no_other_and_stops_when_abandoned(
    folder, engine, client, server
):
    hanging = hang_and_say_so(folder)
    Person(client, make_study(engine, twins={"mine": {"model": "mean"}})).complete()
    authorised, path = {"Authorization": f"Bearer {api_token(engine)}"}, "/api/studies/study/export"
    with socket.create_connection(("127.0.0.1", urlsplit(server).port)) as waiting:
        head = f"GET {path} HTTP/1.1\r\nHost: {urlsplit(server).netloc}\r\n"
        waiting.sendall(f"{head}Authorization: {authorised['Authorization']}\r\n\r\n".encode())
        wait_until(hanging)
        stored = httpx.get(f"{server}{path}?wait=false", headers=authorised, timeout=60)
        assert hanging()
    with ZipFile(io.BytesIO(stored.content)) as files:
        assert "mine/as_seen is missing or behind" in files.read("study.json").decode()
    wait_until(lambda: not hanging(), seconds=30)


@pytest.mark.slow
def test_the_real_worker_goes_on_while_a_model_hangs(
    folder, engine, client, worker, yoked, tmp_path
):
    hanging = hang_and_say_so(folder)
    twins = {"stuck": {"model": "mean"}, "sound": {"model": "kalman"}}
    person = Person(client, make_study(engine, twins=twins)).start().play(0, 1)
    wait_until(hanging)
    seen = "SELECT trials_seen FROM twins WHERE key IN ('live/as_seen', 'sound/as_seen')"
    for trials in range(2, 5):
        person.play(trials - 1, trials)
        wait_until(lambda trials=trials: query(engine, seen) == [(trials,)] * 2, seconds=40)
    person.play(4).finish()
    wait_until(lambda: query(engine, "SELECT 1 FROM assessments WHERE final"), seconds=40)
    other = Person(client, make_study(engine, slug="other")).complete().session(engine)
    trained = "SELECT count(*) FROM twins WHERE session_id = :id"
    wait_until(lambda: query(engine, trained, id=other.id) == [(6,)], seconds=40)
    exported = yoked("export", "study", "--no-wait", "--out", tmp_path / "out")
    assert "stuck/as_seen" in exported.stderr
