"""Acknowledged trials a second, Yoked against oTree.

Each server runs as one web process, on the same Postgres with its default durability. The same
number of participants each send one trial a request, and wait for its acknowledgement before the
next. Yoked checks, scores and stores whole plant trials; oTree stores a row of three numbers.
Afterwards the rows are counted. The load generator and Postgres share the machine; no worker runs.
"""

import asyncio
import json
from collections.abc import Iterator, Sequence
from time import perf_counter, sleep

import numpy as np
import psycopg
import uvloop
from websockets.asyncio.client import connect

from benchmarks.figure import Figure
from benchmarks.load import Line, Player, prepare_player
from benchmarks.otree_peer import otree_sockets
from tests.support.rig import open_rig

PARTICIPANTS = 100
OTREE_TRIALS = 20
WARM_UP_TRIALS = 2


async def _yoked_rate(url: str, players: Sequence[Player]) -> float:
    lines = [await Line.open(url) for _ in players]
    requests = [[p.request(index) for index in range(len(p.responses))] for p in players]

    async def send(line: Line, own: list[bytes]) -> None:
        for request in own:
            if not await line.exchange(request):
                raise RuntimeError("Yoked refused a trial.")

    await asyncio.gather(*map(send, lines, (own[:WARM_UP_TRIALS] for own in requests)))
    timed = [own[WARM_UP_TRIALS:] for own in requests]
    start = perf_counter()
    await asyncio.gather(*map(send, lines, timed))
    return sum(map(len, timed)) / (perf_counter() - start)


async def _otree_rate(urls: Sequence[str]) -> float:
    sockets = [await connect(url, proxy=None, ping_interval=None) for url in urls]

    async def send(position: int, indices: range) -> None:
        for index in indices:
            trial = {"trial_index": index, "response_rad": 1.5, "rt_ms": 900.0}
            await sockets[position].send(json.dumps(trial))
            if "acknowledged" not in str(await sockets[position].recv()):
                raise RuntimeError("oTree refused a trial.")

    everyone = range(len(sockets))
    await asyncio.gather(*(send(at, range(WARM_UP_TRIALS)) for at in everyone))
    timed = range(WARM_UP_TRIALS, OTREE_TRIALS)
    start = perf_counter()
    await asyncio.gather(*(send(at, timed) for at in everyone))
    return len(sockets) * len(timed) / (perf_counter() - start)


def _check_rows(database_url: str, table: str, expected: int) -> None:
    with psycopg.connect(database_url) as connection:
        [(rows,)] = connection.execute(f"SELECT count(*) FROM {table}").fetchall()
    if rows != expected:
        raise RuntimeError(f"{table} holds {rows} rows, not {expected}.")


def run() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    with open_rig() as rig:
        with otree_sockets(rig, PARTICIPANTS) as sockets:
            otree = uvloop.run(_otree_rate(sockets))
            # oTree can acknowledge a trial before committing its row. Yoked gets no such wait.
            sleep(1)
            _check_rows(rig.cluster.url("otree"), "trials_trial", PARTICIPANTS * OTREE_TRIALS)
        study = rig.add_study(slug="load", task="plants")
        players = [prepare_player(rig.engine, study, random) for _ in range(PARTICIPANTS)]
        yoked = uvloop.run(_yoked_rate(rig.serve(), players))
        _check_rows(rig.cluster.url(), "trials", sum(len(p.responses) for p in players))
    yield Figure(
        "Acknowledged trials a second, against oTree",
        f"{yoked / otree:.0f}× ({yoked:,.0f} against {otree:,.0f})",
        "40×",
        yoked >= 40 * otree,
    )
