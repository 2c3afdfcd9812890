"""The lists that a researcher confirms. Anyone in doubt is marked, and left out unless put back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from yoked.errors import ConflictError
from yoked.printing import capitalised
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.ledger import GAVE_UP, NOTHING, SETTLING_TIME, Line

Choices = Mapping[str, bool]
"""By key, those whom the researcher has put in or left out, whatever is learnt of them later."""


@dataclass(frozen=True)
class QuoteEntry:
    key: str
    payee: str | None
    submission_id: str | None
    line: Line | None
    """None for a submission that matches no session."""
    note: str = ""
    included: bool = True

    @classmethod
    def of(cls, line: Line, note: str = "", included: bool = True) -> "QuoteEntry":
        return cls(line.participant, line.payee, line.submission_id, line, note, included)


@dataclass(frozen=True)
class Quote:
    entries: Sequence[QuoteEntry]
    depends_on_bonuses: bool = True
    """Otherwise it still holds when Prolific has paid a bonus meanwhile."""

    @classmethod
    def of(cls, lines: Sequence[Line]) -> "Quote":
        return cls([QuoteEntry.of(line) for line in lines])

    @property
    def chosen(self) -> list[QuoteEntry]:
        return [entry for entry in self.entries if entry.included]

    @property
    def lines(self) -> list[Line]:
        return [entry.line for entry in self.chosen if entry.line]

    @property
    def bonuses(self) -> Decimal:
        return sum((line.due for line in self.lines), NOTHING)

    @property
    def amounts(self) -> dict[int, Decimal]:
        """By session id."""
        return {line.session_id: line.due for line in self.lines}

    def with_choices(self, choices: Choices) -> "Quote":
        entries = [replace(e, included=choices.get(e.key, e.included)) for e in self.entries]
        return replace(self, entries=entries)

    def digest(self, *further: object) -> str:
        """Sent back with the confirmation, so that only what was seen is done."""
        seen = [(e.key, e.payee, e.line and crash_notes(e.line)) for e in self.chosen]
        dues = [line.due for line in self.lines] if self.depends_on_bonuses else []
        return hashlib.sha256(repr([seen, dues, further]).encode()).hexdigest()

    def confirm(self, digest: str, *further: object) -> None:
        if not self.chosen or digest != self.digest(*further):
            raise ConflictError(
                "The list or its cost has changed since you saw it, perhaps because someone has "
                "just dealt with it. This request did nothing more."
            )


def crash_notes(line: Line) -> list[str]:
    notes = ["The experiment crashed before they could finish."] * line.crashed
    if line.time_was_paid:
        which = "their time" if line.all_time_was_paid else "an earlier crash"
        notes.append(f"They are marked as paid for {which}.")
    elif line.bonus_for_time:
        notes.append(f"They have had a bonus of {line.bonus_for_time} for their time.")
    return notes


def bonuses_owed(ledger: Sequence[Line]) -> Quote:
    return Quote.of([line for line in ledger if line.is_owed])


def bonuses_to_list(ledger: Sequence[Line]) -> Quote:
    return Quote([_bonus_entry(line) for line in ledger if line.is_owed and line.payee])


def bonuses_to_send(ledger: Sequence[Line]) -> Quote:
    """Only submissions that Prolific knows: one that it does not would fail the whole batch."""
    return bonuses_to_list([line for line in ledger if line.recruiter_status])


def _bonus_entry(line: Line) -> QuoteEntry:
    if line.is_unknown_to_recruiter:
        return QuoteEntry.of(
            line, "Prolific lists no such submission in this study.", included=False
        )
    if line.recruiter_status and line.recruiter_bonus is None:
        return QuoteEntry.of(
            line, "It is not known how much Prolific has paid them.", included=False
        )
    if line.doubt:
        return QuoteEntry.of(line, line.doubt, included=False)
    notes = [f"Prolific shows {line.shown_in_words} as paid."] if line.bonus_shown else []
    notes += crash_notes(line)
    if line.recruiter_status in GAVE_UP:
        notes.append(f"{capitalised(line.recruiter_status.replace('_', ' '))} on Prolific.")
    return QuoteEntry.of(line, " ".join(notes), included=line.recruiter_status != "rejected")


def is_being_approved(line: Line, past: PastRequests) -> bool:
    """Until a comparison is late enough to prove that Prolific has dropped the request."""
    age = past.age("approve", line.submission_id)
    return age is not None and age <= SETTLING_TIME


def submissions_to_approve(ledger: Sequence[Line], past: PastRequests) -> Quote:
    waiting = (line for line in ledger if line.recruiter_status == "awaiting_review")
    worked = (ln for ln in waiting if ln.finished or ln.crashed)
    return Quote(
        [
            # Only their browser says so, and they may have done a single trial.
            QuoteEntry.of(line, " ".join(crash_notes(line)), included=not crash_notes(line))
            for line in worked
            if line.submission_id and not is_being_approved(line, past)
        ],
        depends_on_bonuses=False,
    )
