"""The whole checklist: what a study's own settings show, and what depends on its donors."""

from collections.abc import Iterator, Mapping

from sqlalchemy import Connection

from yoked.errors import FieldError
from yoked.recruitment.checklist import Check, run_checklist
from yoked.recruitment.hosting import hosting_checks
from yoked.sessions.balance import count_places
from yoked.studies.adaptive import changed_code
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study
from yoked.studies.validation import bind_task
from yoked.studies.yoking import (
    DonorSource,
    check_yoking,
    differing_settings,
    donor_version,
    partner_cells,
    sources_of,
)
from yoked.tasks.factors import cells_of


def study_checklist(connection: Connection, study: Study, *, public_url: str) -> list[Check]:
    spec = study.version.spec
    yoking = yoking_mistakes(connection, spec) or list(_about_donors(connection, study))
    more = [*yoking, *code_mistakes(study), *hosting_checks(connection, spec)]
    return run_checklist(spec, public_url=public_url, more=more)


def code_mistakes(study: Study) -> list[Check]:
    if not (changed := changed_code(study.version)):
        return []
    fix = f"Put it back, or adopt it on the monitor or with: yoked study adopt-code {study.slug}"
    return [Check("policy_code", "blocks", f"{changed} {fix}")]


def yoking_mistakes(connection: Connection, spec: StudySpec) -> list[Check]:
    """The donors' study may have been changed or deleted since this one was saved."""
    if not spec.yoking:
        return []
    try:
        check_yoking(connection, spec, bind_task(spec))
    except FieldError as error:
        return [Check("yoking", "blocks", words, path) for path, words in error.problems.items()]
    return []


def _about_donors(connection: Connection, study: Study) -> Iterator[Check]:
    spec, task, targets = study.version.spec, study.version.task, study.version.targets
    if not (yoked := {n: cell for n, cell in partner_cells(spec, task).items() if n in targets}):
        return
    other = donor_version(connection, spec)
    sources = sources_of(spec, task, other)
    if other is None:
        yield _within_the_study(spec)
        yield from _targets_out_of_reach(sources, targets)
        return
    balance, donors = count_places(connection, version=study.version), other.spec.slug
    wanted, ready = sum(balance.places[name].free for name in yoked), balance.fillable(yoked)
    if ready < wanted:
        message = (
            f"The study {donors} has a free donor for {ready:,} of the {wanted:,} yoked places. "
            "The others cannot be filled until more real people finish its current design."
        )
        yield Check("donors", "warns", message)
    else:
        yield Check("donors", "passes", f"The study {donors} has a donor for every yoked place.")
    differing = {
        path: None
        for name, cell in yoked.items()
        for theirs in sources[name].cells
        for path in differing_settings(cell.task, cells_of(other.task)[theirs].task)
    }
    if differing:
        message = f"Partners get their donors' trials, but other settings: {', '.join(differing)}."
        yield Check("donor_settings", "warns", message, "settings")
    if spec.recruiter.name != "open" and not spec.once_across_studies:
        message = f"Someone who was in {donors} may take part again, and would know the task."
        yield Check("donors_return", "warns", message, "once_across_studies")


def _targets_out_of_reach(
    sources: Mapping[str, DonorSource], targets: Mapping[str, int]
) -> Iterator[Check]:
    """No mistake that blocks, since a higher target is how a broken pair is made up."""
    for partners, source in sources.items():
        if targets.get(partners, 0) > sum(targets.get(name, 0) for name in source.cells):
            message = (
                f"The target of {partners} is above that of {source.cells[0]}, which gives it its "
                "donors, so it may never be met. Lower the one, or raise the other."
            )
            yield Check("donor_targets", "warns", message, "targets")
            return


def _within_the_study(spec: StudySpec) -> Check:
    if spec.recruiter.name == "open":
        return Check("donors", "passes", "Yoked places open as their donors finish.")
    message = (
        "Yoked places open only as their donors finish. Offer no more places at the recruiter "
        "than the Recruitment page asks for, or the donors' cells will be overfilled."
    )
    return Check("donors", "warns", message)
