"""Prolific's API."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator

from yoked.config import Config
from yoked.errors import ConflictError, YokedError

MAX_BATCH = 200
TIMEOUT_SECONDS = 30
_PAUSES_WHEN_BUSY = (0.5, 2, 8)
_MAX_PAGES = 1_000


class RefusedError(ConflictError):
    """Prolific said no, so it did nothing."""

    def __init__(self, reply: httpx.Response) -> None:
        self.status = reply.status_code
        hint = " Check YOKED_PROLIFIC_TOKEN." if self.status in (401, 403) else ""
        super().__init__(f"Prolific refused, with HTTP {self.status}.{hint} {reply.text[:300]}")


class NoAnswerError(ConflictError):
    """Prolific may or may not have done what it was asked."""


class Submission(BaseModel):
    id: str
    participant_id: str
    status: str
    bonus_payments: list[Any] | None = None

    @field_validator("status")
    @classmethod
    def _one_spelling(cls, status: str) -> str:
        return re.sub(r"[^a-z]+", "_", status.lower())


_SUBMISSIONS = TypeAdapter(list[Submission])


class Prolific:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def submissions(self, study_id: str) -> list[Submission]:
        found: list[Submission] = []
        path = f"studies/{study_id}/submissions/"
        for _ in range(_MAX_PAGES):
            try:
                page = self._patiently("GET", path)
                found += _SUBMISSIONS.validate_python(page.get("results"))
            except RefusedError as refusal:
                if found and refusal.status == 404:  # A page past the end.
                    return found
                raise
            except ValidationError:
                raise NoAnswerError("Prolific's list of submissions was not understood.") from None
            link = (page.get("_links") or {}).get("next") or {}
            path = page.get("next") or link.get("href") or ""
            if not path:
                return found
            if not path.startswith(str(self._client.base_url)):
                raise NoAnswerError("Prolific's next page is elsewhere, and the token stays here.")
        raise NoAnswerError("Prolific's list of submissions does not end.")

    def approve(self, submission_ids: Sequence[str]) -> None:
        self._patiently("POST", "submissions/bulk-approve/", {"submission_ids": submission_ids})

    def set_up_bonuses(self, study_id: str, amounts: Mapping[str, Decimal]) -> str:
        """Pays nothing yet. Gives the ID by which `pay` does."""
        lines = "\n".join(f"{submission},{amount:.2f}" for submission, amount in amounts.items())
        body = {"study_id": study_id, "csv_bonuses": lines}
        if bonus_id := self._patiently("POST", "submissions/bonus-payments/", body).get("id"):
            return str(bonus_id)
        raise NoAnswerError("Prolific did not set the bonuses up. Nothing was paid.")

    def pay(self, bonus_id: str) -> None:
        """Sent once and never again, because a repeat pays again."""
        self._once("POST", f"bulk-bonus-payments/{bonus_id}/pay/")

    def _patiently(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        for pause in _PAUSES_WHEN_BUSY:
            try:
                return self._once(method, path, body)
            except RefusedError as refusal:
                if refusal.status != 429:
                    raise
                time.sleep(pause)
        return self._once(method, path, body)

    def _once(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        try:
            reply = self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise NoAnswerError(f"Prolific did not answer ({type(error).__name__}).") from None
        if reply.is_client_error and reply.status_code != 408:
            raise RefusedError(reply)
        if not reply.is_success:
            raise NoAnswerError(f"Prolific failed, with HTTP {reply.status_code}.")
        with suppress(ValueError):
            if isinstance(content := reply.json(), dict):
                return content
        return {}


@contextmanager
def open_prolific(config: Config) -> Iterator[Prolific]:
    if config.prolific_token is None:
        raise YokedError("Set YOKED_PROLIFIC_TOKEN on the server to use Prolific's API.")
    headers = {"Authorization": f"Token {config.prolific_token.get_secret_value().strip()}"}
    with httpx.Client(
        base_url=config.prolific_api_url, headers=headers, timeout=TIMEOUT_SECONDS
    ) as client:
        yield Prolific(client)
