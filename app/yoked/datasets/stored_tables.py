"""The tables of an export. Long ones are read from the snapshot a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import ARRAY, BigInteger, ColumnElement, Select, Table, any_, func, literal, select

from yoked.analysis.answers import twin_trial_model
from yoked.datasets.choice_tables import choice_tables
from yoked.datasets.columns import (
    Answer,
    Identity,
    Repeated,
    SessionEvent,
    SetAside,
    TwinPosition,
    Who,
    columns_of,
    schema_of,
)
from yoked.datasets.overlap import map_ahead
from yoked.datasets.own_columns import own_trials_table
from yoked.datasets.snapshot import Snapshot
from yoked.datasets.table import FileTable
from yoked.datasets.tables import (
    SessionResult,
    extra_tables,
    fits_table,
    participants_table,
    twins_table,
)
from yoked.db.tables.derived import twins
from yoked.db.tables.sessions import (
    events,
    questionnaires,
    recruiter_identities,
    sessions,
    set_aside,
)
from yoked.lab.markers import CLOCK_EVENT
from yoked.sessions.data import parse_trials, trial_lines
from yoked.sessions.free_text import WITHHELD, is_free_text
from yoked.sessions.script import closing_questions
from yoked.tasks.columns import Response
from yoked.tasks.records import Scalar
from yoked.twins.write import PACKED_ANSWERS, unpack_answers

_TRIALS_PER_BATCH = 20_000
_READERS = 2

Batch = dict[int, SessionResult]


def study_tables(snapshot: Snapshot) -> list[FileTable]:
    task, results = snapshot.task, list(snapshot.results.values())
    tasks = {number: version.task for number, version in snapshot.versions.items()}
    study_twins = snapshot.study.version.twins
    has_fits = any(twin.fitted for twin in study_twins)
    return [
        participants_table(tasks, results),
        _trials_table(snapshot),
        FileTable.of_rows(
            "answers",
            "One row for each answer to the closing questionnaire. A skipped question has none.",
            (Answer,),
            map(vars, stored_answers(snapshot)),
        ),
        twins_table(tasks, study_twins, results),
        FileTable(
            "twin_trials",
            "Each twin's answer to each trial, in its first pass.",
            (Who, TwinPosition, twin_trial_model(task.layout)),
            _twin_trial_batches(snapshot),
        ),
        *([fits_table(tasks, study_twins, results)] if has_fits else []),
        *choice_tables(snapshot),
        *_task_tables(snapshot),
        FileTable(
            "events",
            "What happened around the trials, such as a hidden tab or a reload.",
            (SessionEvent,),
            _event_batches(snapshot),
        ),
        FileTable(
            "set_aside",
            "What a browser sent that did not become a trial. No measure uses it.",
            (SetAside,),
            _set_aside_batches(snapshot),
        ),
    ]


def _trials_table(snapshot: Snapshot) -> FileTable:
    if snapshot.task.open_ended:
        whole = snapshot if snapshot.free_text else replace(snapshot, free_text=True)
        cells = {each.facts.participant: each.cell for each in snapshot.results.values()}
        return own_trials_table(lambda: trial_batches(whole), cells, free_text=snapshot.free_text)
    about = "One row for each trial: what was shown, the response and its score."
    models = (Who, snapshot.task.trial_model, Repeated)
    return FileTable("trials", about, models, trial_batches(snapshot))


def _event_batches(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    changes = [] if snapshot.free_text else [_withhold("detail")]
    changes += [] if snapshot.dates else [_undated_value(snapshot)]
    for batch in _plain_batches(snapshot, events, SessionEvent, order=("run", "number")):
        yield batch.with_columns(changes)


def _undated_value(snapshot: Snapshot) -> pl.Expr:
    """A clock's origin is a date. The gaps between them stay, since they time the reloads."""
    earliest = snapshot.connection.execute(
        select(sessions.c.participant, func.min(events.c.value))
        .join(events)
        .where(snapshot.chosen, events.c.name == CLOCK_EVENT)
        .group_by(sessions.c.participant)
    )
    origins = dict(earliest.all())
    zero = pl.col("participant").replace_strict(origins, default=None, return_dtype=pl.Float64)
    return pl.col("value") - pl.when(name=CLOCK_EVENT).then(zero).otherwise(0)


def identifiers_table(snapshot: Snapshot) -> FileTable:
    return FileTable(
        "identifiers",
        "Who each participant is to the recruiter. This is personal data: do not publish it.",
        (Identity,),
        _plain_batches(snapshot, recruiter_identities, Identity, order=()),
    )


def _session_batches(snapshot: Snapshot) -> Iterator[Batch]:
    batch, trials = {}, 0
    for session_id, result in snapshot.results.items():
        batch[session_id] = result
        trials += result.trials
        if trials >= _TRIALS_PER_BATCH:
            yield batch
            batch, trials = {}, 0
    if batch:
        yield batch


def _fetch(
    snapshot: Snapshot,
    query: Select[*tuple[Any, ...]],
    session_id: ColumnElement[int],
    batch: Batch,
) -> list[tuple[Any, ...]]:
    """Through the driver, which threads may share, and which can send bytes as they are."""
    driver: Any = snapshot.connection.connection.driver_connection
    statement = query.where(session_id == any_(literal(list(batch), ARRAY(BigInteger))))
    compiled = statement.compile(dialect=snapshot.connection.dialect)
    with driver.cursor(binary=True) as cursor:
        return list(cursor.execute(str(compiled), compiled.params).fetchall())


def _repeat(columns: dict[str, list[str]], counts: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame(columns)[np.repeat(np.arange(len(counts)), counts)]


def _who(results: Sequence[SessionResult]) -> dict[str, list[str]]:
    return {name: [getattr(each.facts, name) for each in results] for name in Who.model_fields}


def trial_batches(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    """No session is split between two batches."""
    done_twice = pl.col("shown_twice") | _conflicted(snapshot)
    withheld = [] if snapshot.free_text else _typed_columns(snapshot.task.response_model)

    def read(batch: Batch) -> pl.DataFrame:
        lines = dict(_fetch(snapshot, select(sessions.c.id, trial_lines()), sessions.c.id, batch))
        results = list(batch.values())
        trials = _repeat(_who(results), [result.trials for result in results]).hstack(
            parse_trials(snapshot.task, [lines[session_id] for session_id in batch])
        )
        return trials.with_columns(*map(_withhold, withheld), done_twice=done_twice)

    yield from map_ahead(read, _session_batches(snapshot), threads=_READERS)


def _typed_columns(response_model: type[Response]) -> list[str]:
    """Those in which a task takes any text at all from the browser."""
    return [
        column.name
        for column in columns_of(response_model)
        if column.dtype == pl.String and not column.rules.keys() & {"enum", "const", "pattern"}
    ]


def _withhold(name: str) -> pl.Expr:
    return pl.when(pl.col(name).is_not_null()).then(pl.lit(WITHHELD)).alias(name)


def _conflicted(snapshot: Snapshot) -> pl.Expr:
    conflicts = snapshot.connection.execute(
        select(sessions.c.participant, set_aside.c.trial_index)
        .join(set_aside)
        .where(snapshot.chosen, set_aside.c.reason == "conflict")
    )
    if keys := [row._asdict() for row in conflicts]:
        return pl.struct("participant", "trial_index").is_in(keys)
    return pl.lit(False)


def _twin_trial_batches(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    schema = schema_of(twin_trial_model(snapshot.task.layout))
    query = select(twins.c.session_id, twins.c.key, *PACKED_ANSWERS)

    def read(batch: Batch) -> pl.DataFrame | None:
        stored = _fetch(snapshot, query, twins.c.session_id, batch)
        packed = {(row[0], row[1]): row[2:] for row in stored}
        listed = [
            (result, key.rpartition("/"), twin.answers or unpack_answers(*packed[session_id, key]))
            for session_id, result in batch.items()
            for key, twin in result.person.twins.items()
            if not twin.error
        ]
        if not listed:
            return None
        results, keys, answer_sets = zip(*listed, strict=True)
        counts = [len(each["accuracy"]) for each in answer_sets]
        names = {"twin": [key[0] for key in keys], "protocol": [key[2] for key in keys]}
        values = {name: np.concatenate([each[name] for each in answer_sets]) for name in schema}
        values["trial_index"] = np.concatenate([np.arange(count) for count in counts])
        return _repeat(_who(results) | names, counts).hstack(
            pl.DataFrame(values, nan_to_null=True).cast(schema)
        )

    parts = map_ahead(read, _session_batches(snapshot), threads=_READERS)
    yield from (part for part in parts if part is not None)


def _plain_batches(
    snapshot: Snapshot, stored: Table, model: type[Who], *, order: Sequence[str]
) -> Iterator[pl.DataFrame]:
    schema = schema_of(model)
    columns = [(sessions if name in Who.model_fields else stored).c[name] for name in schema]
    query = (
        select(*columns)
        .select_from(sessions.join(stored))
        .where(snapshot.chosen)
        .order_by(sessions.c.id, *(stored.c[name] for name in order))
        .execution_options(yield_per=2_000)
    )
    with snapshot.connection.execute(query) as result:
        for rows in result.partitions():
            yield pl.DataFrame([tuple(row) for row in rows], schema=schema, orient="row")


def _set_aside_batches(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    before = 0
    for batch in _plain_batches(snapshot, set_aside, SetAside, order=("trial_index", "payload")):
        # Numbered, because an import tells these rows apart by their payloads.
        numbered = pl.format(WITHHELD + " {}", pl.int_range(pl.len()) + before + 1)
        before += batch.height
        yield (
            batch
            if snapshot.free_text
            else batch.with_columns(_withhold("problem"), payload=numbered)
        )


def stored_answers(snapshot: Snapshot) -> list[Answer]:
    questions = {version.id: closing_questions(version) for version in snapshot.versions.values()}
    query = select(
        sessions.c.participant, sessions.c.kind, sessions.c.version_id, questionnaires.c.answers
    )
    rows = snapshot.connection.execute(
        query.join(questionnaires).where(snapshot.chosen).order_by(sessions.c.id)
    )

    def shown(version_id: int, key: str, answer: Scalar) -> str:
        hidden = not snapshot.free_text and is_free_text(questions[version_id], key, answer)
        return WITHHELD if hidden else str(answer)

    return [
        Answer(
            participant=participant,
            kind=kind,
            question=question,
            answer=shown(version_id, question, answer),
            is_number=isinstance(answer, int),
        )
        for participant, kind, version_id, answers in rows
        for question, answer in answers.items()
        if answer is not None
    ]


def _task_tables(snapshot: Snapshot) -> Iterator[FileTable]:
    """They depend on the settings, so each design gets its own, named for its first version."""
    designs: dict[str, list[SessionResult]] = {}
    for result in snapshot.results.values():
        if result.facts.status == "finished":
            designs.setdefault(snapshot.versions[result.facts.study_version].design, []).append(
                result
            )
    for results in designs.values():
        number = min(result.facts.study_version for result in results)
        who = pl.DataFrame(_who(results))
        people = [result.person for result in results]
        for table in extra_tables(snapshot.versions[number].task, people):
            name = table.name if len(designs) == 1 else f"{table.name}_v{number}"
            models, rows = table.models, table.frame()
            if "participant" in rows:
                models, rows = (Who, *models), rows.join(who, "participant", maintain_order="left")
            yield FileTable(name, table.description, models, [rows])
