"""Sends people who are models through a study, over HTTP, and reads back what was stored.

They play at full speed. The worker's choosing runs in this process, just before a choice is asked
for, so no default is used. No twin is needed, so the rest of the worker does not run.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import httpx
from sqlalchemy import update

from benchmarks.model_people import ModelPerson, model_people
from tests.support.rig import Rig
from yoked.analysis.policies import policy_models
from yoked.db.tables.sessions import sessions
from yoked.resources import EXAMPLES_DIR
from yoked.sessions.data import load_session_data
from yoked.sessions.played_blocks import count_blocks
from yoked.sessions.simulated import start_simulated
from yoked.sessions.tokens import get_by_token
from yoked.simulation.bot import take_part
from yoked.simulation.crowd import remote_client
from yoked.studies.store import Study
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData
from yoked.tasks.registry import task_class
from yoked.twins.choosing import make_choice
from yoked.twins.derive import RecentTrials

PEOPLE, OUTSIDERS = 200, 50
OUTSIDE_MODEL = str(EXAMPLES_DIR / "models" / "kalman.py")
_AT_ONCE = 4
_numbers = count()


@dataclass(frozen=True)
class Run:
    task: AnyTask
    sessions: Sequence[SessionData]
    """In the order of the people."""


def library_for(task_name: str) -> list[str]:
    kind = task_class(task_name)
    return list(policy_models(kind(kind.settings_model())))


def everyone(task_name: str) -> list[ModelPerson]:
    """Those from the library, and then those from a model that no policy has."""
    return [
        *model_people(task_name, library_for(task_name), range(PEOPLE)),
        *model_people(task_name, [OUTSIDE_MODEL], range(PEOPLE, PEOPLE + OUTSIDERS)),
    ]


def run_study(rig: Rig, url: str, task_name: str, settings: Json) -> Run:
    """Each person has the same condition in every study, and a new schedule and luck."""
    study = rig.add_study(slug=f"study-{next(_numbers)}", task=task_name, settings=settings)
    ids = asyncio.run(_take_part(rig, url, study, everyone(task_name)))
    with rig.engine.connect() as connection:
        counts = count_blocks(connection, version=study.version, kind="simulated")
        if counts.defaults:
            raise RuntimeError(f"{counts.defaults} blocks were not chosen. {counts.last_error}")
        stored = load_session_data(connection, task=study.version.task, session_ids=ids)
    return Run(study.version.task, [stored[each] for each in ids])


async def _take_part(rig: Rig, url: str, study: Study, people: Sequence[ModelPerson]) -> list[int]:
    task, room = study.version.task, asyncio.Semaphore(_AT_ONCE)
    conditions, models = task.conditions(), len(library_for(task.name))

    async def one(person: ModelPerson) -> int:
        async with room:
            with rig.engine.begin() as connection:
                ticket = start_simulated(connection, study=study)
                session_id = get_by_token(connection, ticket.token).id
                condition = conditions[person.number // models % len(conditions)]
                own = update(sessions).where(sessions.c.id == session_id)
                connection.execute(own.values(condition=condition))
            await take_part(client, ticket, paced=False, player=person.player(task, study.id))
        return session_id

    async def choose_first(request: httpx.Request) -> None:
        while "/blocks/" in request.url.path and make_choice(rig.engine, recent):
            pass

    recent = RecentTrials()
    async with remote_client(url) as client:
        client.event_hooks["request"].append(choose_first)
        return await asyncio.gather(*map(one, people))
