"""Creates the study at Prolific as a draft, and adds places to it. Nothing here publishes."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, get_args

from sqlalchemy import Connection, Engine

from yoked.accounts.audit import audit
from yoked.config import Config
from yoked.db.locks import lock
from yoked.errors import ConflictError
from yoked.recruitment.asking import PastRequests, asking
from yoked.recruitment.budget import read_budget
from yoked.recruitment.checklist import is_example_code
from yoked.recruitment.expected import MINUTES_BESIDE_THE_TRIALS, most_visits
from yoked.recruitment.launch import revise_study
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.links import entry_link
from yoked.recruitment.prolific_api import NoAnswerError, ProlificStudy, open_prolific
from yoked.recruitment.prolific_reviews import RETURN_REASONS, waiting_to_return
from yoked.recruitment.reconcile import (
    Reconciliation,
    compared,
    last_reconciliation,
    note_places,
    prolific_study_id,
    reconcile,
)
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study, get_study_by_id

_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_CODE_TYPES: dict[Outcome, str] = {
    "finished": "COMPLETED",
    "no_consent": "NO_CONSENT",
    "unsuitable_device": "INCOMPATIBLE_DEVICE",
}


@dataclass(frozen=True, kw_only=True)
class ProlificDraft:
    """What the researcher settles for Prolific, beside the study's own settings."""

    description: str
    minutes: int
    places: int
    project: str = ""
    version: int
    """That of the study, as it was confirmed."""


def propose_draft(connection: Connection, study: Study) -> ProlificDraft:
    refuse_unless_draftable(connection, study)
    budget = read_budget(connection, study, read_ledger(connection, study))
    return ProlificDraft(
        description="You will play a learning game in your browser, in one sitting.",
        minutes=study.version.task.minutes() + MINUTES_BESIDE_THE_TRIALS,
        places=max(budget.total_places, 1),
        version=study.version.number,
    )


def refuse_unless_draftable(connection: Connection, study: Study) -> None:
    if existing := prolific_study_id(connection, study):
        raise ConflictError(f"This study is on Prolific already, with the ID {existing}.")
    if most_visits(study.version.task) > 1:
        raise ConflictError("Each visit needs a study of its own on Prolific. Make them there.")
    if not study.version.spec.pay.reward:
        raise ConflictError("Prolific needs a reward. Set one in the study's settings first.")


def create_draft(
    config: Config,
    engine: Engine,
    *,
    study: Study,
    draft: ProlificDraft,
    none_exists: bool,
    actor: str,
) -> None:
    """`none_exists` is the researcher's word that an earlier, unanswered try made no draft."""
    with open_prolific(config, engine) as prolific:
        with engine.begin() as connection:
            study = get_study_by_id(connection, study.id)
            refuse_unless_draftable(connection, study)
            if study.version.number != draft.version:
                raise ConflictError(
                    "The study has been edited since you saw it. No draft was made."
                )
            if PastRequests(connection, study).age("draft") is not None and not none_exists:
                raise ConflictError("An earlier try may have made a draft. Look on Prolific first.")
            # Saved first, so that a draft whose reply is lost still has this study's codes.
            study = _revise(connection, config, study, actor, codes=_all_codes(study))
        fields = _fields(config, study, draft)
        try:
            with asking(engine, study, "draft"):
                draft_id = prolific.create_draft(fields)
        except NoAnswerError as silence:
            raise ConflictError(
                f"{silence} If the draft is on Prolific all the same, enter its ID in Settings."
            ) from None
        with engine.begin() as connection:
            study = _revise(connection, config, study, actor, prolific_study_id=draft_id)
    # So that a currency other than the study's shows before anything is published.
    with suppress(ConflictError):
        reconcile(config, engine, study=study)


def _all_codes(study: Study) -> dict[Outcome, str]:
    """An address that leads back to Prolific holds a code, and that is the one that people send."""
    recruiter, codes = study.version.spec.recruiter, {}
    for outcome in get_args(Outcome):
        in_address = re.search(r"[?&]cc=([\w-]{1,64})", recruiter.redirects.get(outcome, ""))
        code = in_address[1] if in_address else recruiter.codes.get(outcome)
        fresh = "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))
        codes[outcome] = code if code and not is_example_code(code) else fresh
    return codes


def _revise(
    connection: Connection, config: Config, study: Study, actor: str, **changes: Any
) -> Study:
    lock(connection, f"edit study {study.id}")
    study = get_study_by_id(connection, study.id)
    spec = study.version.spec
    return revise_study(
        connection,
        study=study,
        spec=spec.model_copy(update={"recruiter": spec.recruiter.model_copy(update=changes)}),
        based_on=study.version.number,
        new_design=False,
        public_url=config.public_url,
        actor=actor,
    )


def _fields(config: Config, study: Study, draft: ProlificDraft) -> dict[str, object]:
    spec = study.version.spec
    if len(set(spec.recruiter.codes.values())) < len(spec.recruiter.codes):
        raise ConflictError("Two ways out have the same code. Give each its own in Settings.")
    return {
        "name": spec.title,
        "description": draft.description,
        "external_study_url": entry_link(config.public_url, study.version),
        "prolific_id_option": "url_parameters",
        "total_available_places": draft.places,
        "estimated_completion_time": draft.minutes,
        "reward": int(100 * spec.pay.reward),
        "device_compatibility": ["mobile" if kind == "phone" else kind for kind in spec.devices],
        "completion_codes": [
            {
                "code": code,
                "code_type": _CODE_TYPES.get(outcome, "OTHER"),
                "actions": [_action(outcome)],
            }
            for outcome, code in spec.recruiter.codes.items()
        ],
    } | ({"project": draft.project} if draft.project else {})


def _action(outcome: Outcome) -> dict[str, str]:
    if outcome == "finished":
        return {"action": "MANUALLY_REVIEW"}
    return {"action": "REQUEST_RETURN", "return_reason": RETURN_REASONS[outcome]}


@dataclass(frozen=True)
class PlacesOffer:
    study: ProlificStudy
    total: int
    may_be_returned: int
    """Places that are counted as taken, by people who did not finish."""
    cost: Decimal
    """Of the added places, with Prolific's fees and without bonuses."""

    @property
    def added(self) -> int:
        return max(self.total - self.study.total_available_places, 0)

    @property
    def digest(self) -> str:
        return f"{self.study.total_available_places}_{self.total}_{100 * self.cost:.0f}"


def offer_places(config: Config, engine: Engine, *, study: Study) -> PlacesOffer:
    with compared(config, engine, study) as comparison:
        return _offer(engine, comparison, study)


def add_places(
    config: Config, engine: Engine, *, study: Study, digest: str, actor: str
) -> PlacesOffer:
    """It sets the total, so a request that is sent twice adds the places once."""
    with compared(config, engine, study) as comparison:
        offer = _offer(engine, comparison, study)
        if not offer.added or digest != offer.digest:
            raise ConflictError(
                "The number or its cost has changed since you saw it, so this request added none. "
                f"Prolific has {offer.study.total_available_places} places now."
            )
        with engine.begin() as connection:
            detail = f"Asked Prolific for {offer.added} more places, at a cost of {offer.cost}."
            audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
        comparison.prolific.set_places(offer.study.id, offer.total)
        with engine.begin() as connection:
            note_places(connection, study=study, places=offer.total)
    return offer


def _offer(engine: Engine, comparison: Reconciliation, study: Study) -> PlacesOffer:
    with engine.connect() as connection:
        budget = read_budget(connection, study, comparison.ledger)
        waiting = waiting_to_return(comparison.ledger, last_reconciliation(connection, study)).count
    remote = comparison.listing.study
    added = budget.total_places - remote.total_available_places if budget.to_add else 0
    if added <= 0:
        return PlacesOffer(remote, remote.total_available_places, waiting, Decimal(0))
    cost = comparison.prolific.cost_of_places(reward=remote.reward, places=added)
    return PlacesOffer(remote, budget.total_places, waiting, cost)
