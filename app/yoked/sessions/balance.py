"""Counts a study's places, and gives each arrival to a condition that needs people most."""

import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, func, select, update

from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.life import INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.messages import Kind
from yoked.studies.versions import Version, usable_versions

KeyT = TypeVar("KeyT")

_SEED_LIMIT = 2**32
_SILENCE = func.now() - sessions.c.last_seen_at


@dataclass(frozen=True, kw_only=True)
class Places:
    """One condition's count."""

    target: int
    usable: int = 0
    running: int = 0
    excluded: int = 0

    @property
    def held(self) -> int:
        return self.usable + self.running

    @property
    def free(self) -> int:
        return max(self.target - self.held, 0)


@dataclass(frozen=True, kw_only=True)
class Balance:
    places: dict[str, Places]
    enrolled: int
    """People who are owed pay or may come to be, whether or not their data can be used."""
    max_enrolments: int

    @property
    def free(self) -> int:
        return sum(places.free for places in self.places.values())

    def has_room(self, *, recruited: bool) -> bool:
        # Someone sent by a recruiter has been promised a place, so only the cap refuses them.
        return self.enrolled < self.max_enrolments and (recruited or self.free > 0)

    def neediest_condition(self) -> str:
        # By share of the target, so that unequal groups still fill over the same hours.
        return _any_of_the_least({name: p.held / p.target for name, p in self.places.items()})


def count_places(connection: Connection, *, version: Version, kind: Kind = "real") -> Balance:
    """Places and the cap on enrolments both count within one design."""
    running, finished = _under_way(version), sessions.c.finished_at.is_not(None)
    in_design = study_versions.c.design == version.design
    count = func.count()
    rows = connection.execute(
        select(
            sessions.c.condition,
            count.filter(in_design, INCLUDED).label("usable"),
            count.filter(in_design, running).label("running"),
            count.filter(in_design, sessions.c.status == "finished", ~INCLUDED).label("excluded"),
            count.filter(in_design, running | finished).label("enrolled"),
        )
        .select_from(WITH_ASSESSMENTS.join(study_versions))
        .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
        .group_by(sessions.c.condition)
    ).all()
    places = {name: Places(target=target) for name, target in version.targets.items()}
    for row in rows:
        if row.condition in places:
            places[row.condition] = Places(
                target=version.targets[row.condition],
                usable=row.usable,
                running=row.running,
                excluded=row.excluded,
            )
    return Balance(
        places=places,
        enrolled=sum(row.enrolled for row in rows),
        max_enrolments=version.max_enrolments,
    )


def draw_seed(connection: Connection, *, version: Version, kind: Kind, condition: str) -> int:
    """At random, but in a counterbalanced cell that the fewest holders of a place are in."""
    cells = version.task.counterbalanced_cells
    held = Counter(
        connection.scalars(
            select(sessions.c.seed % cells)
            .select_from(WITH_ASSESSMENTS.join(study_versions))
            .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
            .where(study_versions.c.design == version.design, sessions.c.condition == condition)
            .where(INCLUDED | _under_way(version))
        )
    )
    cell = _any_of_the_least({cell: held[cell] for cell in range(cells)})
    return secrets.randbelow(_SEED_LIMIT // cells) * cells + cell


def _any_of_the_least(amounts: Mapping[KeyT, float]) -> KeyT:
    least = min(amounts.values())
    return secrets.choice([key for key, amount in amounts.items() if amount == least])


def _under_way(version: Version) -> ColumnElement[bool]:
    """Not by status alone, so that places are freed even while no worker runs."""
    return (sessions.c.status == "running") & (_timeout(version) >= _SILENCE)


def has_room(connection: Connection, *, version: Version) -> bool:
    """Whether the study can take one more real participant."""
    recruited = version.spec.recruiter.name != "open"
    return count_places(connection, version=version).has_room(recruited=recruited)


def time_out_silent(connection: Connection) -> None:
    running = sessions.c.status == "running"
    in_use = study_versions.c.id.in_(select(sessions.c.version_id).where(running))
    for version in usable_versions(connection, in_use).values():
        silent = (
            select(sessions.c.id)
            .where(running, sessions.c.version_id == version.id, _timeout(version) < _SILENCE)
            # A locked session is being heard from at this moment.
            .with_for_update(key_share=True, skip_locked=True)
        )
        timed_out = update(sessions).where(sessions.c.id.in_(silent)).values(status="timed_out")
        connection.execute(timed_out)


def _timeout(version: Version) -> timedelta:
    return timedelta(minutes=version.spec.timeout_minutes)
