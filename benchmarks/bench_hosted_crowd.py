"""Three hundred people in an uploaded experiment at once, with a map, the worker and live twins.

They are scripted, and do over HTTP what the page around the frame does: consent, fetch the
experiment's files, send each trial as it ends, and finish. All arrive within five seconds. One
acknowledgement in twenty is taken for lost, and that trial is sent again. The export is then held
against what each of them sent.
"""

import asyncio
import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
import uvloop

from benchmarks.figure import Figure
from benchmarks.load import Line, Player
from tests.support.experiments import MAP, category_rows, experiment, make_hosted
from tests.support.rig import open_rig, wait_until
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.tasks.records import Json

PEOPLE, CHOICES = 300, 24
SECONDS_PER_TRIAL, ARRIVAL_SECONDS = 1.0, 5


class Guest:
    def __init__(self, seed: int, *, choices: int = CHOICES, pace: float = 1) -> None:
        """`pace` multiplies every wait."""
        self.random, self.pace = np.random.default_rng(seed), pace
        self.rows: list[Json] = category_rows(self.random, training=choices - 6, test=6)
        self.player = Player(0, secrets.token_urlsafe(32), [], {})
        self.participant, self.finished = "", False
        self.acknowledgement_s: list[float] = []

    async def take_part(self, url: str, paths: list[str]) -> None:
        await asyncio.sleep(self.pace * self.random.uniform(0, ARRIVAL_SECONDS))
        line = await Line.open(url)

        async def post(path: str, **body: Any) -> Any:
            return json.loads(await line.ask(self.player.message(f"POST {path}", json.dumps(body))))

        await post("/api/studies/study/sessions", token=self.player.token, version=1)
        run = (await post("/api/session/runs"))["run"]
        await post("/api/session/checks", attempt=1, answers={})
        standing = await post("/api/session/experiment", run=run)
        self.participant = standing["variables"]["participant"]
        for path in paths:
            assert await line.ask(self.player.message(f"GET {standing['address']}{path}")), path
        for index, row in enumerate(self.rows):
            await asyncio.sleep(self.pace * self.random.gamma(9, SECONDS_PER_TRIAL / 9))
            trial, began = (
                {"trial_index": index, "run": run, "data": json.dumps(row)},
                perf_counter(),
            )
            await post("/api/session/trials", trials=[trial])
            self.acknowledgement_s.append(perf_counter() - began)
            if self.random.random() < 0.05:
                await post("/api/session/trials", trials=[trial])
        ended = {"run": run, "number": 0, "name": "ended", "at_ms": 1, "value": len(self.rows)}
        await post("/api/session/trials", events=[ended])
        self.finished = (await post("/api/session/finish", answers={}))["exit"]["code"] == "DONE"
        line.writer.close()


def run() -> Iterator[Figure]:
    guests, files = list(map(Guest, range(PEOPLE))), experiment("initJsPsych()")

    async def play(url: str) -> None:
        await asyncio.gather(*(each.take_part(url, [*files, ".yoked.js"]) for each in guests))

    with open_rig() as rig, TemporaryDirectory() as folder:
        make_hosted(rig.engine, files, map=MAP, targets={"all": PEOPLE})
        url = rig.serve()
        rig.start("worker")
        uvloop.run(play(url))
        ended = perf_counter()
        wait_until(rig.worker_is_idle, seconds=900)
        caught_up = perf_counter() - ended
        out, options = Path(folder, "out"), ExportOptions(format="parquet", wait=False)
        export_study(rig.engine, slug="study", out=out, options=options, actor="benchmark")
        trials, twins = (pl.read_parquet(out / f"{name}.parquet") for name in ("trials", "twins"))
    stored = {(row["participant"], row["trial_index"]): row for row in trials.to_dicts()}
    sent = [(each.participant, at, row) for each in guests for at, row in enumerate(each.rows)]
    wrong = sum(not _is_whole(stored.get((who, at)), row) for who, at, row in sent)
    wrong += max(trials.height - len(sent), 0)
    finished = sum(each.finished for each in guests)
    yield Figure(
        f"{PEOPLE} people in an uploaded experiment: trials lost, changed or doubled; finishers",
        f"{wrong} of {len(sent):,}; {finished}",
        f"0; {PEOPLE}",
        not wrong and finished == PEOPLE,
    )
    waits = [seconds for each in guests for seconds in each.acknowledgement_s]
    yield Figure(
        "Their p99 acknowledgement, and when the worker had caught up after the last",
        f"{1000 * np.percentile(waits, 99):,.0f} ms; {caught_up:.1f} s, with {twins.height} twins",
    )


def _is_whole(stored: Json | None, sent: Json) -> bool:
    if stored is None:
        return False
    own = stored | {"trial_index": stored["own_trial_index"]}
    return all(
        (json.loads(own[name]) if isinstance(value, list) else own[name]) == value
        for name, value in sent.items()
    )
