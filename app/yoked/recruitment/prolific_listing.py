"""Gathers all that Prolific says of one study, with the child studies of a quota sample."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from yoked.recruitment.ledger import Line
from yoked.recruitment.prolific_api import NoAnswerError, Prolific, ProlificStudy, Submission

_CALLS_AT_ONCE = 4


@dataclass(frozen=True)
class Listing:
    study: ProlificStudy
    """The parent, in a quota sample."""
    submissions: dict[str, Submission]
    """By ID. Each has its `study_id`."""

    def match(self, line: Line) -> Submission | None:
        """Only by both IDs, since anyone can type either into a link."""
        found = self.submissions.get(line.submission_id or "")
        return found if found and found.participant_id == line.payee else None


def fetch_listing(prolific: Prolific, study_id: str, ledger: Sequence[Line]) -> Listing:
    found: dict[str, Submission] = {}
    listed: set[str] = set()

    def add(submissions: Iterable[Submission], of_study: str) -> None:
        for each in submissions:
            found[each.id] = each.model_copy(update={"study_id": each.study_id or of_study})

    def add_study(id_: str) -> None:
        if id_ not in listed:
            listed.add(id_)
            add(prolific.submissions(id_), id_)

    add_study(study_id)
    # Arrivals' links may name a child, and only a submission says whose child that is.
    first = prolific.submission(next(iter(found))) if found else None
    root = (first and first.parent_study_id) or study_id
    add_study(root)
    for line in ledger:
        known = found.get(line.submission_id or "")
        settled = known is not None and (line.project_id in listed or not line.project_id)
        if settled or not line.submission_id:
            continue
        # A link can name any study, so Prolific has to say that it is one of this family.
        if (detail := prolific.submission(line.submission_id)) and detail.parent_study_id == root:
            child = detail.study_id or line.project_id or root
            add([detail], child)
            add_study(child)
    listing = Listing(prolific.study(root), found)

    unpaid = [line for line in ledger if line.ever_crashed or not line.is_confirmed]
    unconfirmed = [match for line in unpaid if (match := listing.match(line))]
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        details = list(pool.map(prolific.submission, [match.id for match in unconfirmed]))
    for match, detail in zip(unconfirmed, details, strict=True):
        if detail is None:
            raise NoAnswerError("Prolific lists a submission that it will not show. Try again.")
        found[match.id] = match.model_copy(update={"bonus_payments": detail.bonus_payments})
    return listing
