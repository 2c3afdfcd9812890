"""Holds a study's map to the trials of its uploaded experiment, as an import holds one to a table.

What that finds, such as the options and the scales, is the study's reading. It is kept, so that
twins stay as they are while people arrive, and is made again only for trials that it cannot hold.
"""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sqlalchemy import Connection, Engine, case, exists, func, select, update
from sqlalchemy.exc import OperationalError

from yoked.datasets.files import find_files
from yoked.datasets.mapped import read_mapped
from yoked.datasets.preview import Preview, preview_tables
from yoked.db.locks import lock
from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import studies, study_versions
from yoked.errors import YokedError
from yoked.sessions.data import load_session_data
from yoked.studies.store import Study, get_study_by_id, list_studies
from yoked.tasks.formats import column_key
from yoked.tasks.hosted.reading import cells_of, is_for_the_map
from yoked.tasks.hosted.task import BEYOND, UNREAD
from yoked.tasks.hosted.trials import in_last_run, own_columns
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData
from yoked.tasks.table.map import TableMap
from yoked.tasks.table.settings import TableSettings

NO_TRIALS = "There are no trials yet. Go through the experiment once in a preview."

_WHO, _ORDER, _FILE = "Yoked participant", "Yoked trial", "trials.parquet"
_SESSIONS_AT_ONCE, _LONGEST_CELL, _MOST_COLUMNS, _ROWS_SHOWN = 50, 300, 200, 8
_NEVER_GUESSED = ("trial_type", "trial_index", "time_elapsed", "internal_node_id", "plugin_version")

Row = dict[str, str | None]


@dataclass(frozen=True)
class Surveyed:
    reading: TableSettings
    notes: Sequence[str]


def _with_trials(connection: Connection, study: Study) -> Sequence[int]:
    """Those of the newest design that has any, the longest of the finished first."""
    rows = connection.execute(
        select(sessions.c.id, study_versions.c.design, study_versions.c.number)
        .join_from(sessions, study_versions)
        .where(sessions.c.study_id == study.id, sessions.c.trials_stored > 0)
        .order_by(sessions.c.finished_at.is_(None), sessions.c.trials_stored.desc(), sessions.c.id)
    ).all()
    newest = max(rows, key=lambda row: row.number, default=None)
    return [row.id for row in rows if newest and row.design == newest.design]


def _sessions(connection: Connection, study: Study, ids: Sequence[int]) -> Iterator[SessionData]:
    for start in range(0, len(ids), _SESSIONS_AT_ONCE):
        batch = ids[start : start + _SESSIONS_AT_ONCE]
        for each in load_session_data(
            connection, task=study.version.task, session_ids=batch
        ).values():
            yield replace(each, trials=in_last_run(each.trials))


@contextmanager
def _as_file(parts: Iterable[pl.DataFrame]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="yoked-map-") as folder:
        pl.concat(parts).write_parquet(file := Path(folder, _FILE))
        yield file


def _table(rows: Sequence[Row], names: Iterable[str]) -> pl.DataFrame:
    def cells(key: str) -> list[str | None]:
        return [(row.get(key) or "")[:_LONGEST_CELL] or None for row in rows]

    return pl.DataFrame([pl.Series(name, cells(column_key(name)), pl.String) for name in names])


def _names_in(found: Iterable[SessionData]) -> dict[str, str]:
    """Each column's first spelling, by its key."""
    names: dict[str, str] = {}
    for name in (n for each in found for data in each.trials["data"] for n in own_columns(data)):
        names.setdefault(column_key(name), name.strip())
    plain = [(key, name) for key, name in names.items() if key and name.isprintable()]
    return dict(plain[:_MOST_COLUMNS])


def survey(
    connection: Connection, study: Study, source: TableMap, *, read_by: AnyTask | None = None
) -> Surveyed:
    """Of all trials, or those that a task can read. Raises YokedError if the map does not fit."""
    if not (ids := _with_trials(connection, study)):
        raise YokedError(NO_TRIALS)
    own = source.model_copy(update={"participant": _WHO, "order": (_ORDER,), "condition": ""})
    wanted = {column_key(name): name for _, name in own.columns() if name not in (_WHO, _ORDER)}
    parts, seen = [], set[str]()
    for each in _sessions(connection, study, ids):
        rows, order = list(map(cells_of, each.trials["data"])), each.trials["trial_index"]
        seen.update(*rows)
        taken = pl.Series([is_for_the_map(row, source) for row in rows], dtype=pl.Boolean)
        if read_by:
            taken &= order.is_in(read_by.analysed(each.trials)["trial_index"].to_list())
        places = pl.lit(each.participant).alias(_WHO), order.alias(_ORDER)
        parts.append(_table(rows, wanted.values()).with_columns(*places).filter(taken))
    if lacking := [name for key, name in wanted.items() if key not in seen]:
        known = ", ".join(_names_in(_sessions(connection, study, ids[:1])).values())
        raise YokedError(f"No trial has a column {lacking[0]}. The columns are: {known}.")
    with _as_file(parts) as file, find_files([file], under=file.parent) as found:
        try:
            dataset = read_mapped(own, found, title=study.slug)
        except YokedError as error:
            raise YokedError(_by_trial(str(error), pl.concat(parts))) from None
    reading = TableSettings.model_validate(dataset.versions[1].settings | {"map": source})
    counts = ", ".join(f"{trials:,} in {phase}" for phase, trials in reading.phases)
    notes = [f"The most trials that the map keeps of one person: {counts}.", *dataset.notes]
    # Previews and people under way are among these, so who is short says nothing.
    return Surveyed(reading, [note for note in notes if not note.startswith("Included, with")])


def _by_trial(message: str, rows: pl.DataFrame) -> str:
    """The file was only a means, so a place in it is told as a place in a session."""

    def place(found: re.Match[str]) -> str:
        row = rows.row(min(int(found[1]), len(rows)) - 1, named=True)
        return f"Trial {row[_ORDER]} of {row[_WHO]}"

    return re.sub(rf"{_FILE}, row (\d+)", place, message).removeprefix(f"{_FILE}: ")


def preview_trials(connection: Connection, study: Study) -> Preview | None:
    """Some trials of each kind from one session, and a guess at their map."""
    found = list(_sessions(connection, study, _with_trials(connection, study)[:1]))
    if not (names := _names_in(found)):
        return None
    rows = list(map(cells_of, found[0].trials["data"]))
    kinds: dict[object, list[Row]] = {}
    for row in rows:
        kinds.setdefault((row.get("trialtype"), *sorted(filter(row.get, row))), []).append(row)
    shown = [row for own in sorted(kinds.values(), key=len, reverse=True) for row in own[:2]]
    return Preview(
        table=found[0].participant,
        files=1,
        columns=list(names.values()),
        rows=[[(row.get(key) or "")[:60] for key in names] for row in shown[:_ROWS_SHOWN]],
        proposed=_guess(rows, [name for name in names.values() if name not in _NEVER_GUESSED]),
    )


def _guess(rows: Sequence[Row], names: Sequence[str]) -> Json:
    """From the commonest kind of answered trial. Those without an outcome are to be skipped."""

    def guess(chosen: Sequence[Row]) -> Json:
        with _as_file([_table(chosen, names)]) as file:
            return preview_tables([file]).proposed

    answered = [row for row in rows if row.get("response") or row.get("choice")]
    if not answered:
        return {}
    [(usual, _)] = Counter(row.get("trialtype") for row in answered).most_common(1)
    proposed = guess([row for row in answered if row.get("trialtype") == usual])
    if outcome := proposed.get("correct") or proposed.get("reward"):
        kept = [row for row in rows if row.get(column_key(outcome))]
        proposed = guess(kept) | {"skip": {outcome: [""]}}
    # It is mostly markup or a file's name, for which other columns stand.
    proposed["inputs"] = [n for n in proposed["inputs"] if n != "stimulus"] or proposed["inputs"]
    return {key: own for key, own in proposed.items() if key not in ("participant", "order")}


def reading_state(connection: Connection, study: Study) -> Json:
    """The last survey's `notes`, or its `problem`."""
    return connection.scalar(select(studies.c.reading_state).filter_by(id=study.id)) or {}


def refresh_reading(connection: Connection, study: Study, *, anew: bool = False) -> None:
    """If the map has changed, trials have come that it may need to take in, or some have gone."""
    lock(connection, f"reading {study.id}")
    version = get_study_by_id(connection, study.id).version
    source, kept = version.spec.map, version.task.reading
    current = bool(kept) and TableSettings.model_validate_json(kept).map == source
    if current:
        # Each survey may rebuild every twin, so one long session does not ask at each trial.
        others = sessions.alias()
        any_whole = exists().where(others.c.study_id == study.id, others.c.finished_at.is_not(None))
        unread, beyond = (assessments.c.detail[each].as_integer() for each in (UNREAD, BEYOND))
        outgrown = unread + case((assessments.c.final | ~any_whole, beyond), else_=0)
        theirs = select(func.count(), func.sum(outgrown)).join_from(assessments, sessions)
        theirs = theirs.where(outgrown > 0)
    else:
        theirs = select(func.count(), func.count(sessions.c.finished_at))
        theirs = theirs.where(sessions.c.trials_stored > 0)
    due = connection.execute(theirs.where(sessions.c.study_id == study.id)).one()
    stamp = hashlib.sha256(f"{source!r} {current} {tuple(due)}".encode()).hexdigest()[:16]
    state = reading_state(connection, study)
    # An option or a message may quote what someone typed, and must not outlast their erasure.
    erased = connection.scalar(
        select(func.count(sessions.c.erased_at)).filter_by(study_id=study.id)
    )
    must_forget = erased != state.get("erased", 0)
    anew, unchanged = anew or must_forget, stamp == state.get("stamp")
    if not anew and (unchanged or (current and not due[0]) or not (source or kept)):
        return
    changes: Json = {
        "reading": kept if current and not must_forget else "",
        "reading_state": {"stamp": stamp, "erased": erased},
    }
    try:
        if source:
            found = survey(connection, study, source)
            changes["reading"] = found.reading.model_dump_json()
            changes["reading_state"]["notes"] = found.notes
    except YokedError as error:
        changes["reading_state"]["problem"] = str(error)
        if source and current and must_forget:
            # Trials that never fitted must not cost everyone their twins.
            with suppress(YokedError):
                found = survey(connection, study, source, read_by=version.task)
                changes["reading"] = found.reading.model_dump_json()
    connection.execute(update(studies).filter_by(id=study.id).values(changes))


def refresh_readings(engine: Engine) -> None:
    with engine.connect() as connection:
        for study in list_studies(connection):
            if study.version.spec.map or study.version.task.reading:
                try:
                    refresh_reading(connection, study)
                    connection.commit()
                except OperationalError:
                    raise
                except Exception:  # Browsers wrote these trials, and must not stop the worker.
                    logging.getLogger(__name__).exception("The map of %s failed", study.slug)
                    connection.rollback()
