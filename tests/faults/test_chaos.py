import math
import time

import pytest

from tests.faults.chaos import Chaos
from tests.support.rig import open_rig
from tests.support.studies import query
from yoked.sessions.played_blocks import played_blocks
from yoked.twins.advance import advance_now
from yoked.twins.backlog import read_backlogs

DERIVED = (
    "SELECT session_id, key, trials_seen, failures, answers, later_answers, measures, detail "
    "FROM twins",
    "SELECT session_id, final, failures, exclusion_reason, measures, detail FROM assessments",
)


def derived(engine):
    return [query(engine, f"{sql} ORDER BY 1, 2") for sql in DERIVED]


def work_left(chaos):
    # On a busy machine, one that a fault met as it started may have ended only since.
    chaos.restart_workers()
    with chaos.rig.engine.connect() as connection:
        backlogs = read_backlogs(connection)
        return sum(each.needs_assessment() + len(list(each.needed_twins())) for each in backlogs)


def wait_until_level(chaos):
    """Only a standstill fails, since the background gives way to whatever else the machine runs."""
    least, gained_at = math.inf, time.monotonic()
    while left := work_left(chaos):
        if left < least:
            least, gained_at = left, time.monotonic()
        assert time.monotonic() - gained_at < 300, f"{left} twins and measures stay behind"
        time.sleep(1)


@pytest.mark.parametrize(
    ("people", "faults", "least_trials"),
    [(8, 4, 3_000), pytest.param(256, 32, 100_000, marks=pytest.mark.slow)],
)
def test_nothing_acknowledged_is_lost_or_doubled_and_twins_catch_up(people, faults, least_trials):
    with open_rig() as rig:
        engine = rig.engine
        studies = [
            rig.add_study(slug=task, task=task, targets={"same": 500})
            for task in ("plants", "seeds")
        ]
        adaptive = {"adaptive": {"phases": ["b"], "models": ["delta", "linear"]}}
        studies.append(
            rig.add_study(slug="adaptive", task="plants", targets={"far": 500}, settings=adaptive)
        )
        chaos = Chaos(rig, seed=2025)
        everyone = chaos.run(studies, people=people, faults=faults)

        assert query(engine, "SELECT count(*) FROM trials") == [(chaos.acknowledged,)]
        assert chaos.acknowledged >= least_trials
        assert query(engine, "SELECT count(*) FROM sessions") == [(people,)]
        assert query(engine, "SELECT * FROM set_aside") == []
        for person in everyone:
            session = person.session(engine)
            sql = "SELECT data FROM trials WHERE session_id = :id ORDER BY trial_index"
            stored = [row.data for row in query(engine, sql, id=session.id)]
            for sent, kept in zip(person.responses, stored, strict=True):
                assert {name: kept.get(name) for name in sent} == sent
            model = person.task.step_model
            steps = [{name: each.get(name) for name in model.model_fields} for each in stored]
            assert [person.task.reveal(model(**step)) for step in steps] == person.shown
            assert (session.status, session.trials_stored) == ("finished", len(stored))
            assert session.points == sum(trial["points"] for trial in stored)

        with engine.connect() as connection:
            blocks = played_blocks(connection)
        assert len(blocks) == 9 * (people // 3)
        assert all(block.played in (0, block.chosen) and not block.error for block in blocks)
        # In the short run the workers may not have started before the last block.
        assert faults < 10 or {bool(block.played) for block in blocks} == {True, False}

        wait_until_level(chaos)
        for worker in chaos.workers:
            worker.terminate()
            worker.wait()
        grown = derived(engine)
        assert {row.failures for rows in grown for row in rows} == {0}
        query(engine, "TRUNCATE twins, assessments")
        with engine.begin() as connection:
            ids = [person.session(engine).id for person in everyone]
            advance_now(connection, session_ids=ids)
        assert derived(engine) == grown
