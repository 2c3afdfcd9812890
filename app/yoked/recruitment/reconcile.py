"""Holds Prolific's account of a study against ours."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, Engine, Row, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.config import Config
from yoked.db.tables.recruitment import reconciliations, submissions
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.errors import ConflictError
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.batches import confirm_paid_batches, lock_payments
from yoked.recruitment.ledger import CLAIMS_COMPLETION, GAVE_UP, NOTHING, Line, read_ledger
from yoked.recruitment.prolific_api import Prolific, ProlificStudy, Submission, open_prolific
from yoked.recruitment.prolific_listing import Listing, fetch_listing
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study
from yoked.studies.versions import list_versions


@dataclass(frozen=True)
class Reconciliation:
    prolific: Prolific
    listing: Listing
    ledger: list[Line]
    past: PastRequests


@contextmanager
def compared(config: Config, engine: Engine, study: Study) -> Iterator[Reconciliation]:
    """Every dealing with Prolific starts from its latest word."""
    with open_prolific(config, engine) as prolific:
        with engine.connect() as connection:
            began_at = connection.execute(select(func.now())).scalar_one()
            study_id, ledger = prolific_study_id(connection, study), read_ledger(connection, study)
        if study_id is None:
            raise ConflictError(
                "Prolific's ID of this study is unknown. Enter it in the study's settings."
            )
        listing = fetch_listing(prolific, study_id, ledger)
        _refuse_another_studys(listing.study, study)
        with engine.begin() as connection:
            lock_payments(connection)
            _store(connection, study, listing, as_of=began_at)
            ledger = read_ledger(connection, study)
            confirm_paid_batches(connection, study=study, ledger=ledger)
            past = PastRequests(connection, study)
        yield Reconciliation(prolific, listing, ledger, past)


def _refuse_another_studys(remote: ProlificStudy, study: Study) -> None:
    """As when a file is copied with its ID. A link that leads elsewhere first is fine."""
    linked = re.fullmatch(r"/s/([\w-]+)/?", urlsplit(remote.external_study_url).path)
    if linked and linked[1] != study.slug:
        raise ConflictError(
            f"Prolific's study {remote.id} leads to {linked[1]}, and not to {study.slug}. "
            "Put the right ID in this study's settings, or remove it there."
        )


def reconcile(config: Config, engine: Engine, *, study: Study) -> None:
    with compared(config, engine, study):
        pass


def prolific_study_id(connection: Connection, study: Study) -> str | None:
    recruiter = study.version.spec.recruiter
    if recruiter.name != "prolific":
        raise ConflictError("This study does not recruit on Prolific.")
    commonest = (
        select(func.mode().within_group(recruiter_identities.c.project_id))
        .select_from(recruiter_identities.join(sessions))
        .where(sessions.c.study_id == study.id, sessions.c.kind == "real")
    )
    return recruiter.prolific_study_id or connection.scalar(commonest)


def outcomes_by_code(connection: Connection, study: Study) -> dict[str | None, Outcome]:
    specs = (version.spec for version in list_versions(connection, study_id=study.id))
    outcomes: dict[str | None, Outcome] = {}
    for recruiter in (spec.recruiter for spec in specs):
        outcomes |= {code: outcome for outcome, code in recruiter.codes.items()}
        outcomes |= dict.fromkeys(recruiter.visit_codes, "finished")
    return outcomes


def may_be_asked_to_return(
    listed: Iterable[Submission], ledger: Sequence[Line], outcomes: Mapping[str | None, Outcome]
) -> Iterator[Submission]:
    """Those that await review, and are not a finisher's as far as anyone can tell."""
    finishers = {line.payee for line in ledger if line.finished}
    for submission in listed:
        entered = outcomes.get(submission.study_code)
        # Once finishers' identifiers are removed, only a code shows that someone was not one.
        could_be_one = submission.participant_id in finishers or (None in finishers and not entered)
        if submission.status == "awaiting_review" and entered != "finished" and not could_be_one:
            yield submission


def _without_session(listing: Listing, ledger: Sequence[Line]) -> list[Submission]:
    matched = {found.id for line in ledger if (found := listing.match(line))}
    return [each for each in listing.submissions.values() if each.id not in matched]


def _store(connection: Connection, study: Study, listing: Listing, *, as_of: datetime) -> None:
    """A bonus is never taken back, so one that has been seen stays, whatever is listed later."""
    ledger = read_ledger(connection, study)
    currency = listing.study.currency_code
    comparable = currency in (None, study.version.spec.pay.currency)
    rows, unlisted = [], []
    for line in ledger:
        if found := listing.match(line):
            said = found.bonus_payments if comparable or not found.bonus_payments else None
            seen = line.recruiter_bonus or NOTHING
            bonus = (seen or None) if said is None else max(sum(said, NOTHING), seen)
            values = {"status": found.status, "prolific_study_id": found.study_id, "bonus": bonus}
            rows.append({"session_id": line.session_id, **values})
        elif line.payee and not line.recruiter_bonus:
            unlisted.append(line.session_id)
    stale = [*unlisted, *(row["session_id"] for row in rows)]
    connection.execute(delete(submissions).where(submissions.c.session_id.in_(stale)))
    if rows:
        connection.execute(insert(submissions), rows)
    _free_places(connection, [row["session_id"] for row in rows if row["status"] in GAVE_UP])

    strangers = _without_session(listing, ledger)
    outcomes = outcomes_by_code(connection, study)
    waiting = list(may_be_asked_to_return(strangers, ledger, outcomes))
    summary = insert(reconciliations).values(
        study_id=study.id,
        reconciled_at=as_of,
        claims_without_session=sum(each.status in CLAIMS_COMPLETION for each in strangers),
        waiting_without_session=len(waiting),
        waiting_since=min((each.started_at for each in waiting if each.started_at), default=None),
        currency=currency,
        reward=listing.study.reward,
        places=listing.study.total_available_places,
        study_status=listing.study.status,
    )
    connection.execute(
        summary.on_conflict_do_update(index_elements=["study_id"], set_=dict(summary.excluded))
    )


def _free_places(connection: Connection, session_ids: Sequence[Any]) -> None:
    """They can still finish, as anyone who has timed out can."""
    running = select(sessions.c.id).where(
        sessions.c.id.in_(session_ids), sessions.c.status == "running", sessions.c.visit == 1
    )
    idle = running.with_for_update(key_share=True, skip_locked=True)
    connection.execute(update(sessions).where(sessions.c.id.in_(idle)).values(status="timed_out"))


def last_reconciliation(connection: Connection, study: Study) -> Row[Any] | None:
    query = select(reconciliations).where(reconciliations.c.study_id == study.id)
    return connection.execute(query).first()


def note_places(connection: Connection, *, study: Study, places: int) -> None:
    connection.execute(update(reconciliations).filter_by(study_id=study.id).values(places=places))


def mismatches(ledger: Sequence[Line], *, as_of: datetime) -> Iterator[tuple[Line, str]]:
    """Each disagreement that needs a person's decision, as of the last reconciliation."""
    for line in ledger:
        if line.finished_at and line.finished_at > as_of:
            continue
        said = (line.recruiter_status or "").replace("_", " ")
        # Those who were turned away and await review have a list of their own.
        to_return = line.was_turned_away and line.recruiter_status == "awaiting_review"
        # Those who crashed have one too.
        listed_apart = to_return or line.crashed
        unsettled = line.crashed and line.may_go_on
        if line.doubt and not line.awaits_pay_for_time:
            yield line, line.doubt
        if line.finished and line.recruiter_status in GAVE_UP:
            yield line, f"Finished here, but {said} on Prolific. They may be owed the reward."
        elif line.finished and line.submission_id and not line.recruiter_status:
            yield line, "Finished here, but Prolific listed no such submission in this study."
        elif not line.finished and line.recruiter_status in CLAIMS_COMPLETION and not listed_apart:
            yield line, f"Not finished here, but {said} on Prolific."
        elif line.bonus_shown and line.bonus_shown != line.bonus and not unsettled:
            yield line, f"Their bonus is {line.bonus}, but Prolific shows {line.shown_in_words}."
