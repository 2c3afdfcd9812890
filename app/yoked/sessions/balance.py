"""Counts a study's places, and gives each arrival to a condition that needs people most."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, func, select, update

from yoked.db.locks import lock
from yoked.db.tables.sessions import CELL, sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.life import DUE, EARLY, INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.messages import Kind
from yoked.sessions.store import get_session
from yoked.sessions.visits import end_visit_if_done
from yoked.studies.versions import Version, usable_versions
from yoked.tasks.factors import cells_of

KeyT = TypeVar("KeyT")

_SEED_LIMIT = 2**32
_SILENCE = func.now() - sessions.c.last_seen_at


@dataclass(frozen=True, kw_only=True)
class Places:
    """One condition's count or, in a study with factors, one cell's."""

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

    def neediest(self, names: Collection[str]) -> str:
        # By share of the target, so that unequal groups still fill over the same hours.
        run = {name: places for name, places in self.places.items() if name in names}
        shares = {name: places.held / places.target for name, places in run.items()}
        return _any_of_the_least(shares or dict.fromkeys(names, 0))


def count_places(connection: Connection, *, version: Version, kind: Kind = "real") -> Balance:
    """Places and the cap on enrolments both count within one design."""
    running, finished = _under_way(version), sessions.c.finished_at.is_not(None)
    visited = sessions.c.first_visit_ended_at.is_not(None)
    in_design = study_versions.c.design == version.design
    count = func.count()
    rows = connection.execute(
        select(
            CELL,
            count.filter(in_design, INCLUDED).label("usable"),
            count.filter(in_design, running).label("running"),
            count.filter(in_design, sessions.c.status == "finished", ~INCLUDED).label("excluded"),
            count.filter(in_design, running | finished | visited).label("enrolled"),
        )
        .select_from(WITH_ASSESSMENTS.join(study_versions))
        .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
        .group_by(sessions.c.condition, sessions.c.arm)
    ).all()
    places = {name: Places(target=target) for name, target in version.targets.items()}
    for row in rows:
        if row.cell in places:
            places[row.cell] = Places(
                target=version.targets[row.cell],
                usable=row.usable,
                running=row.running,
                excluded=row.excluded,
            )
    return Balance(
        places=places,
        enrolled=sum(row.enrolled for row in rows),
        max_enrolments=version.max_enrolments,
    )


def draw_arm(connection: Connection, *, version: Version, kind: Kind) -> str | None:
    """The one that needs people most, counting those who are reading its instructions."""
    if not version.spec.factors:
        return None
    lock(connection, f"balance {version.study_id} {kind}")
    reading = Counter(
        connection.scalars(
            select(sessions.c.arm)
            .join(study_versions)
            .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
            .where(study_versions.c.design == version.design, sessions.c.status == "started")
            .where(_timeout(version) >= _SILENCE)
        )
    )
    arms: dict[str, list[Places]] = defaultdict(list)
    for name, places in count_places(connection, version=version, kind=kind).places.items():
        arms[cells_of(version.task)[name].arm].append(places)
    # Someone who is reading may never begin, so they do not make an arm full.
    with_room = {arm: own for arm, own in arms.items() if any(each.free for each in own)}
    return _any_of_the_least(
        {
            arm: (reading[arm] + sum(each.held for each in own)) / sum(each.target for each in own)
            for arm, own in (with_room or arms).items()
        }
    )


def draw_condition(connection: Connection, *, version: Version, kind: Kind, arm: str | None) -> str:
    cells = {name: each for name, each in cells_of(version.task).items() if each.arm == (arm or "")}
    return cells[count_places(connection, version=version, kind=kind).neediest(cells)].condition


def draw_seed(connection: Connection, *, version: Version, kind: Kind, cell: str) -> int:
    """At random, but with a counterbalancing that the fewest holders of a place have."""
    cells = version.task.counterbalanced_cells
    held = Counter(
        connection.scalars(
            select(sessions.c.seed % cells)
            .select_from(WITH_ASSESSMENTS.join(study_versions))
            .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
            .where(study_versions.c.design == version.design, CELL.in_([cell]))
            .where(INCLUDED | _under_way(version))
        )
    )
    rarest = _any_of_the_least({each: held[each] for each in range(cells)})
    return secrets.randbelow(_SEED_LIMIT // cells) * cells + rarest


def _any_of_the_least(amounts: Mapping[KeyT, float]) -> KeyT:
    least = min(amounts.values())
    return secrets.choice([key for key, amount in amounts.items() if amount == least])


def _under_way(version: Version) -> ColumnElement[bool]:
    """Not by status alone, so that places are freed while no worker runs. A wait is no silence."""
    return (sessions.c.status == "running") & (_timeout(version) >= _SILENCE) | EARLY | DUE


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
        for session_id in connection.scalars(timed_out.returning(sessions.c.id)).all():
            end_visit_if_done(connection, get_session(connection, session_id))


def _timeout(version: Version) -> timedelta:
    return timedelta(minutes=version.spec.timeout_minutes)
