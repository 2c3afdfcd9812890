"""Simulated participants made ready in advance, so that sending their trials costs little."""

import asyncio
from dataclasses import dataclass
from typing import Self

import httpx
import numpy as np
from sqlalchemy import Engine

from yoked.analysis.players import simulate
from yoked.sessions.admission import admit
from yoked.sessions.simulated import start_simulated
from yoked.sessions.store import load_schedule
from yoked.sessions.tokens import get_by_token
from yoked.studies.store import Study
from yoked.tasks.columns import Response
from yoked.tasks.records import Json


@dataclass(frozen=True)
class Player:
    session_id: int
    token: str
    responses: list[Response]
    answers: Json

    def request(self, index: int) -> bytes:
        """The HTTP request that uploads one trial."""
        body = f'{{"trials":[{self.responses[index].model_dump_json()}],"events":[]}}'
        return self.message("POST /api/session/trials", body)

    def message(self, line: str, body: str = "") -> bytes:
        return (
            f"{line} HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {self.token}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body.encode())}\r\n\r\n{body}"
        ).encode()


def prepare_player(engine: Engine, study: Study, random: np.random.Generator) -> Player:
    """A running session, with an answer ready for every trial."""
    task = study.version.task
    with engine.begin() as connection:
        token = start_simulated(connection, study=study).token
        session = get_by_token(connection, token)
        admit(connection, session=session)
        shown = [task.reveal(step) for step in load_schedule(connection, session)]
    while len((play := simulate(task, shown, random)).responses) < len(shown):
        pass  # That one dropped out.
    return Player(session.id, token, list(play.responses), dict(play.answers))


@dataclass(frozen=True)
class Line:
    """One kept-alive connection. A full HTTP client would use more processor than the server."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def open(cls, url: str) -> Self:
        return cls(*await asyncio.open_connection("127.0.0.1", httpx.URL(url).port))

    async def exchange(self, request: bytes) -> bool:
        """Whether the trial was acknowledged as stored."""
        return (await self.ask(request)).endswith(b'"set_aside":0}')

    async def ask(self, request: bytes) -> bytes:
        """The answer's body, which is empty unless the request succeeded."""
        self.writer.write(request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.split(b"content-length: ")[1].split(b"\r")[0])
        body = await self.reader.readexactly(length)
        return body if head.startswith(b"HTTP/1.1 200") else b""
