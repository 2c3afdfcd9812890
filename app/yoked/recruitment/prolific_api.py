"""Prolific's API."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import AfterValidator, AliasChoices, BaseModel, Field, ValidationError
from sqlalchemy import Engine

from yoked.config import Config
from yoked.db.locks import try_lock
from yoked.errors import ConflictError

ReplyT = TypeVar("ReplyT", bound=BaseModel)

MAX_BATCH = 200
TIMEOUT_SECONDS = 30
_PAGE_SIZE = 100
_PAUSES_WHEN_BUSY = (0.5, 2, 8)
_MAX_PAGES = 1_000

Cents = Annotated[Decimal, AfterValidator(lambda cents: (cents / 100).quantize(Decimal("0.01")))]
"""Prolific gives cents, and this holds the major unit."""
Status = Annotated[str, AfterValidator(lambda status: re.sub(r"[^a-z]+", "_", status.lower()))]


class RefusedError(ConflictError):
    """Prolific said no, so it did nothing."""

    def __init__(self, reply: httpx.Response) -> None:
        self.status = reply.status_code
        hint = " Check YOKED_PROLIFIC_TOKEN." if self.status in (401, 403) else ""
        reason = ""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            error = reply.json()["error"]
            reason = _in_words([error.get("title"), error.get("detail")])[:300]
        super().__init__(f"Prolific refused, with HTTP {self.status}. {reason}".strip() + hint)


class NoAnswerError(ConflictError):
    """Prolific may or may not have done what it was asked."""


def _in_words(detail: object) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_in_words(part)}" for name, part in detail.items())
    if isinstance(detail, list):
        return " ".join(filter(None, map(_in_words, detail)))
    return f"{str(detail).rstrip('.')}." if detail else ""


class Submission(BaseModel):
    id: str
    participant_id: str = Field(validation_alias=AliasChoices("participant_id", "participant"))
    status: Status
    study_id: str | None = None
    parent_study_id: str | None = None
    study_code: str | None = None
    started_at: datetime | None = None
    bonus_payments: list[Cents] | None = None
    """None where Prolific did not say, which is not the same as no bonus."""


class Created(BaseModel):
    id: str


class ProlificStudy(Created):
    status: Status
    name: str = ""
    external_study_url: str = ""
    reward: Cents
    total_available_places: int
    currency_code: str | None = None


class Charge(BaseModel):
    """Bonuses that are set up and not yet paid."""

    id: str
    amount: Cents
    fees: Cents
    vat: Cents
    total_amount: Cents


class _Count(BaseModel):
    count: int


class _Page(BaseModel):
    results: list[Submission]
    meta: _Count
    links: dict[str, Any] = Field(default_factory=dict, alias="_links")


class _Cost(BaseModel):
    total_cost: Cents


class Prolific:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def submissions(self, study_id: str) -> list[Submission]:
        """All of them, or an error: anyone missing would be taken for unknown to Prolific."""
        found: dict[str, Submission] = {}
        query = {"study": study_id, "ordering": "started_at", "page_size": str(_PAGE_SIZE)}
        path = f"submissions/?{httpx.QueryParams(query)}"
        for _ in range(_MAX_PAGES):
            try:
                page = _read(_Page, self._patiently("GET", path))
            except RefusedError as refusal:
                if not found:
                    raise
                raise NoAnswerError(
                    f"Prolific's list of submissions broke off. {refusal}"
                ) from None
            found |= {submission.id: submission for submission in page.results}
            if not (path := (page.links.get("next") or {}).get("href") or ""):
                break
            if not path.startswith(str(self._client.base_url)):
                raise NoAnswerError("Prolific's next page is elsewhere, and the token stays here.")
        if path or len(found) != page.meta.count:
            raise NoAnswerError(
                f"Prolific listed {len(found)} submissions, but says that there are "
                f"{page.meta.count}. Try again."
            )
        return list(found.values())

    def submission(self, submission_id: str) -> Submission | None:
        """Unlike the list, this has the bonuses. None for an ID that is not one of the lab's."""
        try:
            return _read(Submission, self._patiently("GET", f"submissions/{submission_id}/"))
        except RefusedError as refusal:
            if refusal.status in (400, 403, 404):
                return None
            raise

    def study(self, study_id: str) -> ProlificStudy:
        return _read(ProlificStudy, self._patiently("GET", f"studies/{study_id}/"))

    def create_draft(self, fields: Mapping[str, object]) -> str:
        """Gives its ID."""
        return _read(Created, self._patiently("POST", "studies/", fields)).id

    def set_places(self, study_id: str, total: int) -> None:
        self._patiently("PATCH", f"studies/{study_id}/", {"total_available_places": total})

    def cost_of_places(self, *, reward: Decimal, places: int) -> Decimal:
        body = {"reward": int(100 * reward), "total_available_places": places}
        return _read(_Cost, self._patiently("POST", "study-cost-calculator/", body)).total_cost

    def approve(self, submission_ids: Sequence[str]) -> None:
        self._patiently("POST", "submissions/bulk-approve/", {"submission_ids": submission_ids})

    def ask_to_return(self, submission_id: str, reason: str) -> None:
        path = f"submissions/{submission_id}/request-return/"
        self._patiently("POST", path, {"request_return_reasons": [reason]})

    def set_up_bonuses(self, study_id: str, amounts: Mapping[str, Decimal]) -> Charge:
        """Pays nothing yet."""
        lines = "\n".join(f"{submission},{amount:.2f}" for submission, amount in amounts.items())
        body = {"study_id": study_id, "csv_bonuses": lines}
        charge = _read(Charge, self._patiently("POST", "submissions/bonus-payments/", body))
        if charge.amount != (wanted := sum(amounts.values())):
            raise ConflictError(
                f"Prolific took bonuses of {wanted} in all for {charge.amount}. Nothing was paid."
            )
        return charge

    def pay(self, charge: Charge) -> None:
        """Sent once and never again, because a repeat pays again."""
        self._once("POST", f"bulk-bonus-payments/{charge.id}/pay/")

    def _patiently(self, method: str, path: str, body: object = None) -> bytes:
        for pause in _PAUSES_WHEN_BUSY:
            try:
                return self._once(method, path, body)
            except RefusedError as refusal:
                if refusal.status != 429:
                    raise
                time.sleep(pause)
        return self._once(method, path, body)

    def _once(self, method: str, path: str, body: object = None) -> bytes:
        try:
            reply = self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise NoAnswerError(f"Prolific did not answer ({type(error).__name__}).") from None
        if reply.is_client_error and reply.status_code != 408:
            raise RefusedError(reply)
        if not reply.is_success:
            raise NoAnswerError(f"Prolific failed, with HTTP {reply.status_code}.")
        return reply.content


def _read(model: type[ReplyT], content: bytes) -> ReplyT:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or "its form"
        raise NoAnswerError(f"Prolific's answer was not understood: see {field}.") from None


@contextmanager
def open_prolific(config: Config, engine: Engine) -> Iterator[Prolific]:
    """One conversation at a time on the whole server, as Prolific takes payments only in turn.

    A second is refused and not queued, so a hung Prolific ties up one thread and no connection
    of the pool. The caller must hold no transaction while it waits.
    """
    if config.prolific_token is None:
        raise ConflictError("Set YOKED_PROLIFIC_TOKEN on the server to use Prolific's API.")
    headers = {"Authorization": f"Token {config.prolific_token.get_secret_value().strip()}"}
    with engine.connect() as turn:
        if not try_lock(turn, "prolific"):
            raise ConflictError(
                "Prolific is still answering an earlier request, so this one was not sent. "
                "Go back, and try again in a moment."
            )
        turn.detach()
        with httpx.Client(
            base_url=config.prolific_api_url, headers=headers, timeout=TIMEOUT_SECONDS
        ) as client:
            yield Prolific(client)
