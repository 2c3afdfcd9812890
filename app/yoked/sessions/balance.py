"""Counts a study's places, and gives each arrival to a condition that needs people most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from sqlalchemy import Connection, func, select, update

from yoked.db.locks import lock
from yoked.db.tables.sessions import CELL, sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.donors import Donor, Supply, count_donors
from yoked.sessions.life import INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.messages import Kind
from yoked.sessions.silence import is_silent, is_under_way
from yoked.sessions.store import get_session
from yoked.sessions.visits import end_visit_if_done
from yoked.studies.versions import Version, usable_versions
from yoked.tasks.factors import cells_of

KeyT = TypeVar("KeyT")

_SEED_LIMIT = 2**32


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
    donors: Mapping[str, Supply]
    """By yoked cell."""

    @property
    def free(self) -> int:
        return sum(places.free for places in self.places.values())

    def fillable(self, names: Collection[str] | None = None) -> int:
        """The free places, in these cells or in all, less those that wait for a donor."""
        count, taken = 0, set[Donor]()
        for name in self.places if names is None else names:
            if name in self.donors:
                left = [donor for donor in self.donors[name].free if donor not in taken]
                taken.update(left[: self.places[name].free])
            else:
                count += self.places[name].free
        return count + len(taken)

    def can_begin(self, name: str) -> bool:
        """Whether the cell could take someone, if only past its target."""
        return name not in self.donors or bool(self.donors[name].free)

    def has_room(self, *, recruited: bool) -> bool:
        # Someone sent by a recruiter has been promised a place, so no target refuses them.
        wanted = any(map(self.can_begin, self.places)) if recruited else self.fillable() > 0
        return self.enrolled < self.max_enrolments and wanted

    def by_need(self, names: Collection[str], chance: Random) -> list[str]:
        """Those that are run or, if none is, all. Equals come in a random order."""
        # By share of the target, so that unequal groups still fill over the same hours.
        run = {name: places for name, places in self.places.items() if name in names}
        shares = {name: places.held / places.target for name, places in run.items()}
        shuffled = chance.sample(list(shares or names), len(shares or names))
        return sorted(shuffled, key=lambda name: shares.get(name, 0))


def count_places(connection: Connection, *, version: Version, kind: Kind = "real") -> Balance:
    """Places and the cap on enrolments both count within one design."""
    running, finished = is_under_way(version), sessions.c.finished_at.is_not(None)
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
        donors=count_donors(connection, version=version, kind=kind),
    )


def draw_arm(connection: Connection, *, version: Version, kind: Kind, chance: Random) -> str | None:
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
            .where(~is_silent(version))
        )
    )
    balance = count_places(connection, version=version, kind=kind)
    arms: dict[str, list[str]] = defaultdict(list)
    for name in balance.places:
        arms[cells_of(version.task)[name].arm].append(name)
    # Someone who is reading may never begin, so they do not make an arm full.
    with_room = [arm for arm, own in arms.items() if balance.fillable(own)]
    possible = with_room or [arm for arm, own in arms.items() if any(map(balance.can_begin, own))]
    sure = [arm for arm in possible if _has_donors_for(reading[arm] + 1, balance, arms[arm])]
    return _any_of_the_least(
        {
            arm: (reading[arm] + sum(each.held for each in own)) / sum(each.target for each in own)
            for arm in sure or possible or arms
            for own in [[balance.places[name] for name in arms[arm]]]
        },
        chance,
    )


def _has_donors_for(people: int, balance: Balance, cells: Sequence[str]) -> bool:
    """For one arm's cells, which are either all yoked or need none."""
    supplies = [balance.donors[name] for name in cells if name in balance.donors]
    return not supplies or sum(len(each.free) for each in supplies) >= people


def count_counterbalancing(
    connection: Connection, *, version: Version, kind: Kind, cell: str
) -> list[int]:
    """For each remainder that a seed can have, how many holders of a place have it."""
    cells = version.task.counterbalanced_cells
    held = Counter(
        connection.scalars(
            select(sessions.c.seed % cells)
            .select_from(WITH_ASSESSMENTS.join(study_versions))
            .where(sessions.c.study_id == version.study_id, sessions.c.kind == kind)
            .where(study_versions.c.design == version.design, CELL.in_([cell]))
            .where(INCLUDED | is_under_way(version))
        )
    )
    return [held[each] for each in range(cells)]


def draw_seed(held: Sequence[int], chance: Random, *, like: int | None = None) -> int:
    """At random, but with the rarest counterbalancing, or else with that of another seed."""
    cells = len(held)
    remainder = _any_of_the_least(dict(enumerate(held)), chance) if like is None else like % cells
    return chance.randrange(_SEED_LIMIT // cells) * cells + remainder


def _any_of_the_least(amounts: Mapping[KeyT, float], chance: Random) -> KeyT:
    least = min(amounts.values())
    return chance.choice([key for key, amount in amounts.items() if amount == least])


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
            .where(running, sessions.c.version_id == version.id, is_silent(version))
            # A locked session is being heard from at this moment.
            .with_for_update(key_share=True, skip_locked=True)
        )
        timed_out = update(sessions).where(sessions.c.id.in_(silent)).values(status="timed_out")
        for session_id in connection.scalars(timed_out.returning(sessions.c.id)).all():
            end_visit_if_done(connection, get_session(connection, session_id))
