"""One study as it stood at one moment, with measures and twins that match its trials."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Executable, select

from yoked.datasets.columns import Participation
from yoked.datasets.tables import SessionResult, verdict_on
from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import sessions
from yoked.sessions.data import load_session_data
from yoked.sessions.free_text import WITHHELD
from yoked.sessions.messages import Device
from yoked.studies.store import Study, get_study
from yoked.studies.versions import Version, list_versions
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Summary, TwinRecord
from yoked.twins.advance import advance_now
from yoked.twins.backlog import Standing, read_standings
from yoked.twins.derive import first_trials
from yoked.twins.rows import Case, Row, assessment_rows, twin_rows

_SESSIONS_PER_COMMIT = 64

TwinId = tuple[int, str]
"""The session's id and the twin's key."""


@contextmanager
def open_snapshot(
    engine: Engine, *, slug: str, include_simulated: bool, free_text: bool
) -> Iterator["Snapshot"]:
    """Catches up on twins first. The snapshot only reads, so no upload waits for it."""
    with engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        study = get_study(connection, slug)
        snapshot = _take(connection, study, include_simulated, free_text)
        if behind := [standing.session_id for standing in snapshot.behind]:
            connection.rollback()
            for start in range(0, len(behind), _SESSIONS_PER_COMMIT):
                with engine.begin() as writer:
                    batch = behind[start : start + _SESSIONS_PER_COMMIT]
                    advance_now(writer, session_ids=batch, fitted=True)
            snapshot = _take(connection, study, include_simulated, free_text)
        yield snapshot


def _take(
    connection: Connection, study: Study, include_simulated: bool, free_text: bool
) -> "Snapshot":
    chosen = exported_sessions(connection, study=study, include_simulated=include_simulated)
    return Snapshot(connection, study, chosen, free_text)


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

    @property
    def task(self) -> AnyTask:
        """For what all versions share, such as columns."""
        return self.study.version.task

    @cached_property
    def versions(self) -> dict[int, Version]:
        """By number."""
        return {v.number: v for v in list_versions(self.connection, study_id=self.study.id)}

    @cached_property
    def behind(self) -> list[Standing]:
        return [s for s in read_standings(self.connection, self.chosen) if s.is_behind()]

    @cached_property
    def fresh_twins(self) -> dict[TwinId, Row]:
        """Trained here, for people whose trials arrived while the others were catching up."""
        return {
            (row["session_id"], row["key"]): row
            for task, cases in self._cases.items()
            for twin in task.twins()
            for row in twin_rows(task, twin, [c for c in cases if c.standing.needs(twin)])
        }

    @cached_property
    def _cases(self) -> dict[AnyTask, list[Case]]:
        cases = {}
        for task in {standing.task for standing in self.behind}:
            standings = [standing for standing in self.behind if standing.task is task]
            ids = [standing.session_id for standing in standings]
            data = load_session_data(self.connection, task=task, session_ids=ids)
            cases[task] = [Case(s, first_trials(data[s.session_id], s.logged)) for s in standings]
        return cases

    @cached_property
    def _assessments(self) -> dict[int, Row]:
        names = ("session_id", "error", "exclusion_reason", "flags", *self._summary_columns)
        query = select(*(assessments.c[name] for name in names)).join(sessions).where(self.chosen)
        needy = [
            c for cases in self._cases.values() for c in cases if c.standing.needs_assessment()
        ]
        stored = self._read(query)
        fresh = assessment_rows(self.connection, needy)
        return {row["session_id"]: row for row in (*stored, *fresh)}

    @cached_property
    def _twins(self) -> dict[TwinId, Row]:
        names = ("session_id", "key", "trials_seen", "diverged", "error", *self._summary_columns)
        query = select(*(twins.c[name] for name in names)).join(sessions).where(self.chosen)
        rows = {(row["session_id"], row["key"]): row for row in self._read(query)}
        for twin_id, fresh in self.fresh_twins.items():
            # Between the ends of phases a twin keeps its stored summary.
            kept = self._summary_columns if fresh["measures"] is None else ()
            rows[twin_id] = fresh | {name: rows[twin_id][name] for name in kept}
        return rows

    @cached_property
    def _summary_columns(self) -> Sequence[str]:
        """The detail is large, and only a task's own tables use it."""
        return ("measures", "detail") if self.task.extra_tables([]) else ("measures",)

    @cached_property
    def results(self) -> dict[int, SessionResult]:
        """By session id, in the order of arrival."""
        by_id = {version.id: version for version in self.versions.values()}
        rows = self._read(select(sessions).where(self.chosen).order_by(sessions.c.id))
        return {row["id"]: self._result(row, by_id[row["version_id"]]) for row in rows}

    def _read(self, query: Executable) -> list[Row]:
        result = self.connection.execute(query)
        names = list(result.keys())
        return [dict(zip(names, row, strict=True)) for row in result.all()]

    def _result(self, session: Row, version: Version) -> SessionResult:
        facts = _participation(session, version)
        if facts.override_reason and not self.free_text:
            facts = facts.model_copy(update={"override_reason": WITHHELD})
        assessment = self._assessments.get(session["id"], {})
        return SessionResult(
            facts=facts,
            verdict=verdict_on(
                facts,
                design_reason=assessment.get("exclusion_reason"),
                flags=[flag["name"] for flag in assessment.get("flags", ())],
                trials=session["trials_stored"],
                points=session["points"],
            ),
            **vars(_summary(assessment)),
            twins=[
                TwinRecord(
                    spec=twin,
                    trials_seen=row["trials_seen"],
                    answers={},
                    summary=_summary(row),
                    diverged=row["diverged"],
                )
                for twin in version.task.twins()
                if (row := self._twins.get((session["id"], twin.key))) and not row["error"]
            ],
        )

    def failures(self) -> Iterator[str]:
        """What could not be derived, in words."""
        for row in (*self._assessments.values(), *self._twins.values()):
            if row["error"]:
                what = f"The twin {row['key']}" if "key" in row else "The measures"
                participant = self.results[row["session_id"]].facts.participant
                yield f"{what} of {participant} could not be computed: {row['error']}"


def _summary(row: Row) -> Summary:
    return Summary(row.get("measures") or {}, row.get("detail") or {})


def _participation(session: Row, version: Version) -> Participation:
    facts: dict[str, Any] = {
        name: session[name] for name in Participation.model_fields.keys() & session.keys()
    }
    facts["study_version"] = version.number
    facts |= {f"device_{name}": (session["device"] or {}).get(name) for name in Device.model_fields}
    return Participation(**facts)
