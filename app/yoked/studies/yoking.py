"""Which of a study's cells are yoked, and which cells their donors may come from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.errors import FieldError, NotFoundError, UnavailableError
from yoked.studies.defaults import values_of
from yoked.studies.designs import is_yoked
from yoked.studies.spec import FileEntry, StudySpec
from yoked.studies.store import get_study
from yoked.studies.versions import Version, targets_of
from yoked.tasks.factors import Cell, cells_of
from yoked.tasks.protocol import AnyTask

_SCHEDULES_COMPARED = 8


@dataclass(frozen=True)
class DonorSource:
    """Where one yoked cell finds donors or, without any cells, why it cannot."""

    cells: Sequence[str] = ()
    problem: str = ""


def partner_cells(spec: StudySpec, task: AnyTask) -> dict[str, Cell]:
    """Those whose people are yoked."""
    return {name: cell for name, cell in cells_of(task).items() if is_yoked(spec, cell)}


def donor_version(connection: Connection, spec: StudySpec) -> Version | None:
    """The latest of the other study that `spec` names, if it names one. Raises FieldError."""
    if not spec.yoking.study:
        return None
    try:
        return get_study(connection, spec.yoking.study).version
    except (NotFoundError, UnavailableError) as error:
        raise FieldError({"yoking.study": str(error)}) from None


def check_yoking(connection: Connection, spec: StudySpec, task: AnyTask) -> None:
    """Raises FieldError unless every yoked cell that is run could have donors."""
    if not spec.yoking:
        return
    sources = sources_of(spec, task, donor_version(connection, spec))
    for name in targets_of(spec, task):
        if name in sources and sources[name].problem:
            path = "yoking.study" if spec.yoking.study else "yoking.donors"
            raise FieldError({path: sources[name].problem})


def note_use_of_donors(connection: Connection, spec: StudySpec, *, actor: str) -> None:
    """In the log of the donors' study, whose data this one now draws on."""
    if donors := spec.yoking.study:
        detail = f"Yoked the study {spec.slug} to this one's finishers."
        audit(connection, actor=actor, action="edit", study=donors, detail=detail)


def sources_of(spec: StudySpec, task: AnyTask, other: Version | None) -> dict[str, DonorSource]:
    """By yoked cell. `other` is the `donor_version`. Raises FieldError for a fault of them all."""
    donor_spec, donor_task = (other.spec, other.task) if other else (spec, task)
    if mistake := next(_mistakes(spec, task, donor_spec, donor_task), None):
        raise FieldError(dict([mistake]))
    # The sequence of someone who is yoked has been used already.
    yoked = partner_cells(donor_spec, donor_task)
    offered = {name: cell for name, cell in cells_of(donor_task).items() if name not in yoked}
    where = f"The study {donor_spec.slug}" if other else "This study"
    sources = {}
    for name, cell in partner_cells(spec, task).items():
        misfits = {
            theirs: _misfit(spec, cell, donor_spec, donor)
            for theirs, donor in offered.items()
            if _corresponds(spec, cell, donor)
        }
        if fitting := [theirs for theirs, misfit in misfits.items() if not misfit]:
            sources[name] = DonorSource(fitting)
        elif misfits:
            theirs, misfit = next(iter(misfits.items()))
            donors = f"{theirs} of {donor_spec.slug}" if other else theirs
            sources[name] = DonorSource(
                problem=f"People in {name} cannot be yoked to those in {donors}. {misfit}"
            )
        else:
            sources[name] = DonorSource(
                problem=f"{where} has no donors for {name}. "
                f"Its groups that are not yoked themselves: {', '.join(offered) or 'none'}. "
                f"Name other donors, or leave {name} out of the targets."
            )
    return sources


def differing_settings(one: AnyTask, other: AnyTask) -> list[str]:
    """But for `adaptive`, since nothing is chosen for someone who is yoked."""
    ours, theirs = values_of(one.settings), values_of(other.settings)
    paths = (path for path in {**ours, **theirs} if ours.get(path) != theirs.get(path))
    return [".".join(path) for path in paths if path[0] != "adaptive"]


def _mistakes(
    spec: StudySpec, task: AnyTask, donor_spec: StudySpec, donor_task: AnyTask
) -> Iterator[tuple[str, str]]:
    yoking = spec.yoking
    if yoking.study == spec.slug:
        yield "yoking.study", "Leave this out for donors from the study itself."
    if not donor_task.playable:
        yield "yoking.study", f"{donor_spec.slug} was read from a table, so it cannot be played."
    if not (task.playable and task.yokable):
        yield "yoking.study", f"Yoked does not decide the trials of {spec.task}. Leave yoking out."
    if donor_spec.task != spec.task:
        tasks = f"the task {donor_spec.task}, and this study has {spec.task}"
        yield "yoking.study", f"{donor_spec.slug} has {tasks}. Name a study of the same task."
    levels = {"partners": (yoking.partners, spec), "donors": (yoking.donors, donor_spec)}
    if not yoking.factor and (yoking.partners or yoking.donors):
        yield "yoking.factor", "Name the factor whose levels tell donors from partners."
    if yoking.study and yoking.factor and not (yoking.partners or yoking.donors):
        yield "yoking.factor", "Name its level for the partners or the donors, or leave it out."
    for role, (level, owner) in levels.items():
        known = owner.factors.get(yoking.factor or "")
        if not (level or yoking.study):
            yield f"yoking.{role}", f"Within one study, name the level that the {role} have."
        elif level and known is None:
            factors = ", ".join(owner.factors) or "none"
            yield "yoking.factor", f"{owner.slug} has no such factor. Its factors: {factors}."
        elif level and known and level not in known:
            yield f"yoking.{role}", f"The levels of {yoking.factor} are {', '.join(known)}."
    if not yoking.study and yoking.partners == yoking.donors:
        yield "yoking.donors", "Donors and partners need different levels."


def _corresponds(spec: StudySpec, partner: Cell, donor: Cell) -> bool:
    """Whether they have one condition, and one level of any other factor that both have."""
    factor, level = spec.yoking.factor or "", spec.yoking.donors
    shared = (partner.levels.keys() & donor.levels.keys()) - {factor}
    return (
        partner.condition == donor.condition
        and level in (None, donor.levels.get(factor))
        and all(partner.levels[name] == donor.levels[name] for name in shared)
    )


def _misfit(spec: StudySpec, partner: Cell, donor_spec: StudySpec, donor: Cell) -> str:
    if _pictures(spec, partner.task) != _pictures(donor_spec, donor.task):
        return "They would see other pictures. Use the donors' pictures, in the same order."
    return _other_trials(partner.task, donor.task, partner.condition)


def _pictures(spec: StudySpec, task: AnyTask) -> list[str | None]:
    return [spec.files.get(name, FileEntry()).sha256 for name in task.pictures()]


@lru_cache(maxsize=1024)
def _other_trials(task: AnyTask, donors: AnyTask, condition: str) -> str:
    """Settings may differ only if they leave the schedules alone. Drawing some shows whether they
    do, so no task has to list them."""
    if not (names := ", ".join(differing_settings(task, donors))):
        return ""
    fix = f"These settings differ: {names}. Give the partners the donors' values."
    if (own := _lengths(task)) != (theirs := _lengths(donors)):
        return f"The donors' phases are {theirs}, and the partners' are {own}. {fix}"
    for seed in range(_SCHEDULES_COMPARED):
        if list(task.draw_schedule(condition, seed)) != list(donors.draw_schedule(condition, seed)):
            return f"Their trials are drawn by other rules. {fix}"
    return ""


def _lengths(task: AnyTask) -> str:
    return ", ".join(f"{phase.name} ({phase.trials} trials)" for phase in task.phases())
