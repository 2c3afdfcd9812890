"""A sweep's life in the database."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.studies import query
from tests.support.sweeps import advance, finished_study, start, state, work_off
from yoked.analysis import grid
from yoked.analysis.forecast import Planner
from yoked.analysis.grid_view import choose_view
from yoked.db.queue import BACKGROUND, Lane, mark_due
from yoked.errors import ConflictError
from yoked.jobs.background import Background
from yoked.jobs.upkeep import _quick_round
from yoked.models.library.linear import Linear
from yoked.planning.store import find_plan, request_plan
from yoked.sessions.clearing import clear_sessions
from yoked.sessions.erase import withdraw
from yoked.sessions.store import get_session
from yoked.sweeps import work
from yoked.sweeps.figures import sweep_panel
from yoked.sweeps.files import grid_in_words
from yoked.sweeps.outcome import read_outcome
from yoked.sweeps.store import delete_sweep, stop_sweep
from yoked.sweeps.tables import sweep_tables
from yoked.sweeps.wording import sample_notices
from yoked.tasks.plants.task import PlantsTask

INCLUDED = (
    "SELECT id, participant, condition, measures FROM sessions JOIN assessments "
    "ON session_id = id WHERE exclusion_reason IS NULL ORDER BY id"
)


@pytest.fixture
def study(engine):
    return finished_study(engine)


@contextmanager
def meanwhile(happening):
    """Lets something happen in the middle of a job, after its training and before it stores."""
    store = work._store
    with pytest.MonkeyPatch.context() as patch:

        def interrupted(*arguments):
            patch.undo()
            happening()
            store(*arguments)

        patch.setattr(work, "_store", interrupted)
        yield


def tables(engine, sweep):
    return {n: t.frame() for n, t in sweep_tables(read_outcome(engine, sweep.id)).items()}


def test_a_sweep_covers_the_included_and_meets_their_stored_twins(engine, study):
    included = query(engine, INCLUDED)
    assert 3 < len(included) < 9
    sweep = start(engine, study, init_scale=[0.001, 0.1, 2], passes=[1, 100])
    assert (sweep.status, sweep.twins, sweep.twins_done) == ("running", 6 * len(included), 0)
    assert work_off(engine) == 2
    assert state(engine, sweep).status == "finished"

    found = tables(engine, sweep)
    assert set(found["twins"]["participant"]) == {row.participant for row in included}
    stored = "SELECT measures FROM twins WHERE session_id = :id AND key = :key"
    for person in included:
        for key, scale in (("rich/as_seen", 0.001), ("lazy/as_seen", 2)):
            [(twin,)] = query(engine, stored, id=person.id, key=key)
            own = found["twins"].filter(
                participant=person.participant, init_scale=scale, passes=100
            )
            shared = twin.keys() & set(own.columns)
            assert len(shared) == 7
            assert own[list(shared)].row(0, named=True) == pytest.approx(
                {name: twin[name] for name in shared}, abs=2e-3
            )

    cell = {"condition": "far", "init_scale": 0.1, "passes": 1}
    mean = found["means"].filter(**cell, measure="transfer").row(0, named=True)
    assert mean["mean"] == pytest.approx(found["twins"].filter(**cell)["transfer"].mean())
    people = [row.measures["transfer"] for row in included if row.condition == "far"]
    assert (mean["people_mean"], mean["n"]) == (pytest.approx(np.mean(people)), len(people))


def test_diverged_twins_are_counted_and_left_out(engine, study):
    sweep = start(engine, study, twin="lazy", learning_rate=[0.001, 1])
    work_off(engine)
    means = tables(engine, sweep)["means"].filter(measure="transfer")
    wild, tame = means.filter(learning_rate=1), means.filter(learning_rate=0.001)
    assert (wild["diverged"].sum(), wild["n"].sum(), wild["mean"].count()) == (sweep.sessions, 0, 0)
    assert (tame["diverged"].sum(), tame["n"].sum()) == (0, sweep.sessions)
    outcome = read_outcome(engine, sweep.id)
    panel = sweep_panel(outcome, choose_view(sweep.grid, {}))
    assert f"{sweep.sessions} diverged" in panel.note
    assert panel.tables[0].rows == [["1", sweep.sessions, sweep.sessions]]
    rows = panel.figures[0].spec["datasets"]["rows"]
    assert {(row["series"], row["x"]) for row in rows if row["part"] == "mean"} == {
        ("Twins", 0.001),
        ("People", 0.001),
        ("People", 1),
    }


def test_sweeps_come_after_every_twin_and_plan_and_never_on_the_live_queue(
    engine, study, monkeypatch
):
    assert BACKGROUND.queue not in {lane.job.queue for lane in (Lane.LIVE, Lane.MEASURES)}
    monkeypatch.setattr(Planner, "steps", lambda _: [dict])
    query(engine, "DELETE FROM due")
    sweep, person = start(engine, study, passes=[1]), query(engine, INCLUDED)[0]
    with engine.begin() as connection:
        request_plan(connection, study=study)
        for lane in (Lane.FIT, Lane.PHASE):
            mark_due(connection, lane, [person.id])
    background, progress = Background(engine), []
    while background.take_turn():
        with engine.connect() as connection:
            plan = find_plan(connection, study=study).status
        progress.append(
            (bool(query(engine, "SELECT * FROM due")), plan, state(engine, sweep).status)
        )
    assert progress == [
        (True, "running", "running"),
        (False, "running", "running"),
        (False, "finished", "running"),
        (False, "finished", "finished"),
    ]


def test_a_second_worker_takes_other_parts_than_the_first(engine, study):
    sweep = start(engine, study, passes=[1, 2, 3])
    jobs = []
    with meanwhile(lambda: jobs.append((work_off(engine), state(engine, sweep).twins_done))):
        assert advance(engine)
    assert jobs == [(2, 2 * sweep.sessions)]
    assert state(engine, sweep).status == "finished"


def test_a_sweep_goes_on_after_its_worker_dies_and_its_jobs_are_lost(engine, study):
    sweep = start(engine, study, passes=[1, 2])

    def die():
        raise SystemExit

    with meanwhile(die), pytest.raises(SystemExit):
        advance(engine)
    # The sweep must be the only work that waits.
    query(engine, "DELETE FROM due")
    query(engine, "DELETE FROM procrastinate_jobs")
    _quick_round(engine)
    assert (BACKGROUND.name,) in query(engine, "SELECT task_name FROM procrastinate_jobs")
    assert (work_off(engine), state(engine, sweep).status) == (2, "finished")
    query(engine, "DELETE FROM procrastinate_jobs")
    _quick_round(engine)
    assert (BACKGROUND.name,) not in query(engine, "SELECT task_name FROM procrastinate_jobs")


@pytest.mark.parametrize("end", [stop_sweep, delete_sweep])
def test_ending_a_sweep_waits_for_no_job_and_stops_the_rest(engine, study, end):
    sweep = start(engine, study, passes=[1, 2, 3])
    advance(engine)

    def end_it():
        with engine.begin() as connection:
            end(connection, sweep.id)

    with meanwhile(end_it):
        assert work_off(engine) == 1
    if end is delete_sweep:
        assert query(engine, "SELECT * FROM sweep_parts") == []
    else:
        assert state(engine, sweep).status == "cancelled"
        assert set(tables(engine, sweep)["twins"]["passes"]) == {1}


def test_erasure_removes_a_persons_twins_even_in_the_middle_of_a_job(config, engine, study):
    sweep = start(engine, study, passes=[1, 2])
    person = query(engine, INCLUDED)[0]
    advance(engine)

    def erase():
        with engine.begin() as connection:
            session = get_session(connection, person.id)
            withdraw(connection, session=session, ledger=config.erasure_ledger)

    with meanwhile(erase):
        work_off(engine)
    assert query(engine, "SELECT * FROM sweep_parts WHERE session_id = :id", id=person.id) == []
    after = state(engine, sweep)
    assert (after.status, after.sessions) == ("finished", sweep.sessions - 1)
    assert (
        tables(engine, sweep)["twins"]
        .filter(pl.col("participant") == person.participant)
        .is_empty()
    )


def test_simulated_sessions_are_marked_and_can_still_be_deleted(engine, signed_in):
    study = finished_study(engine, kind="simulated")
    sweep = start(engine, study, passes=[1])
    work_off(engine)
    assert set(tables(engine, sweep)["means"]["kind"]) == {"simulated"}
    panel = sweep_panel(read_outcome(engine, sweep.id), choose_view(sweep.grid, {}))
    assert {figure.spec["title"]["text"] for figure in panel.figures} == {"Simulated participants"}
    with engine.begin() as connection:
        assert clear_sessions(connection, study=study, kind="simulated", actor="test") == 9
    assert "have been deleted" in signed_in().get(f"/admin/studies/study/sweeps/{sweep.id}").text
    assert [len(table) for table in tables(engine, sweep).values()] == [0, 0]
    with pytest.raises(ConflictError, match="simulate some"):
        start(engine, study)


def test_a_sweep_that_fails_says_so_and_holds_up_no_other(engine, study, monkeypatch):
    broken, sound = start(engine, study, passes=[1]), start(engine, study, passes=[2])
    with monkeypatch.context() as patch:
        patch.setattr(Linear, "teach", lambda *_: 1 / 0)
        advance(engine)
    work_off(engine)
    assert [state(engine, each).status for each in (broken, sound)] == ["failed", "finished"]
    assert "ZeroDivisionError" in state(engine, broken).error


def test_two_engines_never_share_a_sweep(engine, study, monkeypatch):
    sweep = start(engine, study, passes=[1])
    monkeypatch.setattr(PlantsTask, "engine_version", PlantsTask.engine_version + 1)
    work_off(engine)
    assert (state(engine, sweep).status, state(engine, sweep).twins_done) == ("failed", 0)
    assert "updated" in state(engine, sweep).error


@pytest.mark.parametrize("change", ["override_included = false", "kind = 'test'"])
def test_someone_taken_out_of_the_results_leaves_a_sweep_until_put_back(engine, study, change):
    sweep = start(engine, study, passes=[1, 2])
    assert sweep.queued
    work_off(engine)
    before, person = tables(engine, sweep), query(engine, INCLUDED)[0]
    query(engine, f"UPDATE sessions SET {change} WHERE id = :id", id=person.id)
    fresh = start(engine, study, passes=[1, 2])
    work_off(engine)

    after = state(engine, sweep)
    assert (after.sessions, after.sessions_left_out) == (sweep.sessions - 1, 1)
    assert "leave out 1 session" in sample_notices(after)[0]
    assert person.participant not in tables(engine, sweep)["twins"]["participant"]
    for name, expected in tables(engine, fresh).items():
        assert_frame_equal(tables(engine, sweep)[name], expected)

    query(engine, "UPDATE sessions SET override_included = NULL, kind = 'real'")
    assert_frame_equal(tables(engine, sweep)["means"], before["means"])
    assert sample_notices(state(engine, sweep)) == []


def test_a_cancelled_sweep_speaks_only_of_the_people_it_reached(engine, study, monkeypatch):
    monkeypatch.setattr(grid, "_MOST_SESSIONS_PER_JOB", 2)
    sweep = start(engine, study, passes=[1])
    advance(engine)
    assert not state(engine, sweep).queued
    with engine.begin() as connection:
        stop_sweep(connection, sweep.id)
    assert f"on 2 of {sweep.sessions} sessions" in grid_in_words(state(engine, sweep))
    means = tables(engine, sweep)["means"].filter(measure="transfer")
    assert means["n"].sum() == means["people_n"].sum() == 2
