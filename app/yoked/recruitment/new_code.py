"""Lets a study's policy choose again, after the code that it rests on has changed."""

from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.errors import ConflictError, FieldError
from yoked.studies.adaptive import changed_code, policy_problems
from yoked.studies.designs import installed_sources
from yoked.studies.factors import in_every_arm
from yoked.studies.store import Study, add_version, lock_for_editing


def adopt_new_code(connection: Connection, *, study: Study, actor: str) -> Study:
    """As a new design, since people are then shown other things. A repeat changes nothing."""
    # Before the lock, since a lab's code can take seconds to load.
    if problems := in_every_arm(study.version.task, policy_problems):
        raise ConflictError(f"The code that is installed cannot be used. {FieldError(problems)}")
    study = lock_for_editing(connection, study)
    if not (changed := changed_code(version := study.version)):
        return study
    study = add_version(
        connection,
        study.id,
        version.spec,
        number=version.number + 1,
        author=actor,
        from_file=version.from_file,
        sources=installed_sources(version.spec, version.task),
    )
    detail = f"Saved version {study.version.number}, with the code that is installed. {changed}"
    audit(connection, actor=actor, action="edit", study=study.slug, detail=detail)
    return study
