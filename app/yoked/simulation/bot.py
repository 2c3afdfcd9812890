"""One simulated participant, who does over HTTP what a browser would."""

import asyncio
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np

from yoked.analysis.players import simulate
from yoked.errors import YokedError
from yoked.sessions.messages import MAX_BATCH, Question, SessionState, Ticket
from yoked.tasks.columns import Response
from yoked.tasks.records import Scalar
from yoked.tasks.registry import task_class

_FEEDBACK_SECONDS = 0.6
_ATTEMPTS = 8


async def post(client: httpx.AsyncClient, path: str, *, token: str, body: Any = None) -> Any:
    """Retried through an outage, as a browser would."""
    for attempt in range(_ATTEMPTS):
        try:
            reply = await client.post(path, json=body, headers={"Authorization": f"Bearer {token}"})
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


async def take_part(client: httpx.AsyncClient, ticket: Ticket, *, paced: bool) -> bool:
    """True if they finished, False if they dropped out."""
    kind = task_class(ticket.task)
    task = kind(kind.settings_model.model_validate(ticket.settings))
    token = ticket.token
    await post(client, "/api/session/runs", token=token)
    attempt = {"attempt": 1, "answers": {check.key: check.correct for check in task.checks}}
    state = SessionState(**await post(client, "/api/session/checks", token=token, body=attempt))
    performance = simulate(task, state.steps, np.random.default_rng())
    await _send(client, token, performance.responses, paced=paced)
    if len(performance.responses) < len(state.steps):
        return False
    answers = {q.key: _least_answer(q) for q in state.script.questionnaire} | {
        **performance.answers
    }
    await post(client, "/api/session/finish", token=token, body={"answers": answers})
    return True


async def _send(
    client: httpx.AsyncClient, token: str, responses: Sequence[Response], *, paced: bool
) -> None:
    size = 1 if paced else MAX_BATCH
    for start in range(0, len(responses), size):
        batch = responses[start : start + size]
        if paced:
            await asyncio.sleep((batch[0].rt_ms or 0) / 1000 + _FEEDBACK_SECONDS)
        body = {"trials": [response.model_dump(mode="json") for response in batch]}
        await post(client, "/api/session/trials", token=token, body=body)


def _least_answer(question: Question) -> Scalar:
    """A simulated person has no age or opinions, so they skip whatever they may."""
    if not question.required:
        return None
    if question.type == "number":
        return next((end for end in (question.minimum, question.maximum) if end is not None), 0)
    return next(iter(question.options), "simulated")
