"""One study as it stood at one moment, with its measures and twins."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, select

from yoked.analysis.failures import gist
from yoked.analysis.settings import estimated_seconds
from yoked.datasets.columns import Participation
from yoked.datasets.tables import SessionResult, extra_tables
from yoked.db.tables.sessions import sessions
from yoked.sessions.free_text import WITHHELD
from yoked.sessions.life import exclusion_reason
from yoked.sessions.messages import Device
from yoked.studies.store import Study, get_study
from yoked.studies.versions import Version, list_versions
from yoked.tasks.protocol import AnyTask
from yoked.twins.backlog import Backlog, Wanted, read_backlogs
from yoked.twins.derive import load_trials, measure_person, train_twin
from yoked.twins.read import read_people

_SESSIONS_PER_BATCH = 64
_QUICK_SECONDS = 0.25


@contextmanager
def open_snapshot(
    engine: Engine,
    *,
    slug: str,
    include_simulated: bool,
    free_text: bool,
    dates: bool,
    trains: bool,
) -> Iterator["Snapshot"]:
    """It only reads, so no upload waits for it."""
    with engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        study = get_study(connection, slug)
        chosen = exported_sessions(connection, study=study, include_simulated=include_simulated)
        yield Snapshot(connection, study, chosen, free_text, dates, trains)


def exported_sessions(
    connection: Connection, *, study: Study, include_simulated: bool
) -> ColumnElement[bool]:
    kept = (sessions.c.study_id == study.id) & sessions.c.erased_at.is_(None)
    real = kept & (sessions.c.kind == "real")
    if include_simulated or connection.scalar(select(sessions.c.id).where(real).limit(1)) is None:
        return kept & sessions.c.kind.in_(["real", "simulated"])
    return real


@dataclass(frozen=True)
class Snapshot:
    connection: Connection
    study: Study
    chosen: ColumnElement[bool]
    """Picks the sessions that leave."""
    free_text: bool
    """Whether what people typed may leave with them."""
    dates: bool
    """Whether anything that says when they took part may."""
    trains: bool
    """Whether quick twins that are behind are trained. Measures always are brought up to date."""

    @property
    def task(self) -> AnyTask:
        """For what all versions share, such as columns."""
        return self.study.version.task

    @cached_property
    def versions(self) -> dict[int, Version]:
        """By number."""
        return {v.number: v for v in list_versions(self.connection, study_id=self.study.id)}

    @cached_property
    def results(self) -> dict[int, SessionResult]:
        """By session id, in the order of arrival."""
        # The detail is large, and only a task's own tables use it.
        detail, twins = bool(extra_tables(self.task, [])), self.study.version.twins
        people = read_people(self.connection, self.chosen, self.task, twins, detail=detail)
        by_id = {version.id: version for version in self.versions.values()}
        found = self.connection.execute(select(sessions).where(self.chosen).order_by(sessions.c.id))
        names, results = list(found.keys()), {}
        for row in (dict(zip(names, each, strict=True)) for each in found.all()):
            facts = _participation(row, by_id[row["version_id"]])
            if facts.override_reason and not self.free_text:
                facts = facts.model_copy(update={"override_reason": WITHHELD})
            if not self.dates:
                facts = facts.model_copy(update={"consented_at": None, "finished_at": None})
            results[row["id"]] = SessionResult(
                facts, people[row["id"]], row["trials_stored"], row["points"], row["arm"]
            )
        for start in range(0, len(self._behind), _SESSIONS_PER_BATCH):
            self._bring_up_to_date(results, self._behind[start : start + _SESSIONS_PER_BATCH])
        return results

    @cached_property
    def _behind(self) -> list[Backlog]:
        return [each for each in read_backlogs(self.connection, self.chosen) if each.is_behind()]

    def _trains(self, backlog: Backlog, wanted: Wanted) -> bool:
        estimate = self.trains and estimated_seconds(backlog.task, wanted.twin)
        return bool(estimate and estimate < _QUICK_SECONDS)

    def _bring_up_to_date(
        self, results: dict[int, SessionResult], batch: Sequence[Backlog]
    ) -> None:
        """In memory, for people whose trials arrived while the others were catching up."""
        batch = [each for each in batch if self.trains or each.needs_assessment()]
        loaded = load_trials(self.connection, batch)
        for backlog in batch:
            result, session = results[backlog.session_id], loaded[backlog.session_id]
            person, twins = result.person, dict(result.person.twins)
            if backlog.needs_assessment():
                person = measure_person(self.connection, backlog, session)
                exclusion = exclusion_reason(
                    status=result.facts.status,
                    override_included=result.facts.override_included,
                    design_reason=person.exclusion,
                )
                person = replace(person, exclusion=exclusion)
            for wanted in backlog.needed_twins():
                if self._trains(backlog, wanted):
                    record, key = train_twin(backlog, wanted, session), wanted.twin.key
                    fresh = backlog.needs_summary(wanted)
                    twins[key] = record if fresh else replace(record, summary=twins[key].summary)
            in_order = {
                w.twin.key: twins[w.twin.key] for w in backlog.wanted if w.twin.key in twins
            }
            results[backlog.session_id] = result._replace(person=replace(person, twins=in_order))

    def shortfalls(self) -> Iterator[str]:
        """What could not be derived, or is not up to date, in words."""
        failed: dict[tuple[str, str], list[str]] = {}
        for person in (result.person for result in self.results.values()):
            errors = {f"The twin {key}": twin.error for key, twin in person.twins.items()}
            for what, error in (errors | {"The measures": person.error}).items():
                if error:
                    failed.setdefault((what, gist(error)), []).append(person.participant)
        for (what, error), people in failed.items():
            others = f" and {len(people) - 1:,} more" if len(people) > 1 else ""
            yield f"{what} of {people[0]}{others} could not be computed: {error}"
        behind = Counter(
            wanted.twin.key
            for backlog in self._behind
            for wanted in backlog.needed_twins()
            if not (self._trains(backlog, wanted) or backlog.stored(wanted).failures)
        )
        for key, count in behind.items():
            yield (
                f"The twin {key} is missing or behind in {count:,} of the sessions. The column "
                "trials_seen says how far it had come."
            )


def _participation(session: dict[str, Any], version: Version) -> Participation:
    facts: dict[str, Any] = {
        name: session[name] for name in Participation.model_fields.keys() & session.keys()
    }
    facts["study_version"] = version.number
    if session["in_lab"] and session["seed"] is None:
        # The experimenter chose one, but the person never got as far as a schedule.
        facts["condition"] = None
    facts |= {f"device_{name}": (session["device"] or {}).get(name) for name in Device.model_fields}
    return Participation(**facts)
