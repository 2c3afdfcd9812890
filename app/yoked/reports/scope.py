"""Which of a study's sessions are analysed together, and whether their p-values may be seen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from yoked.db.tables.sessions import sessions
from yoked.errors import NotFoundError
from yoked.sessions.balance import count_places
from yoked.sessions.donors import in_study
from yoked.studies.store import Study
from yoked.studies.versions import Version, list_versions


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Sessions that may be analysed together: one kind, under one design."""

    version_ids: tuple[int, ...]
    kind: str
    exclusions: bool

    @property
    def simulated(self) -> bool:
        return self.kind == "simulated"

    @property
    def sessions(self) -> ColumnElement[bool]:
        return sessions.c.version_id.in_(self.version_ids) & (sessions.c.kind == self.kind)


@dataclass(frozen=True, kw_only=True)
class DesignInUse:
    key: str
    versions: Sequence[Version]
    sessions: int

    @property
    def label(self) -> str:
        numbers = ", ".join(str(version.number) for version in self.versions)
        return f"Version{'s' if len(self.versions) > 1 else ''} {numbers}"


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What one results page covers, and what else it could."""

    selection: Selection
    design: DesignInUse
    designs: Sequence[DesignInUse]
    erased: int
    """With those of the donors' study who are erased or marked as tests."""
    has_both_kinds: bool
    tests: int
    """How many of the design's sessions a researcher has taken out by marking them as tests."""


def choose_scope(
    connection: Connection,
    *,
    study: Study,
    design: str | None,
    exclusions: bool,
    simulated: bool = False,
) -> Scope:
    """Real sessions, unless simulated ones are asked for or alone; by default the newest design."""
    counts = connection.execute(
        select(
            sessions.c.kind,
            sessions.c.version_id,
            func.count().label("sessions"),
            func.count(sessions.c.erased_at).label("erased"),
        )
        .where(sessions.c.study_id == study.id)
        .group_by(sessions.c.kind, sessions.c.version_id)
    ).all()
    kinds = {row.kind for row in counts if row.sessions > row.erased}
    kind = "simulated" if "simulated" in kinds and (simulated or "real" not in kinds) else "real"
    by_version = {row.version_id: row.sessions for row in counts if row.kind == kind}
    groups: dict[str, list[Version]] = defaultdict(list)
    for version in reversed(list_versions(connection, study_id=study.id)):
        groups[version.design].insert(0, version)
    designs = {
        key: DesignInUse(
            key=key, versions=group, sessions=sum(by_version.get(v.id, 0) for v in group)
        )
        for key, group in groups.items()
    }
    used = [each for each in designs.values() if each.sessions] or [designs[study.version.design]]
    if design and design not in designs:
        raise NotFoundError(f"This study has no design {design!r}. It has: {', '.join(designs)}.")
    chosen = designs[design] if design else used[0]
    version_ids = tuple(version.id for version in chosen.versions)
    return Scope(
        selection=Selection(version_ids=version_ids, kind=kind, exclusions=exclusions),
        design=chosen,
        designs=used,
        erased=sum(row.erased for row in counts) + _lost_donors(connection, chosen.versions[-1]),
        has_both_kinds={"real", "simulated"} <= kinds,
        tests=sum(r.sessions for r in counts if r.kind == "test" and r.version_id in version_ids),
    )


def _lost_donors(connection: Connection, version: Version) -> int:
    if not (slug := version.spec.yoking.study):
        return 0
    lost = sessions.c.erased_at.is_not(None) | (sessions.c.kind == "test")
    return connection.execute(select(func.count()).where(in_study(slug), lost)).scalar_one()


def withholds_p(connection: Connection, *, study: Study, selection: Selection) -> bool:
    """While real people are still wanted, a glance at p could end the study early."""
    if selection.simulated or study.status == "closed":
        return False
    places = count_places(connection, version=study.version).places.values()
    return any(place.usable < place.target for place in places)
