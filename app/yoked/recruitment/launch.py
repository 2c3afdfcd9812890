"""Opens and edits studies, under the same checks from the dashboard, the API and the command."""

from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.errors import ConflictError, FieldError
from yoked.recruitment.checklist import Check, run_checklist
from yoked.recruitment.hosting import hosting_checks
from yoked.recruitment.identifiers import loose_ends
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.readiness import code_mistakes, yoking_mistakes
from yoked.sessions.roster import has_real_sessions
from yoked.studies.editing import changed_paths, changes_design
from yoked.studies.spec import StudySpec
from yoked.studies.store import (
    Study,
    StudyStatus,
    edit_study,
    get_study_by_id,
    lock_for_editing,
    set_status,
)
from yoked.studies.validation import bind_task, check_design
from yoked.studies.yoking import check_yoking, note_use_of_donors

_WHO_IS_VISITING = (
    "recruiter.name",
    "recruiter.person_parameter",
    "recruiter.submission_parameter",
)


class NewDesignError(ConflictError):
    """The edit would split a study's data between two designs, and nobody has agreed to that."""


class StaleEditError(ConflictError):
    """The edit began from a version that is no longer the latest."""


def change_status(
    connection: Connection, *, study: Study, status: StudyStatus, public_url: str, actor: str
) -> Study:
    study = lock_for_editing(connection, study)
    if status == study.status:
        return study
    if status == "open":
        study.version.task.require_playable()
        if mistakes := _mistakes(connection, study.version.spec, public_url) + code_mistakes(study):
            listed = "".join(f"\n- {check.message}" for check in mistakes)
            raise ConflictError(f"{study.slug} cannot open yet:{listed}")
    set_status(connection, study=study, status=status)
    detail = f"Changed from {study.status} to {status}."
    audit(connection, actor=actor, action="status", study=study.slug, detail=detail)
    return get_study_by_id(connection, study.id)


def revise_study(
    connection: Connection,
    *,
    study: Study,
    spec: StudySpec,
    based_on: int,
    new_design: bool,
    public_url: str,
    actor: str,
    from_file: bool = False,
) -> Study:
    """`based_on` is the number of the version that was edited. No change makes no version."""
    # Before the lock, since a lab's model can take seconds to load.
    check_design(spec, unless_in=study.version)
    study = lock_for_editing(connection, study)
    if based_on != study.version.number:
        raise StaleEditError(
            f"Someone else saved version {study.version.number} while you were editing version "
            f"{based_on}, so nothing was saved. Make your changes to theirs."
        )
    before = study.version.spec
    paths = changed_paths(before, spec)
    if not paths:
        return study
    if changes_design(paths) and spec.task == before.task:
        check_yoking(connection, spec, bind_task(spec))
    if study.status == "open":
        _refuse_new_mistakes(connection, before, spec, public_url)
    if before.recruiter.name != "open":
        _refuse_to_leave_people_behind(connection, study, paths)
    if "pay.currency" in paths:
        _refuse_to_mix_currencies(connection, study)
    # For another task, `edit_study` gives the better reason.
    if changes_design(paths) and not new_design and spec.task == before.task:
        _refuse_if_it_has_data(connection, study, paths)
    study = edit_study(connection, study=study, spec=spec, author=actor, from_file=from_file)
    if "yoking.study" in paths:
        note_use_of_donors(connection, spec, actor=actor)
    detail = f"Saved version {study.version.number}, changing {', '.join(paths)}."
    audit(connection, actor=actor, action="edit", study=study.slug, detail=detail)
    return study


def _mistakes(connection: Connection, spec: StudySpec, public_url: str) -> list[Check]:
    more = yoking_mistakes(connection, spec) + hosting_checks(connection, spec)
    checks = run_checklist(spec, public_url=public_url, more=more)
    return [check for check in checks if check.level == "blocks"]


def _refuse_new_mistakes(
    connection: Connection, before: StudySpec, after: StudySpec, public_url: str
) -> None:
    known = {check.name for check in _mistakes(connection, before, public_url)}
    if new := [c for c in _mistakes(connection, after, public_url) if c.name not in known]:
        raise FieldError({check.setting: f"The study is open. {check.message}" for check in new})


def _refuse_to_leave_people_behind(connection: Connection, study: Study, paths: list[str]) -> None:
    """Reloading a link, credit and paying through Prolific all go by the latest version."""
    changed = [path for path in paths if path in _WHO_IS_VISITING]
    if changed and (ends := loose_ends(connection, study, read_ledger(connection, study))):
        problem = f"This cannot change yet, because of {'; '.join(ends)}."
        raise FieldError(dict.fromkeys(changed, problem))


def _refuse_to_mix_currencies(connection: Connection, study: Study) -> None:
    """Totals and batches add up the amounts of every version."""
    if any(line.promised_pay for line in read_ledger(connection, study)):
        currency = study.version.spec.pay.currency
        problem = f"People have begun for pay in {currency}. For another currency, copy the study."
        raise FieldError({"pay.currency": problem})


def _refuse_if_it_has_data(connection: Connection, study: Study, paths: list[str]) -> None:
    if has_real_sessions(connection, study=study):
        settings = ", ".join(path for path in paths if changes_design([path]))
        raise NewDesignError(
            f"This changes the design ({settings}) of a study that has real participants. They "
            "keep the old design, their results are shown apart, and the targets and the cap on "
            "enrolments start again from zero. Nothing was saved: confirm the new design, or copy "
            "the study instead."
        )
