"""Stores a dataset as a new study."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sqlalchemy import Connection, Table, insert, update
from sqlalchemy.exc import DataError

from yoked.accounts.audit import audit
from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.overlap import map_ahead
from yoked.datasets.pseudonyms import (
    CODED_NOTE,
    codes_for,
    has_personal_names,
    without_personal_skips,
)
from yoked.datasets.shelf import Shelved
from yoked.db.queue import Lane, mark_due
from yoked.db.tables.sessions import (
    events,
    questionnaires,
    recruiter_identities,
    sessions,
    set_aside,
)
from yoked.db.tables.studies import studies
from yoked.errors import YokedError
from yoked.sessions.donors import donor_slug, unlink_erased_donors
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.messages import Device
from yoked.studies.experiments import exported_experiments
from yoked.studies.file_store import File
from yoked.studies.picture_files import exported_picture
from yoked.studies.pictures import missing_pictures
from yoked.studies.store import Study, add_version, create_study
from yoked.studies.validation import check_pictures, parse_spec
from yoked.studies.versions import Version
from yoked.studies.yoking import partner_cells
from yoked.tasks.records import cell_name

_SESSIONS_PER_BATCH = 50
_ROWS_PER_INSERT = 5_000
_FROM_FILES = "import"
"""In place of a recruiter's name, so that nobody is paid, credited or turned away for it."""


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
        trials=sum(session.trial_count for session in dataset.sessions),
        notes=[*dataset.notes, *[CODED_NOTE] * has_personal_names(dataset)],
    )
    audit(connection, actor=actor, action="import", study=slug, detail=f"{imported.in_words()}.")
    return imported


def import_dataset(
    connection: Connection,
    *,
    slug: str,
    dataset: Dataset,
    actor: str | None = None,
    progress: Callable[[int], None] = lambda _sessions: None,
) -> list[int]:
    """The study is closed. Gives its sessions' ids, which are marked for the worker."""
    codes = codes_for(dataset)
    specs = {n: without_personal_skips(s, coded=bool(codes)) for n, s in dataset.versions.items()}
    versions = _create_study(connection, slug, replace(dataset, versions=specs), actor)
    try:
        return _add_sessions(connection, dataset, versions, codes, progress)
    except DataError as error:
        raise YokedError(f"The files hold a value that cannot be stored: {error.orig}") from error


def _add_sessions(
    connection: Connection,
    dataset: Dataset,
    versions: Mapping[int, Version],
    codes: Mapping[str, str],
    progress: Callable[[int], None],
) -> list[int]:
    ids: dict[str, int] = {}
    starts = range(0, len(dataset.sessions), _SESSIONS_PER_BATCH)
    batches = (dataset.sessions[start : start + _SESSIONS_PER_BATCH] for start in starts)
    for batch, trials in map_ahead(_encoded, batches, threads=1):
        owners = connection.scalars(
            insert(sessions).returning(sessions.c.id, sort_by_parameter_order=True),
            [
                _session_row(each.facts, each.trials)
                | _place(each, versions[each.facts.study_version], codes)
                for each in batch
            ],
        ).all()
        ids.update(zip((each.facts.participant for each in batch), owners, strict=True))
        _copy_trials(connection, np.repeat(owners, [each.trial_count for each in batch]), trials)
        answered = (
            {"participant": each.facts.participant, "answers": dict(each.answers)}
            for each in batch
            if each.answers
        )
        _add_rows(connection, questionnaires, answered, ids)
        progress(len(batch))
    named = {"study_id": versions[max(versions)].study_id, "recruiter": _FROM_FILES}
    identities = (named | {"participant": name, "person_id": name} for name in codes)
    _add_rows(connection, recruiter_identities, identities, ids)
    for rows in _slices(dataset.events):
        _add_rows(connection, events, rows, ids)
    for rows in _slices(dataset.set_aside):
        refused = (r | {"digest": hashlib.sha256(r["payload"].encode()).digest()} for r in rows)
        _add_rows(connection, set_aside, refused, ids)
    unlink_erased_donors(connection)
    mark_due(connection, Lane.MEASURES, ids.values())
    return list(ids.values())


def _slices(parts: Iterable[Shelved]) -> Iterator[list[dict[str, Any]]]:
    for part in parts:
        yield from (rows.to_dicts() for rows in part.load().iter_slices(_ROWS_PER_INSERT))


def _create_study(
    connection: Connection, slug: str, dataset: Dataset, author: str | None
) -> dict[int, Version]:
    study: Study | None = None
    versions = {}
    names = {"slug": slug} if dataset.described else {"slug": slug, "title": slug}
    files = _files_of(dataset) + exported_experiments(dataset.versions.values(), dataset.files)
    for number, source in dataset.versions.items():
        spec, task = parse_spec(source.model_dump() | names), dataset.tasks[number]
        in_pages = [use for use in missing_pictures(spec, task) if not use.in_trials]
        check_pictures(spec, task, spared=in_pages)
        origin: dict[str, Any] = {"author": author, "sources": dataset.sources.get(number, {})}
        study = (
            create_study(connection, spec=spec, status="closed", files=files, **origin)
            if study is None
            else add_version(connection, study.id, spec, number=number, **origin)
        )
        versions[number] = study.version
    connection.execute(update(studies).filter_by(slug=slug).values(reading=dataset.reading))
    return versions


def _files_of(dataset: Dataset) -> list[File]:
    versions = dataset.versions.values()
    names = {str(entry.sha256): name for spec in versions for name, entry in spec.files.items()}
    if lost := [name for digest, name in names.items() if digest not in dataset.files]:
        raise YokedError(
            f"These pictures are missing or changed: {', '.join(dict.fromkeys(lost))}. "
            "Give the whole export, with its folder or sheet called files."
        )
    return [exported_picture(name, dataset.files[digest]) for digest, name in names.items()]


def _session_row(participation: Participation, trials: pl.DataFrame) -> dict[str, Any]:
    facts = vars(participation)
    device = {name: facts[f"device_{name}"] for name in Device.model_fields}
    return {name: value for name, value in facts.items() if name in sessions.c} | {
        "imported": True,
        # No browser can go on with it here.
        "status": "timed_out"
        if facts["status"] in (*TAKES_NEW_TRIALS, "waiting")
        else facts["status"],
        "device": None if None in device.values() else device,
        "trials_stored": trials.height,
        "trials_reached": trials["trial_index"][-1] + 1 if trials.height else 0,
        "points": trials["points"].sum(),
        "consented_at": facts["consented_at"] and datetime.fromisoformat(facts["consented_at"]),
        "finished_at": facts["finished_at"] and datetime.fromisoformat(facts["finished_at"]),
    }


def _place(session: RecordedSession, version: Version, codes: Mapping[str, str]) -> dict[str, Any]:
    name, donor = session.facts.participant, session.facts.yoked_to
    cell = cell_name(session.facts.condition, session.arm)
    yoked = cell in partner_cells(version.spec, version.task)
    return {
        "participant": codes.get(name, name),
        "study_id": version.study_id,
        "version_id": version.id,
        "arm": session.arm or None,
        "donor_study": donor_slug(version.spec) if yoked else None,
        "yoked_to": codes.get(donor, donor) if yoked and donor else None,
    }


def _encoded(batch: Sequence[RecordedSession]) -> tuple[list[RecordedSession], pl.DataFrame]:
    """The sessions in memory, and their trials as they are stored."""
    loaded = [each.in_memory() for each in batch]
    # Stored trials have no nulls. Inside a JSON string the pattern's quotes would be escaped.
    as_stored = pl.struct(pl.all()).struct.json_encode().str.replace_all(r',"\w+":null', "")
    trials = pl.concat([each.trials for each in loaded], rechunk=True)
    return loaded, trials.select("trial_index", data=as_stored)


def _copy_trials(connection: Connection, session_ids: ArrayLike, trials: pl.DataFrame) -> None:
    rows = pl.DataFrame({"session_id": session_ids}).hstack(trials)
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
