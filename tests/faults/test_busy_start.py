"""A study opens while the server is busy with a researcher's heavy work."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import numpy as np
import pytest

from tests.support.accounts import api_token
from tests.support.rig import open_rig, wait_until
from tests.support.studies import Person, query
from tests.support.sweeps import finished_study, start, state
from yoked.sweeps.outcome import read_outcome

pytestmark = pytest.mark.slow

CROWD, TRIALS = 200, 4
SCALES, RATES = np.geomspace(0.001, 2, 40).tolist(), np.geomspace(0.001, 0.01, 32).tolist()


def test_two_hundred_start_at_once_while_an_export_and_a_sweep_run():
    with open_rig() as rig:
        engine = rig.engine
        rig.start("worker")
        # Minutes of work, so that it outlasts the crowd on any machine.
        long = {"init_scale": SCALES, "learning_rate": RATES, "passes": [900, 950, 1000]}
        sweep = start(engine, finished_study(engine, people=45, slug="earlier"), **long)
        study = rig.add_study(slug="new", task="plants", targets={"near": CROWD})
        client = httpx.Client(base_url=rig.serve(), trust_env=False, timeout=120)
        authorised = {"authorization": f"Bearer {api_token(engine)}"}
        before = wait_until(lambda: state(engine, sweep).twins_done)
        all_started = Event()

        def keep_exporting():
            while True:
                reply = client.get("/api/studies/earlier/export", headers=authorised)
                assert zipfile.ZipFile(io.BytesIO(reply.raise_for_status().content)).namelist()
                if all_started.is_set():
                    return

        with client, ThreadPoolExecutor(51) as pool:
            exports = pool.submit(keep_exporting)
            try:
                # As fast as fifty connections allow, which is well within a minute's arrivals.
                people = [Person(client, study, seed=seed) for seed in range(CROWD)]
                list(pool.map(lambda person: person.start().play(0, TRIALS), people))
            finally:
                all_started.set()
            exports.result()

        level = (
            "SELECT count(*) FROM sessions JOIN twins ON session_id = id WHERE status = 'running' "
            f"AND trials_stored = {TRIALS} AND key LIKE 'live/%' AND trials_seen = {TRIALS}"
        )
        wait_until(lambda: query(engine, level) == [(CROWD,)])
        assert query(engine, "SELECT * FROM set_aside") == []
        assert state(engine, sweep).status == "running"
        wait_until(lambda: state(engine, sweep).twins_done > before)


def test_a_sweep_comes_out_the_same_though_its_workers_are_killed():
    with open_rig() as rig:
        engine = rig.engine
        study = finished_study(engine, people=30)
        grid = {"init_scale": SCALES, "learning_rate": RATES, "passes": [100, 200]}
        troubled = start(engine, study, **grid)
        for _ in range(2):
            done, worker = state(engine, troubled).twins_done, rig.start("worker")
            wait_until(lambda done=done: state(engine, troubled).twins_done > done)
            worker.kill()
        assert state(engine, troubled).status == "running"
        calm = start(engine, study, **grid)
        rig.start("worker")
        rig.start("worker")
        both = (troubled, calm)
        wait_until(
            lambda: {state(engine, each).status for each in both} == {"finished"}, seconds=300
        )
        np.testing.assert_array_equal(*(read_outcome(engine, each.id).twins for each in both))
