"""Stores a dataset as a new study."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl
from sqlalchemy import Connection, Table, insert
from sqlalchemy.exc import DataError

from yoked.accounts.audit import audit
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.db.queue import Lane, mark_due
from yoked.db.tables.sessions import events, questionnaires, sessions, set_aside
from yoked.errors import YokedError
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.messages import Device
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, add_version, create_study
from yoked.studies.validation import parse_spec

_SESSIONS_PER_BATCH = 50


@dataclass(frozen=True, kw_only=True)
class Imported:
    slug: str
    sessions: int
    trials: int
    notes: list[str]

    def in_words(self) -> str:
        noun = "session" if self.sessions == 1 else "sessions"
        return f"Imported {self.sessions:,} {noun} with {self.trials:,} trials"


def record_import(connection: Connection, *, slug: str, dataset: Dataset, actor: str) -> Imported:
    imported = Imported(
        slug=slug,
        sessions=len(dataset.sessions),
        trials=sum(len(session.trials) for session in dataset.sessions),
        notes=list(dataset.notes),
    )
    audit(connection, actor=actor, action="import", study=slug, detail=f"{imported.in_words()}.")
    return imported


def import_dataset(
    connection: Connection,
    *,
    slug: str,
    dataset: Dataset,
    progress: Callable[[int], None] = lambda _sessions: None,
) -> list[int]:
    """The study is closed. Gives its sessions' ids, which are marked for the worker."""
    version_ids = _create_study(connection, slug, dataset.versions)
    try:
        return _add_sessions(connection, dataset, version_ids, progress)
    except DataError as error:
        raise YokedError(f"The files hold a value that cannot be stored: {error.orig}") from error


def _add_sessions(
    connection: Connection,
    dataset: Dataset,
    version_ids: Mapping[int, dict[str, int]],
    progress: Callable[[int], None],
) -> list[int]:
    ids: dict[str, int] = {}
    for start in range(0, len(dataset.sessions), _SESSIONS_PER_BATCH):
        batch = dataset.sessions[start : start + _SESSIONS_PER_BATCH]
        stored = connection.execute(
            insert(sessions).returning(
                sessions.c.participant, sessions.c.id, sort_by_parameter_order=True
            ),
            [_session_row(each) | version_ids[each.facts.study_version] for each in batch],
        )
        ids.update({row.participant: row.id for row in stored})
        _copy_trials(connection, batch, ids)
        progress(len(batch))
    answered = (
        {"participant": each.facts.participant, "answers": dict(each.answers)}
        for each in dataset.sessions
        if each.answers
    )
    refused = (
        row | {"digest": hashlib.sha256(row["payload"].encode()).digest()}
        for row in dataset.set_aside.iter_rows(named=True)
    )
    _add_rows(connection, questionnaires, answered, ids)
    _add_rows(connection, events, dataset.events.iter_rows(named=True), ids)
    _add_rows(connection, set_aside, refused, ids)
    mark_due(connection, Lane.PHASE, ids.values())
    return list(ids.values())


def _create_study(
    connection: Connection, slug: str, versions: Mapping[int, StudySpec]
) -> dict[int, dict[str, int]]:
    study: Study | None = None
    ids = {}
    for number, source in versions.items():
        spec = parse_spec(source.model_dump() | {"slug": slug})
        study = (
            create_study(connection, spec=spec, status="closed")
            if study is None
            else add_version(connection, study.id, spec, number=number)
        )
        ids[number] = {"study_id": study.id, "version_id": study.version.id}
    return ids


def _session_row(session: RecordedSession) -> dict[str, Any]:
    facts, trials = vars(session.facts), session.trials
    device = {name: facts[f"device_{name}"] for name in Device.model_fields}
    return {name: value for name, value in facts.items() if name in sessions.c} | {
        "imported": True,
        # No browser can go on with it here.
        "status": "timed_out" if facts["status"] in TAKES_NEW_TRIALS else facts["status"],
        "device": None if None in device.values() else device,
        "trials_stored": trials.height,
        "trials_reached": trials["trial_index"][-1] + 1 if trials.height else 0,
        "points": trials["points"].sum(),
        "consented_at": facts["consented_at"] and datetime.fromisoformat(facts["consented_at"]),
        "finished_at": facts["finished_at"] and datetime.fromisoformat(facts["finished_at"]),
    }


def _copy_trials(
    connection: Connection, batch: Sequence[RecordedSession], ids: Mapping[str, int]
) -> None:
    # Stored trials have no nulls. Inside a JSON string the pattern's quotes would be escaped.
    as_stored = pl.struct(pl.all()).struct.json_encode().str.replace_all(r',"\w+":null', "")
    session_ids = [ids[each.facts.participant] for each in batch for _ in range(len(each.trials))]
    rows = pl.concat([each.trials for each in batch], rechunk=True).select(
        pl.Series("session_id", session_ids), "trial_index", data=as_stored
    )
    driver: Any = connection.connection.driver_connection
    with driver.cursor().copy("COPY trials (session_id, trial_index, data) FROM STDIN CSV") as copy:
        copy.write(rows.write_csv(include_header=False))


def _add_rows(
    connection: Connection, table: Table, rows: Iterable[dict[str, Any]], ids: Mapping[str, int]
) -> None:
    values = [
        {name: value for name, value in row.items() if name in table.c}
        | {"session_id": ids[row["participant"]]}
        for row in rows
    ]
    if values:
        connection.execute(insert(table), values)
