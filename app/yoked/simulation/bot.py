"""One simulated participant, who does over HTTP what a browser would."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from time import monotonic
from typing import Any

import httpx
import numpy as np

from yoked.analysis.players import simulate
from yoked.errors import YokedError
from yoked.sessions.chance import chance_for
from yoked.sessions.messages import MAX_BATCH, AdaptiveBlock, Question, SessionState, Ticket
from yoked.tasks.columns import Response
from yoked.tasks.protocol import Performance
from yoked.tasks.records import Json, Scalar
from yoked.tasks.registry import task_class

_FEEDBACK_SECONDS = 0.6
_ATTEMPTS = 8
_PATIENCE_SECONDS, _FIRST_ASK_SECONDS = 30, 0.1


class TurnedAwayError(YokedError):
    """Only the want of a donor does this to a simulated person."""


async def post(client: httpx.AsyncClient, path: str, *, token: str, body: Any = None) -> Any:
    return await _request(client, "POST", path, token, body)


async def _request(client: httpx.AsyncClient, method: str, path: str, token: str, body: Any) -> Any:
    """Retried through an outage, as a browser would."""
    headers = {"Authorization": f"Bearer {token}"}
    for attempt in range(_ATTEMPTS):
        try:
            reply = await client.request(method, path, json=body, headers=headers)
        except httpx.TransportError as error:
            problem = repr(error)
        else:
            if reply.is_success:
                return reply.json()
            problem = f"{reply.status_code} {reply.text[:300]}"
            if not reply.is_server_error:
                break
        await asyncio.sleep(0.1 * 2**attempt)
    raise YokedError(f"{client.base_url.join(path)} failed: {problem}")


Player = Callable[[Sequence[Json]], Performance]
"""Answers the revealed steps. It is asked again whenever steps that are yet to come change."""


async def take_part(
    client: httpx.AsyncClient, ticket: Ticket, *, paced: bool, player: Player | None = None
) -> bool:
    """True if they finished, False if they dropped out."""
    kind = task_class(ticket.task)
    task = kind(kind.settings_model.model_validate(ticket.settings))
    token = ticket.token
    await post(client, "/api/session/runs", token=token)
    attempt = {"attempt": 1, "answers": {check.key: check.correct for check in task.checks}}
    state = SessionState(**await post(client, "/api/session/checks", token=token, body=attempt))
    if state.status == "screened_out":
        raise TurnedAwayError("No donor is free for a simulated participant.")
    luck = chance_for("answers", state.participant).getrandbits(128)
    player = player or (lambda shown: simulate(task, shown, np.random.default_rng(luck)))
    performance = await _play(client, token, state, player, paced=paced)
    if len(performance.responses) < len(state.steps):
        return False
    answers = {q.key: _least_answer(q) for q in state.script.questionnaire} | {
        **performance.answers
    }
    await post(client, "/api/session/finish", token=token, body={"answers": answers})
    return True


async def _play(
    client: httpx.AsyncClient, token: str, state: SessionState, player: Player, *, paced: bool
) -> Performance:
    """At full speed no choice would be in time, so each is waited for until one fails to come."""
    steps, sent, patient = list(state.steps), 0, not paced
    performance, played = player(steps), dict[int, int]()

    async def send_until(stop: int) -> bool:
        nonlocal sent
        await _send(client, token, performance.responses[sent:stop], played, paced=paced)
        sent = stop
        return len(performance.responses) >= stop

    for block in state.blocks:
        if not await send_until(block.due_after if patient else block.start):
            return performance
        block = await _choice(client, token, block.start, _PATIENCE_SECONDS * patient)
        patient &= block.settled
        if not await send_until(block.start):
            return performance
        if block.chosen:
            steps[block.start : block.stop] = block.steps
            played |= dict.fromkeys(range(block.start, block.stop), block.chosen)
            performance = player(steps)
    await send_until(len(steps))
    return performance


async def _choice(
    client: httpx.AsyncClient, token: str, start: int, seconds: float
) -> AdaptiveBlock:
    began, path = monotonic(), f"/api/session/blocks/{start}"
    while True:
        # Less and less often, since asking takes processor time from the worker.
        await asyncio.sleep(max(_FIRST_ASK_SECONDS, (monotonic() - began) / 3) * bool(seconds))
        block = AdaptiveBlock(**await _request(client, "GET", path, token, None))
        if block.settled or monotonic() >= began + seconds:
            return block


async def _send(
    client: httpx.AsyncClient,
    token: str,
    responses: Sequence[Response],
    played: Mapping[int, int],
    *,
    paced: bool,
) -> None:
    size = 1 if paced else MAX_BATCH
    for start in range(0, len(responses), size):
        batch = responses[start : start + size]
        if paced:
            await asyncio.sleep((batch[0].rt_ms or 0) / 1000 + _FEEDBACK_SECONDS)
        trials = [
            each.model_dump(mode="json") | {"played_alternative": played.get(each.trial_index)}
            for each in batch
        ]
        await post(client, "/api/session/trials", token=token, body={"trials": trials})


def _least_answer(question: Question) -> Scalar:
    """A simulated person has no age or opinions, so they skip whatever they may."""
    if not question.required:
        return None
    if question.type == "number":
        return next((end for end in (question.minimum, question.maximum) if end is not None), 0)
    return next(iter(question.options), "simulated")
