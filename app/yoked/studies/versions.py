"""One unchanging version of a study. A session keeps the version that it began with."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from pydantic import ValidationError
from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    ScalarSelect,
    Text,
    cast,
    func,
    select,
)

from yoked.db.engine import readable
from yoked.db.tables.studies import studies, study_versions
from yoked.errors import FieldError, UnavailableError
from yoked.studies.defaults import Values, former_defaults, spelt_out
from yoked.studies.spec import DEFAULT_TARGET, StudySpec
from yoked.studies.texts import participant_texts
from yoked.studies.twins import upgraded, with_twins_moved
from yoked.tasks.factors import arm_of, cells_of, crossed
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class
from yoked.tasks.twins import Twin

_ENROLMENTS_PER_TARGET = 1.5
_OTHERS, _STUDY = study_versions.alias(), studies.alias()
_LATEST_EARLY_ENDS = (
    select(readable(_OTHERS.c.spec)["early_ends"].as_string())
    .where(_OTHERS.c.study_id == study_versions.c.study_id)
    .order_by(_OTHERS.c.number.desc())
    .limit(1)
    .scalar_subquery()
)


@dataclass(frozen=True, eq=False)
class Version:
    id: int
    study_id: int
    number: int
    design: str
    """Equal for versions that differ only in wording, recruitment or twins."""
    spec: StudySpec
    """As it was written, and with any default that has moved since spelt out."""
    task: AnyTask
    """With factors, its conditions are the cells. A session's own is `task_for`."""
    created_at: datetime
    author: str | None
    from_file: bool
    former_defaults: Values
    sources: Mapping[str, str]
    """The digest of the code that its policies rest on. It is part of the design."""

    @cached_property
    def targets(self) -> dict[str, int]:
        """For the conditions, or cells, that are run."""
        return targets_of(self.spec, self.task)

    @property
    def max_enrolments(self) -> int:
        return enrolment_cap(self.spec, self.targets)

    @cached_property
    def texts(self) -> dict[str, str]:
        return participant_texts(self.spec)

    @cached_property
    def twins(self) -> tuple[Twin, ...]:
        """Those of a study's latest version are given to all its sessions."""
        return self.task.twins(self.spec.twins) if self.task.has_lessons else ()

    def task_for(self, *, shortened: bool, arm: str | None) -> AnyTask:
        """A session's. Before it has an arm, there is only what all arms share."""
        task = arm_of(self.task, arm)
        if shortened and task not in self._shortened:
            self._shortened[task] = task.shortened()
        return self._shortened[task] if shortened else task

    @cached_property
    def _shortened(self) -> dict[AnyTask, AnyTask]:
        return {}


def enrolment_cap(spec: StudySpec, targets: Mapping[str, int]) -> int:
    return spec.max_enrolments or math.ceil(_ENROLMENTS_PER_TARGET * sum(targets.values()))


def targets_of(spec: StudySpec, task: AnyTask) -> dict[str, int]:
    usual = 0 if spec.targets else DEFAULT_TARGET
    targets = {
        name: spec.targets.get(name, spec.targets.get(cell.condition, usual))
        for name, cell in cells_of(task).items()
    }
    return {name: target for name, target in targets.items() if target}


@lru_cache(maxsize=256)
def _parse(
    version_id: int,
    study_id: int,
    number: int,
    design: str,
    spec_json: str,
    settings_json: str,
    created_at: datetime,
    author: str | None,
    from_file: bool,
    sources_json: str,
    reading: str,
    early_ends: str | None,
) -> Version:
    spec, stored = StudySpec.model_validate_json(spec_json), json.loads(settings_json)
    task = task_class(spec.task)
    spec, own = upgraded(task, spec, stored), json.dumps(with_twins_moved(task, stored)[0])
    try:
        plain = task(task.settings_model.model_validate_json(own))
        plain.with_reading(reading, excludes_early_ends=early_ends == "exclude")
        bound = crossed(plain, spec.factors)
        # Every list of studies asks for these, so a fault in them must show here.
        bound.conditions(), bound.phase_ends(), bound.twins(spec.twins)
        former = former_defaults(bound.settings, spec.settings)
        spec = spec.model_copy(update={"settings": spelt_out(bound.settings, spec.settings)})
    except Exception as error:
        problem = FieldError.from_validation(error) if isinstance(error, ValidationError) else error
        raise UnavailableError(
            f"The task {spec.task!r} no longer takes this study's settings. {problem}"
        ) from None
    return Version(
        version_id,
        study_id,
        number,
        design,
        spec,
        bound,
        created_at,
        author,
        from_file,
        former,
        json.loads(sources_json),
    )


def select_versions(connection: Connection, *conditions: ColumnElement[bool]) -> list[Version]:
    """Oldest first. Raises if one's task is not installed."""
    return [_parse(*row) for row in _select_rows(connection, *conditions)]


def usable_versions(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Version]:
    """By id, without any whose task is not installed."""
    versions = {}
    for row in _select_rows(connection, *conditions):
        with suppress(UnavailableError):
            versions[row.id] = _parse(*row)
    return versions


def latest_version_id(study_id: ColumnElement[int] | int) -> ScalarSelect[int]:
    return select(func.max(_OTHERS.c.id)).where(_OTHERS.c.study_id == study_id).scalar_subquery()


def _select_rows(
    connection: Connection, *conditions: ColumnElement[bool]
) -> CursorResult[*tuple[Any, ...]]:
    version = study_versions.c
    query = select(
        version.id,
        version.study_id,
        version.number,
        version.design,
        cast(version.spec, Text),
        cast(version.settings, Text),
        version.created_at,
        version.author,
        version.from_file,
        cast(version.sources, Text),
        select(_STUDY.c.reading).where(_STUDY.c.id == version.study_id).scalar_subquery(),
        _LATEST_EARLY_ENDS,
    )
    return connection.execute(query.where(*conditions).order_by(version.id))


def get_version(connection: Connection, version_id: int) -> Version:
    return select_versions(connection, study_versions.c.id == version_id)[0]


def list_versions(connection: Connection, *, study_id: int) -> list[Version]:
    return select_versions(connection, study_versions.c.study_id == study_id)
