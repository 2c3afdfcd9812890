"""Scores the frozen predictions that an export carries, with no database."""

from collections.abc import Sequence
from datetime import datetime

from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset
from yoked.errors import YokedError
from yoked.reports.frozen.file import checked_record
from yoked.reports.frozen.record import Record
from yoked.reports.frozen.scoring import sample_changes, scored_panels
from yoked.studies.designs import whole_design
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.tasks.panels import Panel
from yoked.tasks.records import Person

_UNLISTED = (
    "This list is not complete. Edits of the study, changes to code and erasures are listed only "
    "in the results on its server."
)


def exported_panels(sample: Dataset, people: Sequence[Person]) -> list[Panel]:
    """For one design, with a person for each session. Raises YokedError if it cannot score."""
    if not sample.frozen:
        return []
    digest, record = _newest(sample)
    spec = sample.versions[max(sample.designs()[0].versions)]
    if record.slug != spec.slug:
        raise YokedError(f"They are those of another study, {record.slug}.")
    facts = [session.facts for session in sample.sessions]
    real = [each for each in facts if each.kind == "real"]
    changes = sample_changes(
        record,
        early=sum(_is_early(each, record) for each in real),
        excluded=sum(each.override_included is False for each in real),
        included=sum(each.override_included is True for each in real),
        tests=sample.test_sessions,
    )
    then = StudySpec.model_validate(record.design | {"slug": record.slug, "title": record.title})
    return scored_panels(
        digest,
        record,
        sample.task,
        [person for person, own in zip(people, facts, strict=True) if not _is_early(own, record)],
        simulated=any(each.kind == "simulated" for each in facts),
        same_design=whole_design(then, bind_task(then)) == whole_design(spec, sample.task),
        changes=list(changes),
        unlisted=_UNLISTED,
    )


def _newest(sample: Dataset) -> tuple[str, Record]:
    """One damaged file stops all scoring, since it may be the newest."""
    found = []
    for name, content in sample.frozen.items():
        try:
            found.append(checked_record(content))
        except YokedError as error:
            raise YokedError(f"{name}: {error}") from None
    return max(found, key=lambda each: each[1].frozen_at)


def _is_early(facts: Participation, record: Record) -> bool:
    """An export's times are in whole seconds."""
    began = facts.consented_at and datetime.fromisoformat(facts.consented_at)
    return facts.kind == "real" and (not began or began < record.frozen_at.replace(microsecond=0))
