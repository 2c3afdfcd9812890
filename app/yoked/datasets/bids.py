"""Writes a study as a BIDS dataset of behaviour: each person's events, with their sidecars."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import polars as pl
from pydantic import Field
from sqlalchemy import select

from yoked.datasets.columns import Column, Repeated, SessionEvent, Who, columns_of, schema_of
from yoked.datasets.description import SOURCE_FOLDER, Description
from yoked.datasets.formulas import with_formula_guards
from yoked.datasets.snapshot import Snapshot
from yoked.datasets.stored_tables import trial_batches
from yoked.datasets.tables import SessionResult, participants_table
from yoked.datasets.timeline import timeline
from yoked.db.tables.sessions import events
from yoked.lab.markers import OWN_MARKERS, TRIAL
from yoked.tasks.columns import Schema
from yoked.tasks.records import Json
from yoked.tasks.visits import Visit, visits_of

_BIDS_VERSION = "1.10.0"
# Beside a recording, a date or someone's own words could say whose it is.
_TELLING = ("consented_at", "finished_at", "override_reason")
# BIDS gives these a meaning of its own, whether or not they are written.
_RESERVED = ("value", "sample", "stim_file", "channel", "HED")
_README = """\
# {title}

Behaviour in the {task} task, exported by Yoked {version}.

Each events file has a row for the start of each trial and, for a session in the lab, for each
display and response. Onsets count from the file's first event, and not from the start of any
recording. They are the browser's times, so they leave out the screen's own delay.

Subject labels are made from the column `participant`, never from an experimenter's subject code.
The folder `{source}` holds the same sessions as CSV tables, which Yoked can read.
"""
_IDENTIFYING = f"""\
DO NOT PUBLISH the folder `{SOURCE_FOLDER}`. It has identifiers, dates and whatever people typed.
"""


class Occurrence(Schema):
    onset: float | None = Field(
        description="From the file's first event, on one clock across reloads."
    )
    duration: float | None = Field(
        description="Until the screen changed or, for a trial or a break, until the next began."
    )
    trial_type: str = Field(description="What happened, or the name of the display that appeared.")
    response_time: float | None = Field(
        description="The trial's `rt_ms`, where `answered` is true."
    )
    trial_index: int = Field(description="The trial's position in the schedule, from 0.")
    run: int = Field(description="The page load, from 1. It is not a run of a recording.")
    showing: int = Field(description="Above 1 if a reload or a pause made it happen again.")
    answered: bool = Field(description="It is the showing that the trial's stored answer is for.")
    onset_estimated: bool = Field(
        description="The length of an earlier reload is known only to within some seconds."
    )
    marker: str | None = Field(description="In the lab, its text in Lab Streaming Layer.")


def write_bids(
    snapshot: Snapshot, description: Description, folder: Path, *, identifying: bool
) -> None:
    results = {each.facts.participant: (id_, each) for id_, each in snapshot.results.items()}
    labels = subject_labels(results)
    _write_description(description, folder, identifying)
    _write_participants(snapshot, labels, folder)

    task = re.sub(r"[^a-zA-Z0-9]", "", snapshot.task.name)
    own = _trial_columns(snapshot)
    with_visits = any(_visits(snapshot, result)[1:] for _, result in results.values())
    for participant, trials in _trials_by_person(snapshot):
        session_id, result = results[participant]
        rows = _rows(timeline(participant, trials, _events(snapshot, session_id)), trials, own)
        starts = pl.Series([visit.start for visit in _visits(snapshot, result)])
        visit = starts.search_sorted(rows["trial_index"], side="right")
        for (number,), part in rows.group_by(visit):
            entities = [f"sub-{labels[participant]}", *[f"ses-{number}"] * with_visits]
            file = folder.joinpath(*entities, "beh", "_".join([*entities, f"task-{task}"]))
            _write_events(part, file, _sidecar(snapshot, result, part, own))


def subject_labels(participants: Collection[str]) -> dict[str, str]:
    """BIDS allows only letters and digits, and some disks cannot tell capitals from the rest."""
    bare = {name: re.sub(r"[^a-zA-Z0-9]", "", name)[:60] for name in participants}
    uses = Counter(label.lower() for label in bare.values())
    return {
        name: label
        if label and uses[label.lower()] == 1
        else label + hashlib.sha256(name.encode()).hexdigest()[:10]
        for name, label in bare.items()
    }


def _visits(snapshot: Snapshot, result: SessionResult) -> tuple[Visit, ...]:
    return visits_of(
        snapshot.versions[result.facts.study_version].task_for(shortened=False, arm=result.arm)
    )


def _trial_columns(snapshot: Snapshot) -> dict[str, Column]:
    """By the name that each has in an events file."""
    taken = {*Occurrence.model_fields, *_RESERVED}
    return {
        f"task_{column.name}" if column.name in taken else column.name: column
        for column in columns_of(snapshot.task.trial_model, Repeated)
        if column.name not in ("trial_index", "run", "onset_ms")
    }


def _trials_by_person(snapshot: Snapshot) -> Iterator[tuple[str, pl.DataFrame]]:
    for batch in trial_batches(snapshot):
        for trials in batch.partition_by("participant"):
            yield trials["participant"][0], trials


def _events(snapshot: Snapshot, session_id: int) -> pl.DataFrame:
    schema = {c: t for c, t in schema_of(SessionEvent).items() if c not in Who.model_fields}
    query = select(*events.c[tuple(schema)]).where(events.c.session_id == session_id)
    found = snapshot.connection.execute(query.order_by(*events.c["run", "number"]))
    return pl.DataFrame([tuple(row) for row in found], schema=schema, orient="row")


def _rows(marks: pl.DataFrame, trials: pl.DataFrame, own: Mapping[str, Column]) -> pl.DataFrame:
    theirs = trials.select("trial_index", **{name: each.name for name, each in own.items()})
    return (
        marks.select(
            "trial_index",
            *("run", "showing", "answered", "onset_estimated", "marker"),
            onset=pl.col("time_ms") / 1000,
            duration=pl.col("duration_ms") / 1000,
            trial_type="name",
        )
        .join(theirs, on="trial_index", how="left", maintain_order="left")
        .with_columns(response_time=pl.when("answered").then(pl.col("rt_ms") / 1000))
        .select(*Occurrence.model_fields, *own)
    )


def _write_events(rows: pl.DataFrame, stem: Path, sidecar: Json) -> None:
    # BIDS keeps the name `events` for files whose rows have times.
    if timed := rows["onset"].is_not_null().any():
        rows = rows.with_columns(pl.col("onset") - pl.min("onset"))
    rows = rows.with_columns(pl.col("onset", "duration", "response_time").round(6))
    stem.parent.mkdir(parents=True)
    file = stem.with_name(f"{stem.name}_{'events' if timed else 'beh'}.tsv")
    _write_table(rows if timed else rows.drop("onset", "duration"), file, sidecar)


def _sidecar(
    snapshot: Snapshot, result: SessionResult, rows: pl.DataFrame, own: Mapping[str, Column]
) -> Json:
    sidecar: Json = {"TaskName": snapshot.task.name}
    if result.facts.kind == "simulated":
        sidecar["TaskDescription"] = "SIMULATED: a program did this session, not a person."
    sidecar |= {column.name: _meaning(column) for column in columns_of(Occurrence)}
    for name in ("onset", "duration", "response_time"):
        sidecar[name]["Units"] = "s"
    sidecar["trial_type"]["Levels"] = {
        name: OWN_MARKERS.get(name, "The first frame of the task's display of this name.")
        for name in dict.fromkeys([TRIAL, *rows["trial_type"]])
    }
    return sidecar | {name: _meaning(column) for name, column in own.items()}


def _meaning(column: Column) -> Json:
    units = {"Units": "ms"} if column.name.endswith("_ms") else {}
    return {"Description": column.description, **units}


def _write_participants(snapshot: Snapshot, labels: Mapping[str, str], folder: Path) -> None:
    tasks = {number: version.task for number, version in snapshot.versions.items()}
    # BIDS lists only those who have a folder.
    table = participants_table(tasks, [r for r in snapshot.results.values() if r.trials])
    label = "sub-" + pl.col("participant").replace(dict(labels))
    rows = table.frame().select(label.alias("participant_id"), pl.exclude(_TELLING))
    sidecar = {c.name: _meaning(c) for c in columns_of(*table.models) if c.name in rows}
    _write_table(rows, folder / "participants.tsv", sidecar)


def _write_description(description: Description, folder: Path, identifying: bool) -> None:
    spec, version = description.latest, description.software_version
    title = spec.title + " (SIMULATED sessions)" * description.holds_simulated_sessions
    about = {
        "Name": title,
        "BIDSVersion": _BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "Yoked", "Version": version}],
    }
    _write_json(about, folder / "dataset_description.json")
    readme = _README.format(title=title, task=spec.task, version=version, source=SOURCE_FOLDER)
    notes = "".join(f"\n{note}\n" for note in description.notes)
    (folder / "README").write_text(readme + _IDENTIFYING * identifying + notes, encoding="utf-8")


def _write_table(rows: pl.DataFrame, file: Path, sidecar: Json) -> None:
    # Readers of BIDS split at every tab and line break, quoted or not, and allow no empty cell.
    text = pl.col(pl.String).str.replace_all(r"[\t\r\n]", " ").replace("", None)
    guarded = with_formula_guards(rows.with_columns(text))
    guarded.write_csv(file, separator="\t", null_value="n/a", float_scientific=False)
    _write_json(sidecar, file.with_suffix(".json"))


def _write_json(content: Json, file: Path) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
